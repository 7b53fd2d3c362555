from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwit.assistant import routing
from afterwit.assistant.excerpts import excerpt
from afterwit.assistant.links import links_in
from afterwit.assistant.routing import MEMORY, QUICK, SCRAPE, SEARCH
from afterwit.assistant.tools import MAX_LINKS
from afterwit.models.chat import TINY, estimate_prompt
from afterwit.text.language.languages import needs_another_language
from afterwit.text.tokens import estimate_tokens
from tests.support.provider import Answer
from tests.support.site import Served, article

TIDES = "Tides rise and fall twice a day, because the Moon pulls on the oceans. " * 5


def codes(turn):
    return [notice.code for notice in turn.notices]


def test_a_search_cites_only_pages_that_were_read(open_chat, cast, site):
    site.publish("/gone", Served(status=404))
    urls = [site.publish(f"/{n}", article(f"Tides {n}", f"Page {n}. {TIDES}")) for n in range(4)]
    cast.picker = {"tool": SEARCH, "query": "cause of tides"}
    turn = open_chat().ask("Why are there tides?")
    assert site.queries == ["cause of tides"]
    assert [(one.number, one.url) for one in turn.sources] == list(enumerate(urls[:3], 1))
    assert "[2] Tides 1\n" in cast.prompt()
    assert "Page 2." in cast.prompt()
    assert "Page 3." not in cast.prompt()


@pytest.mark.parametrize(
    ("search", "code", "detail"),
    [
        (Served(status=403), "search_failed", "search.formats"),
        (Served("<html>"), "search_failed", "SEARXNG_URL"),
        (Served('{"results": []}'), "search_failed", "found nothing"),
        (None, "no_page_read", "answered 500"),
    ],
)
def test_a_failed_search_is_said_to_the_user_and_the_model(
    open_chat, cast, site, search, code, detail
):
    site.publish("/broken", Served(status=500))
    site.pages |= {"/search": search} if search else {}
    cast.picker = {"tool": SEARCH, "query": "tides"}
    turn = open_chat().ask("Why are there tides?")
    assert (turn.status, turn.sources, codes(turn)) == ("done", [], [code])
    assert detail in turn.notices[0].detail
    assert "could not look it up" in cast.prompt()


@pytest.mark.parametrize(("engine", "backend"), [("duckduckgo",) * 2, ("google", "startpage")])
def test_ddgs_is_asked_for_the_chosen_backend(open_chat, cast, site, monkeypatch, engine, backend):
    from ddgs.exceptions import DDGSException

    url, asked = site.publish("/", article("Tides", TIDES)), []

    class StandIn:
        def __init__(self, timeout):
            pass

        def text(self, query, *, max_results, backend):
            asked.append(backend)
            if len(asked) > 1:
                raise DDGSException("No results found.")
            return [{"title": "Tides", "href": url, "body": "A snippet."}]

    monkeypatch.setattr("ddgs.DDGS", StandIn)
    cast.picker = {"tool": SEARCH, "query": "tides"}
    chat = open_chat(searxng_url=None, web_search_engine=engine)
    assert [source.url for source in chat.ask("Tides?").sources] == [url]
    assert codes(chat.ask("Tides?")) == ["search_failed"]
    assert asked == [backend] * 2


def test_with_the_web_off_nothing_is_fetched(open_chat, cast, site):
    chat = open_chat(web_search_enabled=False)
    assert codes(chat.ask(f"Summarise {site.url}/a")) == ["web_off"]
    assert SEARCH not in cast.prompt("picker")
    cast.picker = {"tool": SEARCH, "query": "tides"}
    assert codes(chat.ask("Tides?")) == ["web_off"]
    assert site.visits == []


def test_a_model_cannot_send_the_reader_to_an_address_of_its_own(open_chat, cast, site):
    url, chat = site.publish("/tides", article("Tides", TIDES)), open_chat()
    cast.picker = {"tool": SCRAPE, "url": f"{site.url}/collect?what=secrets"}
    first = chat.ask(f"What does {url} say?")
    assert chat.ask("And more?", first.conversation).tool == QUICK
    cast.picker = {"tool": SCRAPE, "url": url}
    assert chat.ask("Read it again.", first.conversation).sources[0].url == url
    assert site.visits == ["/tides", "/tides"]


def test_memory_searches_this_space_only(open_chat, cast):
    chat, other = open_chat(), open_chat(space="other")
    other.ask("Our boat is called Petrel.")
    boat = chat.ask("Our boat is called Kestrel.")
    for number in range(8):
        chat.ask(f"Count to {number}.")
    cast.picker = {"tool": MEMORY, "query": "boat called"}
    turn = chat.ask("What was the boat's name?")
    assert turn.memories[0].conversation == boat.conversation
    assert "Kestrel" in cast.prompt()
    assert "Petrel" not in cast.prompt()
    assert codes(open_chat(space="new").ask("What was the boat's name?")) == ["no_memories"]


