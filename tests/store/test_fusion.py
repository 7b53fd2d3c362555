from afterwit.store.index.fusion import by_rank
from afterwit.store.index.search import Candidate, Query

BY_KEYWORDS = list("abcdefghij")


def ranked(cosine_of, trust=1.0, phrases=(), overlap=0.5):
    found = [
        Candidate(item, cosine_of(item), 10 - n, overlap) for n, item in enumerate(BY_KEYWORDS)
    ]
    found.append(Candidate("z", cosine_of("z"), 0, 0))
    return by_rank(found, Query("", [], trust=trust), phrases)


def one_stands_out(item):
    return 0.8 if item == "z" else 0.2


def test_vectors_that_tell_nothing_apart_leave_the_order_of_the_keywords():
    assert ranked(lambda item: 0.3 + ord(item) / 1000)[:10] == BY_KEYWORDS
    assert ranked(lambda item: None) == BY_KEYWORDS


def test_a_vector_that_stands_out_is_found_with_no_word_in_common():
    assert "z" in ranked(one_stands_out)[:5]
    assert ranked(one_stands_out, overlap=0.1)[0] == "z"


def test_an_embedder_that_cannot_read_the_query_has_no_vote():
    assert ranked(one_stands_out, trust=0)[:10] == BY_KEYWORDS


def test_exact_phrases_come_first():
    assert ranked(one_stands_out, phrases=["y", "j"])[:2] == ["j", "y"]
