"""The proxy, through the real `openai` client, in front of a provider on loopback."""

import json
import threading
import time

import openai
import pytest

from afterwit.errors import BudgetError, StoreError
from afterwit.learning.guidance.lessons.teaching import taught
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.recall import Recalling
from afterwit.server import proxy, proxy_exchange
from afterwit.store.tables.proxy import completion_keys
from tests.support.provider import USAGE, Answer, Provider
from tests.support.waiting import eventually

KEY = "the-operators-own-key"
RULE = "Answer in French."
SYSTEM = {"role": "system", "content": "You sort tickets."}
QUESTION = {"role": "user", "content": "The ATM kept my card"}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}


@pytest.fixture
def open_proxy(open_web, provider):
    def open_one(**options):
        defaults = {"model": "mock", "base_url": provider.url, "api_key": KEY, "live": True}
        return open_web(**defaults | options)

    return open_one


@pytest.fixture
def web(open_proxy):
    return open_proxy()


@pytest.fixture
def connect():
    clients = []

    def connect_one(web, name="owner"):
        own = openai.DefaultHttpxClient(trust_env=False)
        url, token = f"{web.url}/v1", web.token(name)
        clients.append(openai.OpenAI(base_url=url, api_key=token, max_retries=0, http_client=own))
        return clients[-1]

    yield connect_one
    for client in clients:
        client.close()


@pytest.fixture
def client(web, connect):
    return connect(web)


def ask(client, *messages, **options):
    """The completion or stream, and the headers."""
    options = {"model": "mock", "messages": list(messages or [SYSTEM, QUESTION])} | options
    raw = client.chat.completions.with_raw_response.create(**options)
    return raw.parse(), raw.headers


def give(client, **feedback):
    return client.post("/feedback", body=feedback, cast_to=object)


def episode_of(web, headers):
    return web.space().episodes.get(headers["X-Afterwit-Episode"])


def calling(call_id, name="look_up", *, stream=False):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": '{"a": 1}'}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    frame = {"id": f"chatcmpl-{time.time_ns()}"}
    if not stream:
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        return Answer(body=frame | {"choices": [choice], "usage": USAGE}), message
    deltas = [({"tool_calls": [call | {"index": 0}]}, None), ({}, "tool_calls")]
    choices = [{"index": 0, "delta": delta, "finish_reason": finish} for delta, finish in deltas]
    return Answer(events=[frame | {"choices": [one]} for one in choices], pause=0.05), message


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "It is at the branch."}


def test_a_correction_reaches_the_next_request(web, client, provider):
    provider.replies = ["card_arrival"]
    completion, headers = ask(client)
    assert provider.requests[0]["messages"] == [SYSTEM, QUESTION]
    assert (
        completion.choices[0].message.content == episode_of(web, headers).output == "card_arrival"
    )

    answer = give(client, id=completion.id, correction="card_swallowed")
    assert answer == {"episode_id": headers["X-Afterwit-Episode"], "score": 0}
    _, headers = ask(client, SYSTEM, {"role": "user", "content": "An ATM kept my card today"})
    sent = provider.requests[1]["messages"]
    assert len(sent) == 2
    assert sent[0]["content"].startswith("You sort tickets.\n\n")
    assert "card_swallowed" in sent[0]["content"]
    assert episode_of(web, headers).messages == sent


def test_all_else_passes_unchanged_both_ways(web, client, provider):
    web.space().teaching.add(taught(RULE))
    message = {"role": "assistant", "content": "{}", "reasoning_content": "Hm."}
    body = {
        "id": "x",
        "choices": [{"message": message}],
        "usage": USAGE | {"cost": 0.1},
        "new": [1],
    }
    provider.replies = [Answer(body=body, headers={"X-Request-Id": "r1", "Set-Cookie": "a=b"})]
    secret = {"type": "text", "text": "My password is hunter2x. What is this? \ud83d"}
    request = {
        "model": "another-model",
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "Hi", "cache_control": {}}]},
            {"role": "user", "name": "ann", "content": [secret, PICTURE]},
        ],
        "tools": [{"type": "function", "function": {"name": "f"}}],
        "response_format": {"type": "json_object"},
        "unheard_of": {"deep": [None, 1.5]},
    }
    headers = {"Authorization": f"Bearer {client.api_key}", "Content-Type": "application/json"}
    reply = web.client(None).post(
        "/v1/chat/completions", content=json.dumps(request), headers=headers
    )

    assert reply.content == json.dumps(body).encode()
    assert reply.headers["X-Request-Id"] == "r1"
    assert "Set-Cookie" not in reply.headers
    assert RULE in provider.requests[0]["messages"][0]["content"].pop()["text"]
    assert provider.requests[0] == request
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "hunter2x" not in episode_of(web, reply.headers).task


