import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from afterwit.errors import ModelError
from afterwit.models.chat import FunctionChat
from afterwit.models.replies import ask_for
from afterwit.models.thinking import ThinkingFilter, without_thinking

DECOY = '{"notes": ["decoy"]}'
WRAPPINGS = [
    "@",
    "```json\n@\n```",
    "Sure! Here it is:\n```\n@\n```\nAnything else? :-} {",
    f"<think>Perhaps {DECOY}?</think>\n@",
    f"\n<THINKING>{DECOY}</THINKING><reasoning>More.</reasoning>@",
    f"The template opened it. {DECOY}\n</think>\n\n@",
    f"Let me see. <think>{DECOY}</think> So: @",
    'I thought of [] and ["x"], with {braces} and {"other": 1}, but: @',
    f"@\nOr else {DECOY}",
]


class Notes(BaseModel):
    notes: list[str]


def read(raw):
    return ask_for(FunctionChat(lambda _: raw, 4096), [], Notes).notes


notes = st.lists(
    st.lists(st.sampled_from([*'a 汇"\\\n{}[],', "```", "```json\n", "<think>", "</think> a"])).map(
        "".join
    ),
    max_size=3,
)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@given(notes, st.sampled_from([None, 2]))
def test_the_reply_is_found_whatever_is_around_and_inside_it(wrapping, written, indent):
    text = json.dumps({"notes": written}, ensure_ascii=False, indent=indent)
    assert read(wrapping.replace("@", text)) == written


@given(notes, st.sampled_from(WRAPPINGS[:7]))
def test_a_reply_cut_off_anywhere_is_an_error(written, wrapping):
    before = wrapping.partition("@")[0]
    whole = before + json.dumps({"inner": {"notes": ["decoy"]}, "notes": written})
    for end in range(len(before), len(whole)):
        with pytest.raises(ModelError):
            read(whole[:end])


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ('{"notes": ["a",],}', ["a"]),
        ('{"notes": ["a\nb"]}', ["a\nb"]),
        ('["a"]', ["a"]),
        ("[]", []),
        (
            '{"notes": ["end with </think>", "or </think>{x}"]}',
            ["end with </think>", "or </think>{x}"],
        ),
    ],
)
def test_common_slips_are_forgiven(raw, expected):
    assert read(raw) == expected


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("", "holds no JSON"),
        ('{"notes": 5}', "unusable 'notes'"),
        (f"<think>{DECOY}", "cut off"),
        (f"Hmm. <think>{DECOY}", "cut off"),
        pytest.param('[{"a":' * 5000 + "1" + "}]" * 5000, "holds no JSON", id="deep"),
    ],
)
def test_an_unusable_reply_says_why(raw, cause):
    with pytest.raises(ModelError, match=cause):
        read(raw)


@pytest.mark.parametrize(
    "text", ["It ends with `</think>` here.", "Write <think>x</think>\nfirst.", "<b>Bold</b>", "<"]
)
def test_an_answer_about_tags_stays_whole(text):
    assert without_thinking(text) == (text, False)


@given(
    st.sampled_from(["", "<think>a > b\n</think>\n\n", " <thinking></thinking><think>x</think>"]),
    st.sampled_from(["", "Two  words\nhere", "<thin ice>", "<", "a <think>b</think> c"]),
    st.integers(1, 9),
)
def test_a_stream_shows_the_answer_alone_however_it_is_cut(thinking, answer, size):
    raw, hiding = thinking + answer, ThinkingFilter()
    shown = [hiding.feed(raw[at : at + size]) for at in range(0, len(raw), size)]
    assert "".join(shown) + hiding.rest() == answer


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda _: None, "must return text"), (lambda _: 1 / 0, "ZeroDivision")]
)
def test_a_faulty_model_function_is_a_model_error(function, cause):
    with pytest.raises(ModelError, match=cause):
        FunctionChat(function, 4096).complete([])
