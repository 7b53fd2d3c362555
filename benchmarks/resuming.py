"""A model whose replies are kept in a file, so that a stopped benchmark goes on where it was."""

import argparse
import hashlib
import json
from collections import Counter
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from afterwit import Learner
from afterwit.errors import ModelError
from afterwit.learning.learner import space_of
from afterwit.models.chat import Reply, estimate_prompt
from afterwit.text.tokens import estimate_tokens

LONGEST_ANSWER = 12


def parser_for(description, name):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", required=True, help="the agent, and the writer of lessons")
    parser.add_argument("--embedder", default="local")
    parser.add_argument("--replies", type=Path, default=Path(f"{name}.replies.jsonl"))
    parser.add_argument("--seed", type=int, default=0)
    return parser


class KeptModel:
    """Stands in front of a learner's model. A kept reply is counted like a new one."""

    def __init__(self, learner, file):
        chat = space_of(learner).runtime.models.chat
        self._learner, self._file, self._name = learner, file, chat.traits.name
        self._ask, chat.complete, self._stream = chat.complete, self.complete, chat.stream
        self._kept, self._fault, self.spent = {}, None, Counter()
        for line in file.read_text("utf-8").splitlines() if file.exists() else ():
            with suppress(ValueError):  # the line that was being written at the stop
                key, reply = json.loads(line)
                self._kept[key] = Reply(**reply)

    def complete(self, messages, **options):
        return self._reply(self._ask, messages, options)

    def first_words(self, messages):
        """A model that explains itself is stopped."""
        return self._reply(self._briefly, messages, {"temperature": 0}).text

    def _briefly(self, messages, **options):
        text = ""
        with closing(self._stream(messages, **options)) as pieces:
            for piece in pieces:
                if isinstance(piece, Reply) or len(text := text + piece) > LONGEST_ANSWER:
                    break
        return Reply(text, estimate_prompt(messages), estimate_tokens(text))

    def _reply(self, ask, messages, options):
        asked = json.dumps([self._name, list(messages), options], sort_keys=True)
        if (key := hashlib.sha256(asked.encode()).hexdigest()) not in self._kept:
            try:
                self._kept[key] = ask(messages, **options)
            except ModelError as error:
                self._fault = error
                raise
            with self._file.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps([key, asdict(self._kept[key])])}")
        reply = self._kept[key]
        self.spent.update(calls=1, prompt=reply.prompt_tokens, completion=reply.completion_tokens)
        return reply

    def learn(self):
        """`Learner.learn` outlives an outage, which would pass here for a model that learns ill."""
        self._learner.learn()
        if self._fault:
            raise self._fault


@contextmanager
def fresh_learner(options, **settings):
    settings = {"seed": options.seed, "curation_budget": 1_000_000} | settings
    chosen = {"model": options.model, "embedder": options.embedder, "settings": settings}
    with Learner(":memory:", background=False, **chosen) as learner:
        yield learner, KeptModel(learner, options.replies)