@pytest.mark.parametrize("reply", ["Search!", '{"tool": "dance"}', Answer("down", status=503)])
def test_an_unusable_choice_falls_back_to_the_rule(open_chat, cast, site, reply):
    site.publish("/", article("Tides", TIDES))
    cast.picker = reply
    turn = open_chat().ask("Search the web for spring tides")
    assert (turn.tool, site.queries, codes(turn)) == (SEARCH, ["spring tides"], ["chose_by_rule"])


def test_the_picker_sees_the_message_the_history_and_the_lessons(open_chat, cast):
    chat = open_chat(tool_decision_model="small", metrics_model="other")
    chat.ask("Rule: never use emoji.")
    chat.ask("And the second?", chat.ask("Name a planet.").conversation)
    chat.learn()
    assert all(text in cast.prompt("picker") for text in ("emoji", "a planet", "the second"))
    models = [cast.asked(role)[0]["model"] for role in ("picker", "answerer", "rater")]
    assert models == ["small", "mock", "other"]


def test_the_providers_small_model_is_the_default(open_chat, cast, provider, monkeypatch):
    for name in ("GROQ", "MISTRAL"):
        monkeypatch.setenv(f"{name}_API_KEY", "test")
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url)
    open_chat(base_url=None, model="groq").ask("Hi", model="mistral/mistral-medium-latest")
    open_chat(base_url=None, model="mistral", tool_decision_provider="groq").ask("Hi")
    monkeypatch.setenv("TOOL_DECISION_PROVIDER", "groq")
    monkeypatch.setenv("TOOL_DECISION_MODEL", "meta/tiny")
    open_chat(base_url=None, model="mistral").ask("Hi")
    asked = [request["model"] for request in cast.asked("picker")]
    assert asked == ["mistral-small-latest", "openai/gpt-oss-20b", "meta/tiny"]


@pytest.mark.parametrize(
    ("message", "tool"),
    [
        ("Write a haiku.", QUICK),
        ("How does binary search work?", QUICK),
        ("From now on, give the weather in Celsius.", QUICK),
        ("Why does this fail?\n```\nget('https://docs.test/a')\n```", QUICK),
        ("What's the latest on fusion power?", SEARCH),
        ("帮我搜索一下潮汐", SEARCH),
        ("Summarise https://docs.test/a.", SCRAPE),
        ("What did we discuss last week?", MEMORY),
        ("我们上次聊了什么？", MEMORY),
    ],
)
def test_the_rule(message, tool):
    assert routing.by_rule(message).tool == tool


def test_urls_are_cut_from_the_sentence_around_them():
    text = "See (https://a.test/x), https://b.test/Tide_(sea). 看www.c.test/y，好 www.d.test/z，好"
    found = routing.urls_in(text)
    assert found[:2] == ["https://a.test/x", "https://b.test/Tide_(sea)"]
    assert found[2:] == ["https://www.c.test/y", "https://www.d.test/z"]


def test_a_long_page_gives_the_passage_that_answers(open_chat, cast, site):
    filler = [
        f"Paragraph {n} is about the weather at sea and nothing else at all." for n in range(900)
    ]
    filler.insert(700, "The lighthouse was built in 1823.")
    url = site.publish("/", Served("\n".join(filler), headers={"Content-Type": "text/plain"}))
    cast.picker = {"tool": SCRAPE, "url": url}
    open_chat(context_tokens=2048).ask(f"When was the lighthouse built? {url}")
    assert "built in 1823" in cast.prompt()
    assert estimate_prompt(cast.asked("answerer")[-1]["messages"]) < 2048


@given(st.text(), st.text(), st.integers(5, 200))
def test_an_excerpt_keeps_to_its_budget(text, query, tokens):
    assert estimate_tokens(excerpt(text * 20, query, tokens)) <= tokens


@pytest.mark.parametrize(
    ("message", "foreign"),
    [
        ("What is the Café de Flore?", False),
        ("Who won in Chinese chess last year?", False),
        ("2 + 2", False),
        ("什么是 Python？", True),
        ("¿Por qué el cielo es azul?", True),
        ("Wie spät ist es?", True),
        ("Answer in French from now on.", True),
    ],
)
def test_another_language_is_noticed(message, foreign):
    assert needs_another_language(message, []) == foreign