def test_without_a_system_prompt(web, client, provider):
    ask(client, QUESTION)
    web.space().teaching.add(taught(RULE))
    ask(client, QUESTION)
    web.space().prompts.add("You are a clerk.", "default")
    _, headers = ask(client, QUESTION)
    bare, guided, based = (request["messages"] for request in provider.requests)
    assert bare == guided[1:] == based[1:] == [QUESTION]
    assert guided[0]["content"].endswith(RULE)
    assert based[0]["content"] == f"You are a clerk.\n\n{guided[0]['content']}"
    assert episode_of(web, headers).messages == based


def test_one_question_about_two_pictures_is_two_tasks(web, client):
    other = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = [ask(client, {"role": "user", "content": [one]})[1] for one in (PICTURE, other)]
    assert len({episode_of(web, headers).task for headers in asked}) == 2


@pytest.mark.parametrize(
    ("named", "sent"), [("default", "mock"), ("custom/mock", "mock"), ("org/other", "org/other")]
)
def test_the_models_name(client, provider, named, sent):
    ask(client, model=named)
    assert provider.requests[0]["model"] == sent
    assert [model.id for model in client.models.list()] == ["mock"]


def test_a_stream_comes_as_it_is_written(web, client, provider):
    provider.replies = [Answer("<think>Hm.</think> one two 三", pause=0.1)]
    stream, headers = ask(client, stream=True, stream_options={"include_usage": True})
    chunks = [next(stream)]
    assert episode_of(web, headers).output is None
    chunks += stream
    text = "".join(choice.delta.content or "" for one in chunks for choice in one.choices)
    assert text == provider.replies[0].text
    assert chunks[-1].usage.total_tokens == 18
    assert episode_of(web, headers).output == "one two 三"
    assert give(client, completion_id=chunks[0].id, score=1)["score"] == 1
    eventually(web.space().usage.totals)
    (spent,) = web.space().usage.totals()
    assert (spent.model, spent.calls, spent.prompt_tokens) == ("custom/mock", 1, 11)


