"""What a small model is asked as curator. An open prompt gets junk from it, but it can put one
comment into a rule, and pick from a list."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, create_model

from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.tools.error_quotes import is_name
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.improve.curator_dialogue import MAX_CHARACTERS, Operation, is_sound
from afterwit.learning.improve.curator_material import CuratedCase, comments_on
from afterwit.learning.improve.telling_fields import RunField, fields_of
from afterwit.models.chat import ChatModel
from afterwit.models.replies import Shape, ask_for
from afterwit.store.ids import digest
from afterwit.text.language.likeness import keeps_to
from afterwit.text.language.stop_words import IN_BOOKS
from afterwit.text.tokens import clip, normalise, one_line, terms

_CONFIDENCE = 0.6
_SHOWN_CHARACTERS = 300
_MOST_CHOICES = 8
_NONE = "none"
_COMMENT = "comment"
"""In a lesson's details: a digest of the comment that it puts into a rule."""
_FOR_A_RULE = """\
A person commented on an assistant's answer. Write their comment as one short rule for future \
tasks. Keep its words, numbers and conditions, and add nothing.
Reply as JSON: {"rule": "..."}"""
_FOR_A_TOOL = """\
An agent has these tools:
{tools}
It called the wrong one, and a person commented. Which tool fits what the person asks for? \
Reply as JSON: {{"choice": "..."}}, or with "none" if no tool does."""
_FOR_A_FIELD = """\
A person commented on an agent's work. Which fact does the comment give as its reason?
Reply as JSON: {"choice": "..."}"""


class _Rule(BaseModel):
    rule: str


def ask_about(
    model: ChatModel, case: CuratedCase, lessons: Sequence[LessonRow]
) -> Operation | None:
    """`lessons` are the latest of its kind and scope."""
    comment = one_line(without_guidance(comments_on(case.episode)))
    if not 0 < len(comment) <= _SHOWN_CHARACTERS:
        return None
    ask = _at_a_call if case.run.steps else _rule
    found = ask(model, case, comment, lessons)
    return found if found and is_sound(found.text, [case.episode], MAX_CHARACTERS) else None


def _rule(
    model: ChatModel, case: CuratedCase, comment: str, lessons: Sequence[LessonRow]
) -> Operation:
    """The same comment again costs no call, and counts for the lesson that it gave."""
    key, sources = digest(normalise(comment)), [case.episode.id]
    for row in (row for row in lessons if row.details.get(_COMMENT) == key):
        return Operation(row.text, row.type, _CONFIDENCE, sources)
    task = clip(one_line(without_guidance(case.episode.task)), _SHOWN_CHARACTERS)
    text = one_line(_ask(model, _FOR_A_RULE, f"Task: {task}\nComment: {comment}", _Rule).rule)
    is_kept = keeps_to(text, comment) and _numbers(text) == _numbers(comment)
    doubt = None if is_kept else "A small model wrote it, and no feedback says the same."
    return Operation(
        text, "GENERAL_LEARNING", _CONFIDENCE, sources, doubt=doubt, details={_COMMENT: key}
    )


def _at_a_call(
    model: ChatModel, case: CuratedCase, comment: str, lessons: Sequence[LessonRow]
) -> Operation | None:
    """The comment's own words, before the call that was wrong, where the field that it gives as its
    reason has this value. With no such field, it stays a comment."""
    if (reason := _reason(model, case, comment)) is None:
        return None
    tried = {step.name for step in case.run.steps}
    # A lesson that led the agent astray is the one to mend.
    older = [
        row
        for row in lessons
        if row.status in ACTIVE and not row.cue and row.trigger.when == reason.condition
        if row.trigger.before in tried
    ]
    trigger = (
        older[0].trigger if older else Trigger(_wrong_call(case, reason), when=reason.condition)
    )
    made = {step.name for step in case.run.steps if not (step.failed or step.held)}
    text = comment
    if (instead := _instead(model, case, comment, {*made, trigger.tool})) is not None:
        text += f"{'.' * comment[-1].isalnum()} Call {instead} instead."
    updates = older[0].id if older else None
    return Operation(text, "GENERAL_LEARNING", _CONFIDENCE, [case.episode.id], updates, trigger)


def _wrong_call(case: CuratedCase, reason: RunField) -> str | None:
    """The one with which such tasks end if the agent tried it, else its last. None if that had been
    made before the agent could know the reason."""
    others = [one.name for one in case.run.steps if one.name != reason.tool and is_name(one.name)]
    usual = [one.name for one in (case.success.steps[-1:] if case.success else ())]
    wrong = next((name for name in [*usual, *others[-1:]] if name in others), None)
    made = [one.name for one in case.run.steps if not (one.failed or one.held)]
    known_from = made.index(reason.tool) if reason.tool in made else len(made)
    return None if wrong in made and wrong not in made[known_from:] else wrong


def _reason(model: ChatModel, case: CuratedCase, comment: str) -> RunField | None:
    """Among the fields that the comment names, or else those that no similar good run has."""
    known = [one for one in sorted(fields_of(case.run)) if _wrong_call(case, one)]
    named = [one for one in known if _is_named(one, comment)]
    offered = {_label(one): one for one in (named or case.telling) if one in known}
    if not offered or (len(offered) == 1 and named):
        return next(iter(offered.values()), None)
    labels = [*list(offered)[:_MOST_CHOICES], _NONE]
    asked = "\n- ".join([f"Comment: {comment}\nFacts:", *labels])
    return offered.get(_pick(model, _FOR_A_FIELD, asked, labels))


def _instead(
    model: ChatModel, case: CuratedCase, comment: str, used: set[str | None]
) -> str | None:
    """Among the tools that share a word with the comment. Given all, it picks any."""
    about = {
        one["name"]: clip(one_line(one.get("description", "")), 100)
        for one in case.run.tools
        if is_name(one["name"]) and one["name"] not in used
    }
    about = {
        name: text for name, text in about.items() if _shares_a_word(f"{name} {text}", comment)
    }
    if not 0 < len(about) <= _MOST_CHOICES:
        return None
    lines = [f"- {name}: {text}".removesuffix(": ") for name, text in about.items()]
    system = _FOR_A_TOOL.format(tools="\n".join(lines))
    picked = _pick(model, system, f"Comment: {comment}", [*about, _NONE])
    return picked if picked in about else None


def _pick(model: ChatModel, system: str, asked: str, choices: Sequence[str]) -> str:
    listed: Any = Literal[tuple(choices)]
    shape = create_model("Pick", choice=(listed, ...))
    return str(dict(_ask(model, system, asked, shape))["choice"])


def _ask(model: ChatModel, system: str, asked: str, shape: type[Shape]) -> Shape:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": asked}]
    return ask_for(model, messages, shape, 150)


def _is_named(field: RunField, comment: str) -> bool:
    """A flag by its name, and a category by its value."""
    value = json.loads(field.value)
    words = field.path.rpartition(".")[2] if isinstance(value, bool) else value
    return _shares_a_word(words, comment)


def _shares_a_word(names: str, comment: str) -> bool:
    return not (set(terms(names.replace("_", " "))) - IN_BOOKS).isdisjoint(terms(comment))


def _label(field: RunField) -> str:
    return f"{field.path.partition('.')[2]} is {field.value.strip(chr(34))}"


def _numbers(text: str) -> set[str]:
    return {term for term in terms(text) if term.isdigit()}
