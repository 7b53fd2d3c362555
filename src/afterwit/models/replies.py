"""The one reader of structured replies."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from afterwit.errors import ModelError
from afterwit.models.chat import ChatModel, Message, Reply
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, one_line
from afterwit.text.values import loaded

Shape = TypeVar("Shape", bound=BaseModel)

_START = re.compile(r"""\{\s*["}]|\[\s*[{\]"]|(?P<thinking>(?<!`)<think>)""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])', re.DOTALL)


def ask_for(
    model: ChatModel, messages: Sequence[Message], shape: type[Shape], max_tokens: int = 500
) -> Shape:
    """Ask for JSON. The prompt must describe the shape too: not every provider enforces it."""
    reply = model.complete(messages, schema=_schema(shape), max_tokens=max_tokens, temperature=0)
    return read_reply(reply, shape)


def read_reply(reply: Reply, shape: type[Shape]) -> Shape:
    """The first JSON value in the reply that has this shape; fences and chat around it are fine."""
    cause = "holds no JSON"
    for value in _json_values(finished_text(reply)):
        if isinstance(value, list):
            value = {next(iter(shape.model_fields)): value}
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"has an unusable '{'.'.join(map(str, problem['loc']))}' ({problem['msg']})"
    raise ModelError(f"The model's reply {cause}: {clip(one_line(redact(reply.text)), 120)!r}")


def finished_text(reply: Reply) -> str:
    if reply.cut_off:
        raise ModelError("The model's reply was cut off before it ended.")
    return reply.text


@lru_cache
def _schema(shape: type[BaseModel]) -> dict[str, Any]:
    return shape.model_json_schema()


def _json_values(text: str) -> Iterator[Any]:
    """`[]` and `["a"]` come last: in the chat around a reply they are often not meant as one."""
    unlikely = []
    for candidate in _bracketed(text):
        try:
            value = loaded(_STRING_OR_TRAILING_COMMA.sub(r"\1", candidate), strict=False)
        except ValueError:
            continue
        if value and (isinstance(value, dict) or isinstance(value[0], dict)):
            yield value
        else:
            unlikely.append(value)
    yield from unlikely


def _bracketed(text: str) -> Iterator[str]:
    """Only outermost values: a whole object inside a cut-off one must not pass for the reply."""
    position = 0
    while start := _START.search(text, position):
        if start["thinking"]:
            if (position := text.find("</think>", start.end())) < 0:
                raise ModelError("The model's reply was cut off inside its thinking.")
            continue
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, start.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                position = token.end()
                break
        else:
            raise ModelError("The model's reply was cut off inside its JSON.")
        yield text[start.start() : position]