@pytest.mark.parametrize("who", ["the provider", "the caller"])
def test_a_broken_stream_is_booked_and_is_no_output(web, client, provider, who):
    dies_after = 3 if who == "the provider" else None
    provider.replies = [Answer("word " * 500, pause=0.05, dies_after=dies_after)]
    stream, headers = ask(client, stream=True)
    first = next(stream)
    if dies_after:
        with pytest.raises(openai.APIError, match="connection"):
            list(stream)
    stream.close()
    eventually(web.space().usage.totals)
    (spent,) = web.space().usage.totals()
    assert spent.prompt_tokens > 0
    assert 0 < spent.completion_tokens < 200
    assert episode_of(web, headers).output is None
    assert give(client, id=first.id, score=0)["episode_id"] == headers["X-Afterwit-Episode"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_providers_error_passes_without_its_key(web, client, provider, stream):
    error = {"message": f"Slow down, {KEY}", "code": "rate_limit_exceeded"}
    provider.replies = [Answer(status=429, body={"error": error}, headers={"Retry-After": "7"})]
    with pytest.raises(openai.RateLimitError) as raised:
        ask(client, stream=stream)
    assert raised.value.body == error | {"message": "Slow down, [REDACTED]"}
    assert raised.value.response.headers["Retry-After"] == "7"
    assert len(provider.requests) == 1
    assert not web.space().usage.totals()


def test_a_provider_that_is_down_or_missing(open_proxy, connect):
    with Provider() as gone:
        down = open_proxy(base_url=gone.url)
    with pytest.raises(openai.InternalServerError, match="Check its address"):
        ask(connect(down))
    with pytest.raises(openai.BadRequestError, match="--model"):
        ask(connect(open_proxy(model=None)))


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_loop_is_one_episode_across_servers(store, open_proxy, connect, provider, stream):
    one, other = open_proxy(store=store), open_proxy(store=store)
    for number in range(5):
        one.space().teaching.add(taught(f"Mention the desk numbered {number}.", pinned=False))
    steps = [calling(call_id, stream=stream) for call_id in ("a", "b")]
    provider.replies = [steps[0][0], steps[1][0], "At the branch."]
    messages, episodes, completions = [SYSTEM, QUESTION], set(), []
    for web, step in zip((one, other, one), [*steps, None], strict=True):
        answer, headers = ask(connect(web), *messages, stream=stream)
        if stream:
            with answer:  # as a caller that stops reading at the finish reason
                answer = next(chunk for chunk in answer if chunk.choices[0].finish_reason)
        episodes.add(headers["X-Afterwit-Episode"])
        completions.append(answer.id)
        if step:
            messages += [step[1], result(step[1]["tool_calls"][0]["id"])]
            one.space().teaching.add(taught(f"A rule added after {answer.id}."))

    (episode,) = one.space().episodes.newest()
    assert episodes == {episode.id}
    assert (episode.output, episode.trace) == ("At the branch.", messages[2:])
    assert len({request["messages"][0]["content"] for request in provider.requests}) == 1
    lessons = one.space().lessons
    assert [row.uses for row in lessons.rows(lessons.ids()[::-1]) if row.status == "trial"] == [
        1
    ] * 5
    assert one.space().episode_store.get(episode.id).untrusted
    assert {give(connect(other), id=one, score=1)["episode_id"] for one in completions} == episodes

    then = [{"role": "assistant", "content": "At the branch."}, {"role": "user", "content": "Why?"}]
    assert ask(connect(one), *messages, *then)[1]["X-Afterwit-Episode"] not in episodes


def test_a_user_who_speaks_after_a_tool_call_sets_a_new_task(web, client, provider):
    """Many agents give their final answer through a tool."""
    answer, message = calling("a", "final_result")
    provider.replies = [answer]
    first = episode_of(web, ask(client)[1])
    then = {"role": "user", "content": "Where is my refund?"}
    second = episode_of(web, ask(client, SYSTEM, QUESTION, message, result("a"), then)[1])
    assert (first.task, second.task) == (QUESTION["content"], then["content"])


def test_trying_the_last_step_again_keeps_the_feedback(web, client, provider):
    answer, message = calling("a")
    provider.replies = [answer, "Wrong.", "Wrong again."]
    first, headers = ask(client)
    give(client, id=first.id, comment="Good choice of tool.")
    last_step = (SYSTEM, QUESTION, message, result("a"))
    assert episode_of(web, ask(client, *last_step)[1]).id == headers["X-Afterwit-Episode"]
    give(client, id=first.id, score=0)
    assert episode_of(web, ask(client, *last_step)[1]).output == "Wrong again."
    graded = episode_of(web, headers)
    assert (graded.output, graded.score) == ("Wrong.", 0)


def test_loops_whose_calls_share_an_id_stay_apart(web, client, connect, provider):
    answer, message = calling("call_0")
    provider.replies = [answer]
    other = {"role": "user", "content": "Where is my refund?"}
    askers = [
        (client, QUESTION, {}),
        (client, other, {}),
        (client, QUESTION, {"X-Afterwit-Scope": "acme"}),
        (connect(web, "bob"), QUESTION, {}),
    ]

    def episodes(*tail):
        asked = [ask(who, task, *tail, extra_headers=headers) for who, task, headers in askers]
        return [headers["X-Afterwit-Episode"] for _, headers in asked]

    first = episodes()
    assert len(set(first)) == 4
    assert episodes(message, result("call_0")) == first


@pytest.mark.parametrize("how", ["forgotten", "pruned"])
def test_an_erased_episode_leaves_no_keys(store, open_proxy, connect, provider, how):
    web = open_proxy(store=store)
    answer, message = calling("a")
    provider.replies = [answer, "Done."]
    episode = episode_of(web, ask(connect(web))[1])
    assert episode.output == 'look_up({"a": 1})'
    if how == "forgotten":
        web.space().forgetting.forget_episode(episode.id)
    else:
        web.space().chain.prune(0)
    assert not web.runtime.db.rows(completion_keys.select())
    _, headers = ask(connect(web), SYSTEM, QUESTION, message, result("a"))
    assert episode_of(web, headers).task == QUESTION["content"]


def test_the_headers_carry_kind_scope_and_conversation(web, client, provider):
    web.space().teaching.add(taught(RULE, kind="triage", scope="客户"))
    labels = {"Kind": "triage", "Scope": "%E5%AE%A2%E6%88%B7", "Conversation": "c1"}
    _, headers = ask(client, extra_headers={f"X-Afterwit-{k}": v for k, v in labels.items()})
    episode = episode_of(web, headers)
    assert (episode.kind, episode.scope, episode.conversation) == ("triage", "客户", "c1")
    ask(client, extra_headers={"X-Afterwit-Kind": "triage"})
    assert [RULE in str(request) for request in provider.requests] == [True, False]

    raw = {"Authorization": f"Bearer {client.api_key}", "X-Afterwit-Scope": "客户".encode()}
    reply = web.client(None).post(
        "/v1/chat/completions", json={"messages": [QUESTION]}, headers=raw
    )
    assert episode_of(web, reply.headers).scope == "客户"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"extra_headers": {"X-Afterwit-Scope": "s" * 301}}, "300 characters"),
        ({"extra_headers": {"X-Afterwit-Scope": "%ff"}}, "plain text"),
        ({"messages": [SYSTEM]}, "no user message"),
        ({"messages": ["Hello"]}, "list of objects"),
        ({"messages": [{"role": "user", "content": "x" * 1_000_001}]}, "the limit is"),
    ],
)
def test_what_cannot_be_learned_from_is_forwarded(web, client, provider, options, cause):
    completion, headers = ask(client, **options)
    assert completion.choices[0].message.content == "OK"
    assert provider.requests[0]["messages"] == options.get("messages", [SYSTEM, QUESTION])
    assert cause in headers["X-Afterwit-Warning"]
    assert "X-Afterwit-Episode" not in headers
    assert web.space().usage.totals()[0].calls == 1