def test_a_tiny_model_gets_no_judgement_and_its_lessons_beside_the_question(open_chat, cast):
    chat = open_chat()
    model = chat.space.models.chat
    model.traits = replace(model.traits, can=TINY)
    diet = chat.ask("Hi, I'm vegetarian.")
    chat.keep(diet.id, diet.learned[0].change)
    assert "two cats" in cast.prompt()
    chat.ask("From now on, be brief. What is tofu?")
    assert "two cats" not in cast.prompt()
    assert "\nBe brief. What is tofu?" in cast.prompt()
    turn = chat.ask("What should I cook?")
    assert cast.prompt().endswith("should I cook? Be brief. (Keep in mind that I'm vegetarian.)")
    chat.learn()
    assert chat.turn(turn.id).metrics
    assert chat.space.episodes.get(turn.episode).score is None
    assert cast.asked("picker") == cast.asked("curator") == []


def test_a_tiny_model_gets_a_bare_question_and_its_user_a_notice_of_its_language(open_chat, cast):
    chat = open_chat()
    model = chat.space.models.chat
    model.traits = replace(model.traits, can=TINY)
    assert chat.ask("What is tofu?").notices == []
    assert cast.prompt().endswith("\nWhat is tofu?")
    assert [one.code for one in chat.ask("天空为什么是蓝色的？").notices] == ["english_only"]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (
            "看https://a.test/x.html讲了什么",
            {"https://a.test/x.html": "https://a.test/x.html讲了什么"},
        ),
        ("www.a.test是什么网站", {"https://www.a.test": None}),
        ("https://a.test/wiki/潮汐：总结", {"https://a.test/wiki/潮汐": "https://a.test/wiki/"}),
        (
            "比较https://a.test和https://b.test/y",
            {"https://a.test": None, "https://b.test/y": None},
        ),
        ("https://a.test/web/https://b.test/", {"https://a.test/web/https://b.test/": None}),
    ],
)
def test_an_address_beside_chinese(text, links):
    assert links_in(text) == links


def test_each_address_is_read_or_said_to_be_unread(open_chat, cast, site):
    urls = [site.publish(f"/{n}", article(f"Tides {n}", TIDES)) for n in range(MAX_LINKS + 1)]
    chat = open_chat()  # whose model picks no tool
    for message in (f"{urls[0]}这篇讲了什么", f"Summarise {urls[0]}"):
        assert [one.url for one in chat.ask(message).sources] == urls[:1]
    turn = chat.ask(f"Compare {' '.join(urls)}")
    assert [one.url for one in turn.sources] == urls[:-1]
    assert [(one.code, one.detail) for one in turn.notices] == [("links_unread", urls[-1])]
    assert "were not read" in cast.prompt()
    cast.answerer = "As [2] says."
    assert chat.ask("Who said so?", turn.conversation).earlier_sources == turn.sources
    assert codes(chat.ask(f"Shorten this. {TIDES} {urls[0]}")) == ["links_unread"]


def test_an_address_that_fails_is_tried_in_its_other_reading(open_chat, site):
    url = site.publish("/tides/", article("Tides", TIDES))
    assert [one.url for one in open_chat().ask(f"{url}讲了什么").sources] == [url]


@pytest.mark.parametrize(
    ("message", "query"),
    [
        ("Google is a company, who founded it?", None),
        ("Search engines rank pages how?", None),
        ("Research online courses", None),
        ("查理·芒格是谁？", None),
        ("搜索引擎怎么工作？", None),
        ("Please google spring tides", "spring tides"),
        ("Search the web for tides", "tides"),
        ("Look up tides", "tides"),
        ("查一下查理·芒格", "查理·芒格"),
    ],
)
def test_only_a_plain_order_is_left_out_of_a_search(message, query):
    assert routing.by_rule(message) == routing.Decision(SEARCH, query or message)


@pytest.mark.parametrize(
    ("told", "never_told", "anything"),
    [
        ("What did I say about my boat?", "What did I say about my dog?", "What did we discuss?"),
        ("我之前说过帆船吗？", "我之前说过护照吗？", "我们上次聊了什么？"),
    ],
)
def test_memory_finds_what_was_said_with_its_note(open_chat, cast, told, never_told, anything):
    chat = open_chat(tool_decision_model="none")
    chat.give_feedback(
        chat.ask("How long is a boat? 帆船有多长？").id, score=0, comment="9 metres."
    )
    chat.ask("What is tofu?")
    [memory] = chat.ask(told).memories
    assert (memory.score, memory.comments) == (0, ["9 metres."])
    assert "as bad.\nThe user's note: 9 metres." in cast.prompt()
    for _ in range(2):
        turn = chat.ask(never_told)
        assert (turn.memories, codes(turn)) == ([], ["no_memories"])
    assert len(chat.ask(anything).memories) == 2
