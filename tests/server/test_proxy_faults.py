"""The proxy when something goes wrong, or a request is no plain turn."""

import gzip
import json
import sqlite3
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import anthropic
import pytest
import zstandard

from afterwit import Step
from afterwit.errors import StoreError
from afterwit.learning.guidance.lessons.teaching import taught
from afterwit.server import admission, proxy_bodies, proxy_exchange
from afterwit.testing import word_embedder
from tests.support.callers import CALLERS, Chat, Messages, Responses, StoredResponses
from tests.support.provider import Answer, tool_loop
from tests.support.provider_rules import THREADS_BETA
from tests.support.waiting import eventually

RULE = "Be brief."
HI = [{"role": "user", "content": "Hi"}]
CALLS = ("find_order", {"id": 7}), ("track", {"id": 8})
WARNING, EPISODE = "X-Afterwit-Warning", "X-Afterwit-Episode"


@pytest.fixture
def open_proxy(open_web, provider):
    def open_one(**more):
        options = {"model": "mock", "base_url": provider.url, "api_key": "anything", "live": True}
        web = open_web(**options | {"curation_budget": 0} | more)
        web.space().teaching.add(taught(RULE))
        web.own = web.client(None)
        web.own.headers.update({"x-api-key": web.token(), "anthropic-beta": THREADS_BETA})
        return web

    return open_one


@pytest.fixture
def web(open_proxy):
    return open_proxy()


@pytest.fixture
def connect(request):
    def connect_one(wire, web, **options):
        caller = wire(web.url, web.own.headers["x-api-key"], **options)
        request.addfinalizer(caller.close)
        return caller

    return connect_one


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(proxy_exchange, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 1)


def post(web, path="messages", headers=None, **body):
    plain = {"input": HI} if path == "responses" else {"messages": HI, "max_tokens": 9}
    return web.own.post(f"/v1/{path}", json={"model": "mock"} | plain | body, headers=headers)


def on_trial(web):
    return [web.space().teaching.add(taught(f"Name desk {n}.", pinned=False)) for n in range(12)]


