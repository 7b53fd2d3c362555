"""Stand-ins for models, for your tests and ours."""

import re
import threading
import zlib
from collections.abc import Callable

import numpy as np

from afterwit.models.chat import Message, message_text
from afterwit.models.embedders import Vectors

__all__ = ["ScriptedModel", "word_embedder"]


class ScriptedModel:
    """Gives its replies in turn, and the last one from then on. A reply is a text, a function of
    the messages, or an exception to raise."""

    def __init__(self, *replies: str | Exception | Callable[[list[Message]], str]) -> None:
        self.replies = list(replies)
        self.calls: list[list[Message]] = []
        self._lock = threading.Lock()

    def __call__(self, messages: list[Message]) -> str:
        with self._lock:
            self.calls.append(messages)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return reply(messages) if callable(reply) else reply

    @property
    def prompts(self) -> list[str]:
        """Each call's messages as one text."""
        return ["\n".join(map(message_text, messages)) for messages in self.calls]


def word_embedder(texts: list[str]) -> Vectors:
    """Texts are as similar as the words that they share."""
    vectors = np.zeros((len(texts), 384), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text.casefold()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vectors
