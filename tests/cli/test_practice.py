import json
import shlex
import signal
from pathlib import Path

import pytest

from tests.support.provider import Answer
from tests.support.waiting import eventually

TICKETS = Path(__file__).parents[2] / "examples/tickets.csv"


@pytest.fixture
def tasks(tmp_path):
    rows = [
        f"my {topic} fails {topic}{n},{topic}_queue" for n in range(20) for topic in ("card", "app")
    ]
    (file := tmp_path / "tasks.csv").write_text("\n".join(["Question,Label", *rows]))
    return file


@pytest.fixture
def mock(provider, monkeypatch):
    """A model that copies the nearest example."""

    def copy(body):
        messages = body["messages"]
        return '{"operations": []}' if "response_format" in body else messages[-2]["content"][:12]

    provider.replies = [copy]
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    return provider


def test_with_no_model_the_examples_vote_and_nothing_is_kept(afterwit, tasks, tmp_path):
    result = json.loads(afterwit("practice", tasks, "--model", "none", "--json").stdout)
    assert (result["tasks"], result["last_fifth"], result["model_calls"]) == (40, 1, 0)
    assert result["accuracy"] == 38 / 40
    assert not list(tmp_path.rglob("*.db"))


def test_the_curve_stands_beside_the_same_model_without_learning(afterwit, tasks, mock, tmp_path):
    done = afterwit("practice", tasks, "--prompt", "Route <it>.", "--report", "r.html")
    assert "Using the model openai/" in done.stderr
    assert [word for word in done.stdout.splitlines()[5].split() if "%" in word] == ["100%", "0%"]
    assert "afterwit practice" in done.stdout
    assert (tmp_path / "r.html").read_text().count("<polyline") == 2
    assert len(mock.requests) == 81


def test_an_expected_answer_is_not_seen_before_its_task_is_answered(afterwit, mock, tmp_path):
    rows = [json.dumps({"input": f"task {n}", "expected": f"answer-{n}-x"}) for n in range(12)]
    (tmp_path / "t.jsonl").write_text("\n".join(rows))
    afterwit("practice", "t.jsonl")
    for number in range(12):
        asked = [
            n
            for n, r in enumerate(mock.requests)
            if r["messages"][-1]["content"] == f"task {number}"
        ]
        assert f"answer-{number}-x" not in str(mock.requests[: asked[-1] + 1])

    mock.requests.clear()
    afterwit("practice", "t.jsonl", "--feedback", "score")
    assert mock.requests and "answer-" not in str(mock.requests)


def test_reuse_spares_the_model(afterwit, tasks, mock):
    flags = ("--reuse", "0.8", "--no-baseline", "--json")
    result = json.loads(afterwit("practice", tasks, *flags).stdout)
    assert result["reused"] > 0 and result["reuse_precision"] == 1
    assert result["calls_by_purpose"]["answering"] == round(40 * (1 - result["reused"]))


def test_ctrl_c_keeps_what_was_learned(spawn, tasks, mock, open_learner):
    mock.replies = ["x"] * 3 + [Answer("x", delay=20)]
    # The children of a shell's background job would ignore Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = spawn("-m", "afterwit", "practice", tasks, "--store", "store.db", "--no-baseline")
    signal.signal(signal.SIGINT, before)
    eventually(lambda: len(mock.requests) == 4)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert "Stopped after 3 tasks" in process.stderr.read()
    assert len(open_learner().examples()) == 3


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("a,b\n1,2", (), "--input-column"),
        ("input,expected\nx,", (), "line 2"),
        ("input,expected\nx,y", ("--reuse", "2"), "reuse"),
        ("input,expected\nx,y", ("--limit", "0"), "--limit"),
        ("input,expected\nx,y", ("--report", "no/r.html"), "folder"),
    ],
)
def test_bad_input_is_one_line(afterwit, tmp_path, content, flags, cause):
    (tmp_path / "t.csv").write_text(content)
    done = afterwit("practice", "t.csv", "--model", "none", *flags)
    assert done.returncode != 0 and cause in done.stderr and done.stderr.count("\n") == 1