@contextmanager
def locked(web):
    with closing(sqlite3.connect(web.settings.store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def down(web):
    def refuse():
        raise StoreError("The connection failed.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(web.runtime.db, "_connect", refuse)
        yield


@pytest.mark.parametrize("wire", CALLERS)
def test_lessons_with_triggers_are_listed_or_appended(web, connect, provider, wire):
    teach = web.space().teaching.add
    teach(taught("Ask before you track.", before="track", block=True))
    teach(taught("Never refund.", before="refund"))
    fires = teach(taught("Name the depot.", after="find_*", when="result.contains('Leeds')"))
    teach(taught("Call customs.", after="track", when="args.id == 1"))
    provider.replies = [tool_loop(*CALLS, thinking="Hm.")]
    caller = connect(wire, web)
    caller.say("Where is it?")
    first, second, third = map(json.dumps, provider.prompts)
    assert "Ask before you track." in first and "depot" not in first
    assert second.index("find_order says") < second.index("depot") and third.count("depot") == 1
    assert "refund" not in third and "customs" not in third
    (episode,) = web.space().episodes.newest()
    assert [one.result for one in episode.steps] == [f"{name} says: in Leeds" for name, _ in CALLS]

    web.space().forgetting.forget_lessons([fires.id])
    caller.say("And now?")
    assert "depot" not in json.dumps(provider.requests[3:]) and not provider.refusals


@pytest.mark.parametrize("wire", CALLERS)
def test_the_next_call_of_a_good_run_stays_where_it_was_named(web, connect, provider, wire):
    space, (first, last) = web.space(), (Step(name, {}, "ok") for name, _ in CALLS)
    space.record(space.recall("Where is it?"), "Leeds", score=1, trace=[first, last])
    provider.replies = [tool_loop(CALLS[0], ("ask", {}), *CALLS, thinking="Hm.")]
    connect(wire, web).say("Where is it?")
    hints = [json.dumps(one).count("called:\\n- track") for one in provider.prompts]
    assert hints == [0, 0, 0, 1, 1] and not provider.refusals


def test_a_tools_result_embeds_nothing(open_proxy, connect, provider):
    embedded = []
    web = open_proxy(embedder=lambda texts: embedded.extend(texts) or word_embedder(texts))
    provider.replies = [tool_loop(*CALLS)]
    caller = connect(Chat, web)
    caller.history += HI
    caller.step()
    embedded.clear()
    caller.step(), caller.step()
    web.drain()
    assert (embedded, web.space().episodes.newest()[0].output) == ([], "Done.")


@pytest.mark.parametrize("path", ["chat/completions", "responses", "messages"])
def test_a_refusal_of_our_changes_sends_the_callers_own_request(store, open_proxy, provider, path):
    web = open_proxy(store=store)
    lessons = on_trial(web)
    provider.replies = [lambda body: Answer("No", status=400) if RULE in str(body) else "Hello."]
    reply = post(web, path)
    assert (reply.status_code, len(provider.requests)) == (200, 2)
    assert (
        provider.requests[1] == json.loads(reply.request.content)
        and "refused" in reply.headers[WARNING]
    )
    (episode,) = web.space().episodes.newest()
    assert (episode.output, episode.lessons, episode.withheld, episode.context) == (
        "Hello.",
        [],
        [],
        "",
    )
    rows = web.space().lessons.rows([one.id for one in lessons])
    assert not any(row.uses or web.space().trials.episodes_of(row.trial) for row in rows)

    provider.replies = [Answer("Bad temperature", status=400)]
    assert "Bad temperature" in post(web, path).text and len(provider.requests) == 4


def test_a_signature_does_not_hide_the_providers_own_error(web, connect, provider):
    provider.replies = [Answer("Hello.", thinking="Hm."), Answer("Prompt is too long", status=400)]
    caller = connect(Messages, web)
    caller.say("One")
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        caller.say("Two")


def test_thinking_that_was_signed_over_other_guidance_is_left_out(web, connect, provider):
    provider.replies = [Answer("Hello.", thinking="Hm.")]
    caller = connect(Messages, web)
    caller.say("One")
    caller.history[1]["content"][0]["signature"] = "of a lookalike"
    assert caller.say("Two") == "Hello." and RULE in json.dumps(provider.requests[-1])


def test_a_retry_is_one_episode_with_the_same_guidance(web, connect, provider):
    on_trial(web)
    provider.replies = [Answer(status=500, headers={"retry-after-ms": "1"}), Answer(delay=3), "OK"]
    client = connect(Chat, web).client.with_options(max_retries=2, timeout=1.5)
    client.chat.completions.create(model="mock", messages=HI)
    assert provider.requests == [provider.requests[0]] * 3
    assert [one.output for one in web.space().episodes.newest()] == ["OK"]
    client.chat.completions.create(model="mock", messages=HI)
    assert web.space().episode_store.count() == 2


def test_a_slow_answer_is_awaited(open_proxy, provider):
    provider.replies = [Answer("Late.", delay=0.6)]
    assert "Late." in post(open_proxy(model_timeout=0.2)).text


@pytest.mark.parametrize("resumes", [False, True], ids=["fallback", "resumption"])
def test_a_request_with_a_token_gets_the_first_ones_body(web, provider, resumes):
    on_trial(web)
    token = {"resumption": {"token": "t1"}} if resumes else {"fallback_credit_token": "t1"}
    provider.replies = [Answer("It is ", stop={"stop_details": token}), "Other.", "in Leeds."]
    first = post(web)
    web.space().teaching.add(taught("Sign off as Ada."))
    post(web)
    said = [{"role": "assistant", "content": first.json()["content"]}] * resumes
    again = post(web, messages=HI + said, model="other", **token)
    assert not provider.refusals and again.headers[EPISODE] == first.headers[EPISODE]
    assert (
        web.space().episodes.get(first.headers[EPISODE]).output == "It is " * resumes + "in Leeds."
    )


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("messages", {"compaction": {"type": "summarize"}}),
        ("messages", {"max_tokens": 0}),
        ("messages", {"thread": {"type": "fork"}}),
        ("responses", {"prompt_cache_options": {"prewarm": True}}),
        ("responses", {"input": [*HI, {"type": "compaction_trigger"}]}),
        ("responses", {"input": [*HI, {"type": "unheard_of"}]}),
    ],
)
def test_what_is_no_plain_turn_passes_unchanged(web, provider, path, body):
    reply = post(web, path, **body)
    assert provider.requests == [json.loads(reply.request.content)] and reply.is_success
    assert WARNING in reply.headers and not web.space().episode_store.count()
    (spent,) = web.space().usage.totals()
    assert spent.prompt_tokens + spent.completion_tokens == 18 + 153_000 * ("compaction" in body)


def test_anothers_thread_is_refused_in_anthropics_shape(store, open_proxy, provider):
    web = open_proxy(store=store)
    made = post(web, thread={"type": "create"}).json()["id"]
    thread = {"type": "continue", "previous_message_id": made}
    for path in ("messages", "messages/count_tokens"):
        reply = post(web, path, {"x-api-key": web.token("bob")}, thread=thread)
        assert (reply.status_code, len(provider.requests)) == (404, 1)
        assert (reply.json()["type"], reply.json()["error"]["type"]) == ("error", "not_found_error")
    assert post(open_proxy(store=store), thread=thread).is_success
    with anthropic.Anthropic(base_url=web.url, api_key="x") as client:
        with pytest.raises(anthropic.AuthenticationError) as raised:
            client.messages.create(model="mock", max_tokens=9, messages=HI)
        assert raised.value.type == "authentication_error"


@pytest.mark.parametrize("thinking", [None, "error"])
def test_the_callers_thinking_options_stand(web, provider, thinking):
    binding = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": thinking}}
    options = {"thinking": binding} if thinking else {}
    beta = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
    provider.replies = [Answer("Hello.", thinking="Hm.")]
    said = {"role": "assistant", "content": post(web, headers=beta, **options).json()["content"]}
    web.space().forgetting.forget_lessons(web.space().lessons.ids())
    reply = post(web, headers=beta, messages=[*HI, said, *HI], **options)
    assert reply.status_code == (400 if thinking else 200)
    assert {str(one.get("thinking")) for one in provider.requests} == {str(options.get("thinking"))}


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("outage", [locked, down])
def test_it_fails_open_and_books_later(web, connect, provider, outage):
    provider.replies = [Answer("Hello.", thinking="Hm.")]
    callers = [connect(wire, web) for wire in (Messages, StoredResponses)]
    for caller in callers:
        caller.say("One")
    with outage(web):
        for task in ("Two", "Three"):
            assert [caller.say(task) for caller in callers] == ["Hello."] * 2
        assert WARNING in callers[0].reply_headers[-1]
        assert web.own.get("/healthz").json() == {"status": "degraded"}
        assert "afterwit_waiting_writes 4.0" in web.own.get("/metrics").text
        assert post(web, headers={"x-api-key": "made-up"}).status_code in {401, 503}
        assert post(web, "responses", previous_response_id="resp_x").status_code in {404, 503}
    eventually(lambda: web.own.get("/healthz").json() == {"status": "ok"})
    assert web.space().usage.totals()[0].calls == len(provider.requests) == 6
    assert web.space().episode_store.count() == 2
    for caller in callers:
        assert caller.say("Four") == "Hello." and caller.episode_id


@pytest.mark.usefixtures("impatient")
def test_failing_open_ends(open_proxy):
    web = open_proxy(outage_minutes=0.02)
    revoked = {"x-api-key": web.token()}
    assert post(web, headers=revoked).is_success
    web.accounts.tokens.revoke(web.accounts.tokens.find()[0].id)
    with locked(web):
        assert post(web).is_success and post(web, headers=revoked).status_code == 401
        time.sleep(1.3)
        assert (post(web).status_code, web.own.get("/healthz").status_code) == (503, 503)
    eventually(lambda: post(web).is_success)


def test_fifty_conversations_at_once_are_not_refused(web, provider):
    def ask(_):
        return {post(web, "messages/count_tokens").status_code for _ in range(25)}

    with ThreadPoolExecutor(50) as pool:
        assert set().union(*pool.map(ask, range(50))) == {200}


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstandard.compress)],
)
def test_a_compressed_request_is_read_within_the_limit(web, monkeypatch, encoding, pack):
    def send(data):
        headers = {"content-encoding": encoding}
        return web.own.post("/v1/responses", content=data, headers=headers).status_code

    monkeypatch.setattr(proxy_bodies, "MAX_REQUEST_BYTES", 1000)
    body = json.dumps({"input": "Hi"}).encode()
    assert [send(pack(body.ljust(1000))), send(pack(body.ljust(1001))), send(body)] == [
        200,
        413,
        400,
    ]
    assert web.space().episodes.newest()[0].task == "Hi"


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_is_never_rewritten(web, connect, provider, stream):
    provider.replies = ["Is there anything else?"]
    assert connect(Chat, web, stream=stream).say("Hi") == "Is there anything else?"


