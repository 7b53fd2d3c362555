import threading
from pathlib import Path

import pytest

from afterwit.assistant.service import MAX_MESSAGE_CHARACTERS
from afterwit.errors import BudgetError, InputError, NotFoundError
from tests.support.provider import Answer
from tests.support.waiting import eventually

SLOW = Answer("word " * 2000, pause=0.01)
KEY = "sk-proj-" + "a1B2c3D4" * 6


def test_another_server_can_follow_stop_and_retry(store, open_chat, cast):
    one, other = open_chat(store), open_chat(store)
    cast.answerer = SLOW
    turn = one.send("Tell a long story.")
    assert eventually(lambda: other.turn(turn.id).answer).startswith("word")
    with pytest.raises(InputError, match="still being written"):
        other.send("Hello?", turn.conversation)
    stopped = other.stop(turn.id)
    assert (stopped.status, stopped.answer[:4]) == ("stopped", "word")
    cast.answerer = "A short story."
    assert other.finish(other.retry(turn.id)).answer == "A short story."
    # The first attempt books its tokens as it hangs up, and must have written nothing more.
    eventually(lambda: one.space.usage.totals(purpose="chat")[0].calls == 2)
    assert [turn.answer for turn in one.turns(turn.conversation)] == ["A short story."]


def test_a_model_that_dies_mid_stream_loses_nothing(chat, cast):
    cast.answerer = Answer("One two three four five.", dies_after=3)
    turn = chat.ask("Count to five.")
    assert (turn.status, turn.message, turn.answer) == ("failed", "Count to five.", "One two three")
    assert "connection" in turn.error
    cast.answerer = "One to five."
    turn = chat.finish(chat.retry(turn.id))
    assert (turn.status, turn.error, turn.answer) == ("done", None, "One to five.")


def test_a_killed_process_leaves_an_interrupted_turn(open_chat, cast, provider, spawn, monkeypatch):
    chat, cast.answerer = open_chat(), SLOW
    monkeypatch.setenv("AFTERWIT_BASE_URL", provider.url)
    process = spawn("-m", "afterwit", "chat", "A story.", "--store", "store.db", "--model", "mock")
    conversation = eventually(chat.conversations.newest)[0].id
    eventually(lambda: chat.turns(conversation)[0].answer)
    process.kill()
    process.wait()
    monkeypatch.setattr("afterwit.conversations.turns.SILENCE_SECONDS", 0.2)
    turn = chat.finish(chat.turns(conversation)[0])
    assert (turn.status, turn.message, turn.answer[:4]) == ("interrupted", "A story.", "word")
    monkeypatch.setattr("afterwit.conversations.turns.SILENCE_SECONDS", 30)
    chat.stop(turn.id)
    cast.answerer = "The end."
    assert chat.finish(chat.retry(turn.id)).answer == "The end."


def test_a_silent_model_is_not_taken_for_a_dead_server(open_chat, cast):
    released = threading.Event()
    cast.answerer = lambda _: released.wait(30) and "At last."
    chat = open_chat()
    turn = chat.send("Think hard.")
    eventually(lambda: cast.asked("answerer"))
    seen = chat._turns.rows.get(turn.id).updated_at
    eventually(lambda: chat._turns.rows.get(turn.id).updated_at > seen)
    released.set()
    assert chat.finish(turn).answer == "At last."


def test_empty_cut_off_and_refused_answers_are_said(open_chat, cast):
    chat = open_chat()
    cast.answerer = "<think>Hmm.</think>"
    assert "empty answer" in chat.ask("Hello").error
    cast.answerer = Answer("It begins", finish="length")
    assert [notice.code for notice in chat.ask("Hello").notices] == ["cut_off"]

    def refuse(space):
        raise BudgetError("Today's tokens are used up.")

    chat.space.runtime.before_model_call.append(refuse)
    assert chat.ask("Hello").error == "Today's tokens are used up."


@pytest.mark.parametrize(("most", "sent"), [(0, []), (2, ["Q1", "Q2"]), (7, ["Q0", "Q1", "Q2"])])
def test_the_history_is_limited(open_chat, cast, most, sent):
    chat, conversation = open_chat(max_history_turns=most), None
    for number in range(4):
        conversation = chat.ask(f"Q{number}", conversation).conversation
    messages = cast.asked("answerer")[-1]["messages"]
    assert [one["content"] for one in messages if one["role"] == "user"] == [*sent, "Q3"]


def test_only_the_last_turn_is_retried(open_chat):
    chat = open_chat()
    first = chat.ask("One")
    chat.ask("Two", first.conversation)
    with pytest.raises(InputError, match="last message"):
        chat.retry(first.id)


