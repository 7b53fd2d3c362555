"""The texts and vectors that every system gets. It needs only numpy."""

import json
import os
import urllib.request
from pathlib import Path

import numpy as np

JOINT = " | "
WORDLESS = "zq"


class Corpus:
    """The first items are real texts. Each further one joins two of them, and its vector is
    their weighted sum: that makes many near ties, the hard case for an approximate scan."""

    def __init__(self, folder):
        saved = json.loads((Path(folder) / "texts.json").read_text())
        self.stored, self.asked = saved["stored"], saved["asked"]
        self.vectors = np.asarray(np.load(Path(folder) / "vectors.npy", mmap_mode="r"))
        self._row = {text: row for row, (text, _) in enumerate(self.stored + self.asked)}
        first = len(self.stored)
        self._row |= {f"{WORDLESS}{number}": first + number for number in range(len(self.asked))}

    @staticmethod
    def write(folder, stored, asked, embed):
        stored = list(
            {" ".join(text.lower().split()): (text, label) for text, label in stored}.values()
        )
        (folder / "texts.json").write_text(json.dumps({"stored": stored, "asked": asked}))
        np.save(folder / "vectors.npy", np.array(embed([text for text, _ in stored + asked])))

    def item(self, number):
        lap, row = divmod(number, len(self.stored))
        text, label = self.stored[row]
        other = self.stored[(row + 997 * lap) % len(self.stored)][0]
        return (text + JOINT + other if lap else text), label

    def embed(self, texts):
        return np.array([self._vector(text) for text in texts])

    def _vector(self, text):
        if text in self._row:
            return self.vectors[self._row[text]]
        if JOINT not in text:
            return ask_for_vectors([text])[0]
        first, second = map(self._vector, text.split(JOINT, 1))
        joined = first + 0.6 * second
        return joined / np.linalg.norm(joined)


def ask_for_vectors(texts):
    """From the benchmark's loopback server."""
    body = json.dumps({"input": texts}).encode()
    with urllib.request.urlopen(f"{os.environ['OPENAI_BASE_URL']}/embeddings", body) as reply:
        return np.array([row["embedding"] for row in json.load(reply)["data"]], np.float32)
