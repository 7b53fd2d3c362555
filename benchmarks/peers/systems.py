"""The three systems behind one front, through their public APIs. Each imports in its own
environment only.

`embed` is a function from texts to vectors. Chat models are at OPENAI_BASE_URL.
`store` keeps a pair and `teach` a lesson, with no model;
`learn` is what the system's documentation advises.
"""

import os
import uuid
from types import SimpleNamespace

DIMENSIONS = 384
SHOWN = 5


def exchange(task, output, expected):
    verdict = "Correct." if output == expected else f"Wrong. The right answer is: {expected}"
    turns = (("user", task), ("assistant", output), ("user", verdict))
    return [{"role": role, "content": content} for role, content in turns]


class Afterwit:
    @staticmethod
    def load():
        from afterwit import Learner

        return Learner

    def __init__(self, folder, embed, with_model=False):
        self.learner = self.load()(
            f"{folder}/store.db",
            embedder=embed,
            model="model" if with_model else "none",
            settings={"base_url": os.environ["OPENAI_BASE_URL"], "reflect_at": "off"},
        )

    def store(self, text, label):
        self.learner.add_example(text, label)

    def search(self, text):
        return [(one.input, one.output) for one in self.learner.recall(text).examples]

    def writer(self, text, label):
        """Returns the call that stores a correction. What it needs first is not timed."""
        episode = self.learner.recall(text)
        return lambda: self.learner.record(episode, "unknown", correction=label)

    def learn(self, task, output, expected):
        self.learner.record(self.learner.recall(task), output, correction=expected)
        if (report := self.learner.learn()).failed or report.waiting:
            raise RuntimeError(report)

    def teach(self, text):
        self.learner.teach(text, pinned=False)

    def close(self):
        self.learner.close()


class Mem0:
    @staticmethod
    def load():
        from mem0 import Memory

        return Memory

    def __init__(self, folder, embed, with_model=False):
        qdrant = {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS, "on_disk": True}
        self.memory = self.load().from_config(
            {
                "llm": {"provider": "openai", "config": {"model": "model"}},
                "embedder": {"provider": "openai", "config": {"embedding_dims": DIMENSIONS}},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": f"{folder}/history.db",
            }
        )
        # In place of the HTTP embedder, whose round trip would be timed as mem0's.
        self.memory.embedding_model = SimpleNamespace(
            embed=lambda text, *_: embed([text])[0].tolist(),
            embed_batch=lambda texts, *_: embed(texts).tolist(),
        )

    def store(self, text, label):
        self.memory.add(text, user_id="agent", metadata={"label": label}, infer=False)

    def search(self, text):
        found = self.memory.search(text, filters={"user_id": "agent"}, top_k=SHOWN)["results"]
        return [(one["memory"], (one.get("metadata") or {}).get("label")) for one in found]

    def writer(self, text, label):
        return lambda: self.store(text, label)

    def learn(self, task, output, expected):
        self.memory.add(exchange(task, output, expected), user_id="agent")

    def teach(self, text):
        self.memory.add(text, user_id="agent", infer=False)

    def close(self):
        self.memory.close()


class LangMem:
    NAMESPACE = ("memories",)

    @staticmethod
    def load():
        from langgraph.store.memory import InMemoryStore
        from langmem import create_memory_store_manager

        return InMemoryStore, create_memory_store_manager

    def __init__(self, folder, embed, with_model=False):
        store, manager = self.load()
        index = {"dims": DIMENSIONS, "embed": lambda texts: embed(texts).tolist()}
        self.memories = store(index=index)
        if with_model:
            from langchain_openai import ChatOpenAI

            model = ChatOpenAI(model="model", use_responses_api=False)
            self.manager = manager(model, namespace=self.NAMESPACE, store=self.memories)

    def store(self, text, label):
        value = {"text": text, "label": label}
        self.memories.put(self.NAMESPACE, str(uuid.uuid4()), value, index=["text"])

    def search(self, text):
        found = [one.value for one in self.memories.search(self.NAMESPACE, query=text, limit=SHOWN)]
        return [(one.get("text") or one["content"]["content"], one.get("label")) for one in found]

    def writer(self, text, label):
        return lambda: self.store(text, label)

    def learn(self, task, output, expected):
        self.manager.invoke({"messages": exchange(task, output, expected)})

    def teach(self, text):
        value = {"kind": "Memory", "content": {"content": text}}
        self.memories.put(self.NAMESPACE, str(uuid.uuid4()), value)

    def close(self):
        """It holds no file."""


SYSTEMS = {"afterwit": Afterwit, "mem0": Mem0, "langmem": LangMem}
