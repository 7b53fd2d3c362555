import pytest

from afterwit import AfterwitError, Settings
from afterwit.errors import AfterwitWarning, InputError, NotFoundError
from afterwit.learning.learner import space_of
from afterwit.store.archive import space_tables
from afterwit.testing import word_embedder
from afterwit.text.decoding import MEGABYTE
from afterwit.tutor import Library, indexing, install
from afterwit.tutor.answers import final
from afterwit.tutor.study import Study
from tests.tutor.samples import BIOLOGY, GEOLOGY, PROSE, epub, pdf

LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
DRM = {"META-INF/encryption.xml": '<e><CipherReference URI="OPS/a%20b.html"/></e>'}


def test_the_library(learner, tmp_path):
    (path := tmp_path / "geology.md").write_text(GEOLOGY)
    library = Library(learner)
    book = library.add(str(path))
    assert [chapter.title for chapter in book.chapters] == ["Rivers", "Glaciers", "Volcanoes"]
    assert (book.status, book.keyword_only) == ("embedding", True)
    [best] = library.search(book.id, "deep cracks in ice", limit=1)
    assert (best.chapter, best.section) == ("Glaciers", "Cracks")
    assert {one.chapter for one in library.search(book.id, "the ice", chapter=1)} == {"Rivers"}
    learner.learn()
    assert [(one.status, one.keyword_only) for one in library.books()] == [("ready", False)]
    assert library.add(path).id == book.id
    assert library.ask("Geology", "What is lava?").sources[0].passage.chapter == "Volcanoes"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_chinese_in_any_encoding_with_no_embedder(open_study, add, encoding):
    study = open_study(embedder="none")
    book = add(study, BIOLOGY.replace("\n", "\r\n").encode(encoding), "生物学.txt")
    found = study.search(book.id, "叶绿体")
    assert (book.title, book.status, book.keyword_only) == ("生物学", "ready", True)
    assert (found.passages[0].chapter, found.keyword_only) == ("第二章 光合作用", True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.md", b"# Only\n\n![](picture.png)", "no text"),
        ("a.pdf", pdf([], []), "scanned"),
        ("a.pdf", pdf(["Secret"], trailer=LOCKED), "encrypted"),
        ("a.pdf", b"%PDF-1.4 cut", "not a readable PDF"),
        ("a.epub", epub(PROSE)[:200], "not a readable EPUB"),
        ("a.epub", epub(PROSE, **DRM), "encrypted"),
        ("a.docx", b"PK\x03\x04", "not a readable DOCX"),
        ("a.doc", b"\xd0\xcf", "not Markdown"),
        ("a.mp3", b"ID3\xff\xfb", "not Markdown"),
        ("a.unknown", bytes(range(256)) * 9, "not Markdown"),
        ("a.txt", bytes(range(256)) * 9, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_and_not_kept(open_study, add, name, content, cause):
    study = open_study()
    with pytest.raises(InputError, match=cause):
        add(study, content, name)
    assert study.books.list() == []


@pytest.mark.parametrize("setting", ["book_megabytes", "book_text_megabytes"])
def test_size_limits(open_study, add, setting):
    study = open_study(**{setting: 1024 / MEGABYTE})
    assert add(study, "a" * 1024, "a.txt").passages == 1
    with pytest.raises(InputError, match="over"):
        add(study, "a" * 1025, "b.txt")


def test_an_archive_that_unpacks_past_the_limit(open_study, add):
    study = open_study(book_unpacked_megabytes=1)
    assert add(study, epub(PROSE, padding="0" * (MEGABYTE - 5000)), "a.epub").passages == 1
    with pytest.raises(InputError, match="unpacks to over the limit of 1 MB"):
        add(study, epub(PROSE, padding="0" * MEGABYTE), "b.epub")


def test_the_number_of_books_is_limited(open_study, add):
    add(study := open_study(max_books=1))
    with pytest.raises(InputError, match="most books"):
        add(study, name="second.md")


@pytest.mark.parametrize("query", ['"to be or not to be"', "To be, or not to be"])
def test_an_exact_phrase_of_common_words_comes_first(study, add, query):
    decoys = "".join(f"## {n}\n\nNot to be or be to not, or be not.\n\n" for n in range(40))
    book = add(study, f"# A\n\n{decoys}# B\n\n{PROSE} To be, or not\nto be. {PROSE}")
    assert study.search(book.id, query).passages[0].chapter == "B"


def test_what_is_x_finds_the_definition(open_study, add):
    book = add(study := open_study(), GEOLOGY + "\n# Deltas\n\nDelta after delta sinks.")
    assert study.search(book.id, "What is a delta?").passages[0].chapter == "Rivers"


def test_indexing_survives_a_restart(store, open_learner, monkeypatch):
    first = space_of(open_learner(store))
    install(first.runtime)
    book = Study(first).books.upload("C:\\fakepath\\geology.md", GEOLOGY.encode())
    assert (book.title, book.status) == ("geology", "reading")
    real = indexing.Passages.add

    def die_half_way(self, passages, scope):
        if passages[0].position:
            raise KeyboardInterrupt
        real(self, passages, scope)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(indexing, "_BATCH", 2)
        patch.setattr(indexing.Passages, "add", die_half_way)
        first.runtime.worker.drain(None)
    Library(second := open_learner(store))
    second.learn()
    assert Study(space_of(second)).books.get(book.id).status == "ready"
    assert len(indexing.editions_of(first.db, first.name, f"book:{book.id}")) == 1


def test_a_file_that_kills_its_worker_ends_as_failed(open_learner, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    Library(learner := open_learner())
    books = Study(space_of(learner)).books
    book = books.upload("a.md", GEOLOGY.encode())
    monkeypatch.setattr(indexing, "read_edition", die)
    for _ in range(indexing.MAX_STARTS):
        with pytest.raises(KeyboardInterrupt):
            learner.learn()
    learner.learn()
    assert books.get(book.id).status == "failed"
    assert "cut short" in books.get(book.id).cause


def test_progress_and_then_a_final_state_where_the_embedder_fails(open_learner, add):
    seen = []

    def embedder(texts):
        if len(texts) > 3:
            seen.append(study.books.get(book.id).progress)
        if len(seen) > 1:
            raise ConnectionError("down")
        return word_embedder(texts)

    study = Study(space_of(learner := open_learner(embedder=embedder)))
    book = add(study, f"{PROSE * 2}\n\n" * 128, "a.txt")
    learner.learn()
    assert seen == [0, 0.5]
    assert (study.books.get(book.id).status, "down" in study.books.get(book.id).notice) == (
        "ready",
        True,
    )
    with pytest.warns(AfterwitWarning):
        assert study.search(book.id, "rain").keyword_only


def test_after_a_new_edition_no_citation_points_at_other_words(study, learner, add):
    book = add(study)
    turn = final(study.answers(book.id).ask("lava and the moraine of a glacier"))
    before = {one.number: one.passage.text for one in turn.sources}
    study.books.rename(book.id, "Mine")
    edition = "# New\n\nLava first.\n\n" + GEOLOGY.replace("as lava", "as magma")
    study.books.reindex(book.id, ("geology-2.md", edition.encode()))
    learner.learn()
    [kept] = study.conversations(book.id).turns(turn.conversation_id)
    gone = [one for one in kept.sources if one.passage is None]
    assert [one.chapter for one in gone] == ["Volcanoes"]
    assert all(one.passage.text == before[one.number] for one in kept.sources if one.passage)
    assert study.books.get(book.id).title == "Mine"
    with pytest.raises(NotFoundError, match="no longer"):
        study.read_around(book.id, gone[0].passage_id)


def test_a_bad_new_edition_leaves_the_old_one(study, learner, add):
    book = add(study)
    study.books.reindex(book.id, ("scan.pdf", pdf([])))
    learner.learn()
    assert "scanned" in study.books.get(book.id).cause
    study.books.reindex(book.id)
    learner.learn()
    assert study.books.get(book.id).cause is None
    assert study.search(book.id, "lava").passages[0].chapter == "Volcanoes"


def test_deleting_leaves_no_word_of_the_book(study, learner, add):
    book, space = add(study), space_of(learner)
    final(study.answers(book.id).ask("What is a moraine?"))
    study.self_tests(book.id).start("Glaciers")
    study.books.delete(book.id)
    assert "moraine" not in str([space.db.rows(table.select()) for table in space_tables()])
    again = add(study, GEOLOGY.replace("moraine", "drift"))
    assert not any(
        "moraine" in one.text for one in study.search(again.id, "moraine ridge").passages
    )
    with pytest.raises(NotFoundError):
        study.search(book.id, "moraine")


def test_a_shared_book_is_indexed_once_and_work_on_it_stays_private(study, learner, add):
    book, space = add(study), space_of(learner).runtime.space("student")
    student = Study(space)
    with pytest.raises(NotFoundError):
        student.search(book.id, "lava")
    joined = student.books.join(study.books.share(book.id).share_code)
    turn = final(student.answers(book.id).ask("What is lava?"))
    assert (joined.own, joined.share_code, space.index.count_unembedded()) == (False, None, 0)
    assert turn.sources[0].passage.chapter == "Volcanoes"
    assert study.conversations(book.id).newest() == []
    for change in (student.books.reindex, student.books.share, student.books.unshare):
        with pytest.raises(InputError, match="Only its owner"):
            change(book.id)

    study.books.unshare(book.id)
    code = study.books.share(book.id).share_code
    assert student.books.list() == []
    student.books.join(code)
    assert len(student.conversations(book.id).newest()) == 1
    student.books.delete(book.id)
    assert study.search(book.id, "lava").passages

    student.books.join(code)
    study.books.delete(book.id)
    assert student.books.shelf.count() == 0
    with pytest.raises(AfterwitError, match="No book is shared"):
        student.books.join(code)


def test_study_data_dir_holds_the_store_unless_one_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("STUDY_DATA_DIR", str(tmp_path))
    assert Settings().store == str(tmp_path / "afterwit.db")
    monkeypatch.setenv("AFTERWIT_STORE", "other.db")
    assert Settings().store == "other.db"
