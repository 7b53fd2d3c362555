import pytest

from afterwit.text.tokens import clip, estimate_tokens, normalise, terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("汇率", "请先确认汇率再换算"),
        ("refunds", "I was REFUNDED."),
        ("cafe", "Le Café"),
        ("atm", "ＡＴＭ吞卡"),
        ("カード", "カードをなくしました"),
        ("किताब", "मेरी किताब"),
    ],
)
def test_a_word_is_found_in_its_sentence(query, text):
    assert set() < set(terms(query)) <= set(terms(text))


def test_texts_are_the_same_but_for_case_width_and_spacing():
    assert normalise(" Card\xa0 ＬＯＳＴ\n") == "card lost"


def test_the_estimate_grows_with_any_script():
    assert estimate_tokens("") == 0
    assert estimate_tokens("汇率" * 50) >= 100 and estimate_tokens("x" * 600) >= 100


def test_clip_keeps_to_its_limit():
    assert (clip("abcd", 4), clip("abcde", 4)) == ("abcd", "abc…")
