"""How often a book's search finds the right passage, beside keywords alone."""

import argparse
import json
import random
import re
from dataclasses import replace

from afterwit import Learner
from afterwit.learning.learner import space_of
from afterwit.store.index.search import Where
from afterwit.tutor.study import Study
from benchmarks.common import DATA, table

BOOKS = ["elements-of-geology.txt", "introduction-to-mathematics.pdf", "rust-book.md"]
METHODS = ["keywords", "embeddings", "plain RRF", "Afterwit"]


def xquad(language, passages):
    """A passage is right if it overlaps the gold paragraph and holds the answer."""
    for line in (DATA / f"qa/xquad_{language}/questions.jsonl").read_text("utf-8").splitlines():
        one = json.loads(line)
        gold = one["passage"].strip()
        near = [p for p in passages if p.text in gold or gold in p.text]
        yield (
            one["question"],
            {p.position for p in near if any(a in p.text for a in one["answers"])},
        )


def half_remembered(passages):
    """Six words of a passage and two of another, which give an embedder little to go on."""
    chance = random.Random(0)
    words = {one.position: re.findall(r"\w+", one.text) for one in passages}
    long = [position for position, own in words.items() if len(own) > 60]
    for position in chance.sample(long, min(300, len(long))):
        query = chance.sample(words[position], 6) + chance.sample(words[chance.choice(long)], 2)
        yield " ".join(query), {position}


def rankings(space, study, book, text):
    passages = study.books.open(book.id).passages
    query = space.embedding.query(text)
    query = replace(query, trust=1.0)  # as a fusion that knows nothing of languages
    found = space.index.candidates(passages.collection, query, Where(), 30)
    keywords = [int(c.item) for c in sorted(found, key=lambda c: -c.bm25) if c.bm25][:30]
    vectors = [int(c.item) for c in sorted(found, key=lambda c: -c.cosine)][:30]
    fused = dict.fromkeys(keywords + vectors, 0.0)
    for ranking in (keywords, vectors):
        for rank, item in enumerate(ranking, 1):
            fused[item] += 1 / (60 + rank)
    ours = study.search(book.id, text)
    plain = sorted(fused, key=lambda item: -fused[item])
    return [keywords, vectors, plain, [one.position for one in ours.passages]], ours.match


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="Take every nth question.")
    parser.add_argument("--store", default=":memory:", help="A file keeps the vectors.")
    parser.add_argument("--books", nargs="*", default=BOOKS)
    options = parser.parse_args()
    paths = {f"XQuAD {name}": DATA / f"qa/xquad_{name}/book.md" for name in ("en", "zh")}
    paths |= {name: DATA / "books" / name for name in options.books}
    recall, refusals, english = [], [], []
    with Learner(options.store, model="none", embedder="local", background=False) as learner:
        study = Study(space := space_of(learner))
        for name, path in paths.items():
            book = study.add(path)
            learner.learn()
            passages = study.books.open(book.id).passages.between(0, book.passages)
            is_xquad = name.startswith("XQuAD")
            cases = list(xquad(name[-2:], passages) if is_xquad else half_remembered(passages))
            cases = cases[:: options.every]
            english = english or [text for text, _ in cases[::4]]
            results = [(*rankings(space, study, book, text), gold) for text, gold in cases]
            cells = [
                " / ".join(
                    f"{sum(bool(gold & set(r[m][:k])) for r, _, gold in results) / len(cases):.3f}"
                    for k in (1, 5)
                )
                for m in range(len(METHODS))
            ]
            recall.append([name, len(cases), *cells])
            matches = [match for _, match, _ in results]
            if not is_xquad:
                matches = [study.search(book.id, text).match for text in english]
            weak = sum(match < 1 for match in matches) / len(matches)
            refusals.append([name, "its own" if is_xquad else "XQuAD en", f"{weak:.1%}"])
    print("Recall at 1 / at 5\n")
    table(["book", "queries", *METHODS], recall)
    table(["book", "questions", "called not covered"], refusals)


if __name__ == "__main__":
    main()
