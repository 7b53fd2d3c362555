"""Whether real books give their numbered chapters. It fails if one does not."""

import sys

from afterwit import Learner
from afterwit.tutor import Library
from benchmarks.common import DATA, table

CHAPTERS = {
    "rust-book.md": 21,
    "d2l-zh.md": 6,
    "elements-of-geology.txt": 22,
    "problems-of-philosophy.txt": 15,
    "sanguo-yanyi.txt": 120,
    "introduction-to-mathematics.pdf": 17,
    "moby-dick.epub": 135,
}


def main():
    with Learner(":memory:", embedder="none", background=False) as learner:
        library = Library(learner)
        found = {name: len(library.add(DATA / "books" / name).chapters) for name in CHAPTERS}
    table(["book", "chapters", "found"], ([name, CHAPTERS[name], found[name]] for name in found))
    sys.exit(found != CHAPTERS)


if __name__ == "__main__":
    main()