@pytest.mark.parametrize("step", ["recall", "record"])
@pytest.mark.parametrize("fault", [StoreError("/secret/path is full"), KeyError("bug"), "hangs"])
def test_failed_learning_costs_no_answer(client, monkeypatch, caplog, step, fault):
    released = threading.Event()

    def broken(*_, **__):
        if fault == "hangs":
            released.wait(30)
        raise fault if isinstance(fault, Exception) else TimeoutError

    if fault == "hangs":
        monkeypatch.setattr(proxy_exchange, "PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr({"recall": Recalling, "record": Recording}[step], step, broken)
    completion, headers = ask(client, timeout=10)
    released.set()
    assert completion.choices[0].message.content == "OK"
    assert headers["X-Afterwit-Warning"].startswith("Learning failed")
    assert "secret" not in headers["X-Afterwit-Warning"]
    assert "without learning" in caplog.text


def test_a_cap_stops_the_call(web, client, provider):
    def cap(space):
        if space.usage.totals():
            raise BudgetError("Today's tokens are used up.", retry_after=60)

    web.runtime.before_model_call.append(cap)
    ask(client)
    with pytest.raises(openai.RateLimitError, match="used up"):
        ask(client)
    assert len(provider.requests) == web.space().episode_store.count() == 1


def test_feedback_is_checked_and_stays_in_its_space(web, client, connect):
    completion, headers = ask(client)
    for either in (completion.id, headers["X-Afterwit-Episode"]):
        with pytest.raises(openai.NotFoundError):
            give(connect(web, "bob"), id=either, score=1)
    for wrong, cause in [({}, "Give a score"), ({"score": 1.01}, "0 to 1"), ({"scor": 1}, "scor")]:
        with pytest.raises(openai.APIStatusError, match=cause):
            give(client, id=completion.id, **wrong)
    assert not episode_of(web, headers).feedback
    give(client, episode_id=headers["X-Afterwit-Episode"], score=0.5, source="check")
    give(client, id=completion.id, comment="Name the branch.")
    said = [(one.source, one.score, one.comments) for one in episode_of(web, headers).feedback]
    assert said == [("person", None, ("Name the branch.",)), ("check", 0.5, ())]


@pytest.mark.parametrize("name", [None, "owner"], ids=["no one", "a cookie"])
def test_only_a_token_opens_it(web, provider, name):
    client = web.client(name)
    assert client.get("/v1/models").status_code == 401
    assert client.post("/v1/chat/completions", json={"messages": [QUESTION]}).status_code == 401
    assert client.post("/v1/feedback", json={"id": "x", "score": 1}).status_code == 401
    assert not provider.requests


@pytest.mark.parametrize(("extra", "status"), [(0, 200), (1, 413)])
def test_the_limit_on_a_request(open_proxy, extra, status):
    web = open_proxy(live=False)
    body = json.dumps({"messages": [QUESTION]}).ljust(proxy.MAX_REQUEST_BYTES + extra)
    headers = {"Authorization": f"Bearer {web.token()}", "Content-Type": "application/json"}
    reply = web.client(None).post("/v1/chat/completions", content=body, headers=headers)
    assert reply.status_code == status


@pytest.mark.long
@pytest.mark.real_model
def test_the_local_model_learns_through_the_proxy(open_web, connect):
    web = open_web(model="local", embedder="local", live=True)
    client = connect(web)
    (model,) = client.models.list()
    question = {"role": "user", "content": "What is the name of our office cat?"}
    options = {"model": model.id, "temperature": 0, "max_tokens": 16}
    before, _ = ask(client, question, **options)
    assert "Quillon" not in before.choices[0].message.content
    assert before.usage.completion_tokens == web.space().usage.totals()[0].completion_tokens
    give(client, id=before.id, correction="Our office cat is called Quillon.")

    stream, headers = ask(client, question, stream=True, **options)
    after = "".join(choice.delta.content or "" for chunk in stream for choice in chunk.choices)
    assert "Quillon" in after
    assert episode_of(web, headers).output == after.strip()

    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    wanted = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    shaped, _ = ask(
        client, {"role": "user", "content": "Ready?"}, response_format=wanted, **options
    )
    assert isinstance(json.loads(shaped.choices[0].message.content)["ok"], bool)
    with pytest.raises(openai.BadRequestError, match="context size"):
        ask(client, {"role": "user", "content": "cat " * 10_000}, **options)