def test_the_sample_shows_each_arm_and_ends_with_commands_that_work(afterwit, mock):
    for _ in range(2):
        shown = afterwit("practice", "--limit", "25").stdout
    for arm in ("without learning", "with guidance", "experience alone", "the two combined"):
        assert arm in shown
    assert "Learned 25 examples" in shown
    commands = [shlex.split(line)[1:] for line in shown.splitlines() if "  afterwit " in line]
    guess, examples, lessons = (afterwit(*command) for command in commands)
    assert (guess.stdout, lessons.returncode) == ("garage\n", 0)
    assert len(examples.stdout.splitlines()) == 21


def test_the_sample_runs_with_no_model_installed_but_a_file_needs_one(afterwit, tasks, monkeypatch):
    monkeypatch.setattr("afterwit.models.catalogue.is_installed", lambda: False)
    sample = afterwit("practice", "--limit", "25")
    assert (sample.returncode, "Learned 25 examples" in sample.stdout) == (0, True)
    assert "afterwit[local]" in sample.stderr
    assert "--model none" in afterwit("practice", tasks).stderr


def test_json_is_right_in_any_key_order_and_wrong_rows_are_named(afterwit, mock, tmp_path):
    rows = [{"input": {"n": n}, "expected": {"a": n // 3, "b": "x"}} for n in range(4)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    mock.replies = ['{"b":"x","a":0}']
    done = afterwit("practice", "t.jsonl", "--json", "--report", "r.html")
    result = json.loads(done.stdout)
    assert result["accuracy"] == 0.75
    assert [(one["task"], one["fields"]) for one in result["mistakes"]] == [(4, "Wrong fields: a.")]
    assert "Wrong fields: a." in (tmp_path / "r.html").read_text()


def test_templates_are_fitted_as_it_goes_and_a_seeded_run_repeats(afterwit, tmp_path):
    rows = [{"input": f"Where is order {n}?", "expected": {"order": n}} for n in range(100, 160)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = ("--model", "none", "--reuse", "0.9", "--shuffle", "1", "--json")
    first, second = (afterwit("practice", "t.jsonl", *flags).stdout for _ in range(2))
    result = json.loads(first)
    assert result["last_fifth"] == 1 and result["reused_last_fifth"] > 0.8
    assert first == second


@pytest.mark.long
@pytest.mark.real_model
def test_the_local_model_gets_better_on_the_sample(afterwit):
    result = json.loads(afterwit("practice", TICKETS, "--limit", "8", "--json").stdout)
    assert result["model"] == "local"
    assert result["accuracy"] > result["baseline_accuracy"]


def told(afterwit, *options):
    events = json.loads(afterwit("practice", "--sample", "tools", "--json", *options).stdout)
    return [(event["by"], event["text"]) for event in events if event["by"]]


def test_the_sample_with_tools_stops_the_corrected_call_and_no_other(afterwit):
    told(afterwit, "--model", "none")
    events = told(afterwit, "--model", "none")
    assert "model" not in dict(events)
    own = " ".join(text for by, text in events if by == "Afterwit")
    assert "s.result.gift == true" in own and "1 of 1 failed run, and in 0 of 6 good" in own
    assert own.count("Held") == 1
    calls = [text for _, text in events if text.startswith(("refund(", "escalate("))]
    assert calls == [
        "refund(G31) -> Refunded.",
        "refund(G47)",
        "escalate(G47) -> Handed to a person.",
        "refund(A58) -> Refunded.",
    ]


def test_in_the_sample_a_capable_model_writes_the_lesson_and_a_deaf_one_stays_stopped(
    afterwit, mock
):
    when = "steps.exists(s, s.name == 'get_order' && s.result.gift)"
    written = {"text": "Escalate every gift order.", "before": "refund", "when": when}
    mock.replies = [
        lambda body: json.dumps(
            {"operations": [written]} if "operations" in str(body) else {"tool": "refund"}
        )
    ]
    events = told(afterwit)
    assert ("model", "Lesson: Escalate every gift order.") in events
    assert events.count(("model", "refund(G47)")) == 2
    assert ("model", "refund(G47) -> Refunded.") not in events