def test_a_tools_picture_stays_in_its_episode(web, connect, provider):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    provider.replies = [Answer(calls=CALLS[:1]), "Green."]
    caller = connect(Chat, web)
    caller.history += HI
    caller.step()
    caller.say([{"type": "text", "text": "The tool's picture:"}, picture])
    caller.say([{"type": "text", "text": "And mine?"}, picture])
    second, first = web.space().episodes.newest()
    assert (first.task, first.output, len(first.steps)) == ("Hi", "Green.", 1)
    assert second.task.startswith("And mine?") and second.conversation == first.conversation


def test_a_conversation_and_its_items_can_be_changed(web, connect, provider):
    api = connect(Responses, web).client.conversations
    made = api.create().id
    api.update(made, metadata={"topic": "parcels"})
    api.items.retrieve("msg_1", conversation_id=made)
    api.items.delete("msg_1", conversation_id=made)
    assert [path.split()[0] for path in provider.paths] == ["POST", "POST", "GET", "DELETE"]
    assert provider.requests[1] == {"metadata": {"topic": "parcels"}}


def test_a_cited_sentence_is_one_sentence(web, provider):
    cited = {"type": "text", "text": "in Leeds", "citations": [{"type": "char_location"}]}
    content = [{"type": "text", "text": "It is "}, cited, {"type": "text", "text": "."}]
    provider.replies = [Answer(body={"id": "m", "content": content})]
    post(web)
    assert web.space().episodes.newest()[0].output == "It is in Leeds."


def test_claude_codes_own_messages_are_no_tasks(web, provider):
    def say(*history, agent=None):
        headers = {"x-claude-code-session-id": "s"} | (
            {"x-claude-code-agent-id": agent} if agent else {}
        )
        roles = ["user", "assistant"] * 2
        post(
            web,
            headers=headers,
            messages=[
                {"role": role, "content": one} for role, one in zip(roles, history, strict=False)
            ],
        )

    say("Hand this over")
    say("Count the files", agent="a1")
    say("Hand this over", "OK", "CRITICAL: Respond with TEXT ONLY. Do NOT call any tools.\n\n…")
    commands = (
        "<local-command-caveat>…</local-command-caveat>\n<command-name>/compact</command-name>"
    )
    summary = (
        "This session is being continued from a previous conversation that ran out of context."
    )
    say(summary, "OK", [{"type": "text", "text": one} for one in (commands, "And now?")])
    assert [(one.task, one.conversation) for one in web.space().episodes.newest()] == [
        ("And now?", "s"),
        ("Count the files", "s/a1"),
        ("Hand this over", "s"),
    ]
    assert RULE in str(provider.requests[-1])