def test_conversations_are_listed_renamed_and_deleted(chat):
    diet, units = chat.ask("I'm vegetarian."), chat.ask("Always use metric units.")
    chat.keep(diet.id, diet.learned[0].change)
    chat.ask("Thanks", diet.conversation)
    chat.conversations.rename(units.conversation, " Units\nof measure ")
    titles = [conversation.title for conversation in chat.conversations.newest()]
    assert titles == ["I'm vegetarian.", "Units of measure"]
    chat.conversations.delete(diet.conversation)
    chat.conversations.delete(units.conversation, forget_lessons=True)
    assert (chat.conversations.newest(), chat.space.episode_store.ids()) == ([], [])
    assert chat.lessons() == [("I'm vegetarian.", "pinned")]
    assert [lesson.text for lesson in chat.ask("Lunch?").applied] == ["I'm vegetarian."]


def test_deleting_a_conversation_ends_its_answer(open_chat, cast):
    chat, cast.answerer = open_chat(), SLOW
    turn = chat.send("A story.")
    eventually(lambda: chat.turn(turn.id).answer)
    chat.conversations.delete(turn.conversation)
    eventually(lambda: chat.space.usage.totals(purpose="chat"))
    assert chat.space.episode_store.ids() == []


def test_another_space_reaches_nothing(store, open_chat):
    turn, other = open_chat(store).ask("I'm vegetarian."), open_chat(store, space="other")
    for attempt in (
        lambda: other.turns(turn.conversation),
        lambda: other.send("Hi", turn.conversation),
        lambda: other.conversations.rename(turn.conversation, "Mine"),
        lambda: other.conversations.delete(turn.conversation),
        lambda: other.stop(turn.id),
        lambda: other.retry(turn.id),
        lambda: other.give_feedback(turn.id, score=0),
        lambda: other.undo(turn.id, turn.learned[0].change),
    ):
        with pytest.raises(NotFoundError):
            attempt()
    assert other.ask("Lunch?").applied == []


def test_the_system_prompt_is_set_and_reset(open_chat, cast):
    chat = open_chat(default_system_prompt="You are a librarian.")
    for text, expected in [("You are a pilot.", "You are a pilot."), ("", "You are a librarian.")]:
        assert chat.set_system_prompt(text) == expected
        chat.ask("Hello")
        assert cast.prompt().startswith(expected)


def test_bad_input_is_refused_and_leaves_nothing(open_chat):
    chat = open_chat(context_tokens=100_000)
    for message, options, cause in [
        (" ", {}, "empty"),
        ("x" * (MAX_MESSAGE_CHARACTERS + 1), {}, "the limit is 50,000"),
        ("潮" * 40_000, {}, "Shorten it"),
        ("Hi", {"model": "local/some/other/file.gguf"}, "not offered"),
    ]:
        with pytest.raises(InputError, match=cause):
            chat.send(message, **options)
    assert chat.conversations.newest() == []
    assert chat.ask("x" * MAX_MESSAGE_CHARACTERS).status == "done"


def test_the_limit_of_answers_at_once(open_chat, cast, monkeypatch):
    monkeypatch.setattr("afterwit.conversations.turns.MAX_ANSWERS_AT_ONCE", 2)
    chat, cast.answerer = open_chat(), SLOW
    turns = [chat.send("A story."), chat.send("Another.")]
    with pytest.raises(InputError, match="Wait for one"):
        chat.send("A third.")
    assert [chat.stop(turn.id).status for turn in turns] == ["stopped"] * 2


def test_secrets_are_not_stored(open_chat, cast):
    cast.answerer = f"Your key is {KEY} indeed\x00."
    chat = open_chat()
    turn = chat.ask(f"Remember that my key is {KEY}")
    assert (KEY in turn.message, KEY in turn.answer) == (True, True)
    assert [notice.code for notice in turn.notices] == ["redacted"]
    assert KEY not in repr(chat.turns(turn.conversation))
    chat.learn()
    assert not any(KEY.encode() in file.read_bytes() for file in Path().glob("store.db*"))


@pytest.mark.long
@pytest.mark.real_model
def test_the_local_model_rates_a_turn_and_warns_of_chinese(open_chat):
    chat = open_chat(model="local", base_url=None, web_search_enabled=False)
    first = chat.ask("I'm vegetarian.")
    assert "sorry" not in first.answer
    assert chat.learn().failed == []
    assert chat.turn(first.id).metrics.keys() == {
        "takeaway",
        "response_success_score",
        "future_confidence_score",
    }
    turn = chat.send("天空为什么是蓝色的？")
    assert eventually(lambda: chat.turn(turn.id).notices)[0].code == "english_only"
    chat.stop(turn.id)
