"""A chat model behind an OpenAI-compatible service."""

from collections.abc import Callable, Generator, Sequence
from itertools import chain
from typing import Any, TypeVar

from afterwit.errors import ModelError, ModelUnavailableError
from afterwit.models.chat import Message, Reply, Traits, estimate_prompt, message_text
from afterwit.models.endpoint import Endpoint, RefusedError
from afterwit.models.thinking import ThinkingFilter, without_thinking
from afterwit.text.tokens import estimate_tokens

Result = TypeVar("Result")

_PATH = "/chat/completions"
# Thinking counts against the length limit, and a limit sized for the answer would leave it empty.
_THINKING_TOKENS = 3000


class RemoteChat:
    def __init__(self, endpoint: Callable[[], Endpoint], model_id: str, traits: Traits) -> None:
        self.endpoint = endpoint
        """Gives the service; for a local model, the first call starts it."""
        self.model_id = model_id
        self.traits = traits
        self._refused: set[str] = set()

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Reply:
        answer = self._adapting(
            lambda: self._body(messages, max_tokens, temperature) | self._format(schema),
            lambda body: self.endpoint().post(_PATH, body),
        )
        if not answer.get("choices"):
            raise ModelError(f"{self.traits.name} answered with no choices.")
        choice = answer["choices"][0]
        text = message_text(choice.get("message") or {})
        return _reply(messages, text, choice.get("finish_reason"), answer.get("usage"))

    def stream(
        self,
        messages: Sequence[Message],
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Generator[str | Reply, None, None]:
        def body() -> dict[str, Any]:
            body = self._body(messages, max_tokens, temperature) | {"stream": True}
            if self.endpoint().provider.stream_usage and "stream_options" not in self._refused:
                body["stream_options"] = {"include_usage": True}
            return body

        def begin(body: dict[str, Any]) -> tuple[dict[str, Any], Any]:
            events = self.endpoint().events(_PATH, body)
            return next(events, {}), events

        first, events = self._adapting(body, begin)
        text, finish, usage, thinking = "", None, None, ThinkingFilter()
        try:
            for event in chain([first], events):
                usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or usage
                for choice in (event.get("choices") or [])[:1]:
                    finish = choice.get("finish_reason") or finish
                    piece = message_text(choice.get("delta") or {})
                    text += piece
                    if shown := thinking.feed(piece):
                        yield shown
        finally:
            events.close()
        if rest := thinking.rest():
            yield rest
        if finish in {None, "error"}:
            raise ModelUnavailableError(f"{self.traits.name} stopped in the middle of its answer.")
        yield _reply(messages, text, finish, usage)

    def _body(
        self, messages: Sequence[Message], max_tokens: int | None, temperature: float | None
    ) -> dict[str, Any]:
        provider = self.endpoint().provider
        body: dict[str, Any] = {"model": self.model_id, "messages": list(messages)}
        if temperature is not None and "temperature" not in self._refused:
            body["temperature"] = temperature
        if self.traits.tiny:
            body["max_tokens"] = max_tokens or 512  # a tiny model can repeat itself for ever
        elif max_tokens is not None:
            fields = (provider.length_field, "max_completion_tokens", "max_tokens")
            if field := next((name for name in fields if name not in self._refused), None):
                body[field] = max_tokens + _THINKING_TOKENS
        return body

    def _format(self, schema: dict[str, Any] | None) -> dict[str, Any]:
        if schema is None or self.traits.structured == "none" or "json_object" in self._refused:
            return {}
        if self.traits.structured == "object" or "json_schema" in self._refused:
            return {"response_format": {"type": "json_object"}}
        named = {"name": "reply", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def _adapting(
        self, build: Callable[[], dict[str, Any]], send: Callable[[dict[str, Any]], Result]
    ) -> Result:
        """Send; where the service refuses an optional field, leave it out from then on."""
        while True:
            body = build()
            try:
                return send(body)
            except RefusedError as error:
                refused = _refused_option(body, str(error).lower())
                if refused is None:
                    raise
                self._refused.add(refused)


def _refused_option(body: dict[str, Any], complaint: str) -> str | None:
    for option in ("temperature", "max_tokens", "max_completion_tokens", "stream_options"):
        if option in body and option in complaint:
            return option
    if "response_format" in body and any(
        word in complaint for word in ("response_format", "schema", "json_object", "json mode")
    ):
        return str(body["response_format"]["type"])
    return None


def _reply(
    messages: Sequence[Message], raw: str, finish: str | None, usage: dict[str, Any] | None
) -> Reply:
    text, unfinished = without_thinking(raw)
    usage = usage or {}
    return Reply(
        text,
        usage.get("prompt_tokens") or estimate_prompt(messages),
        usage.get("completion_tokens") or estimate_tokens(raw),
        cut_off=unfinished or finish == "length",
    )
