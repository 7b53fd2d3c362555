"""Kernel ridge regression on a task's neighbours. Nothing is trained or kept.

Unlike a vote, it discounts neighbours that repeat each other, and so finds the border between two
close answers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_RIDGE = 0.1
_VECTOR_SHARPNESS = 2.0
_WORD_WEIGHT = 0.15
_CHARACTER_WEIGHT = 0.25
_READ_CHARACTERS = 600
_BITS = 10
_WORTH_THREADS = 150
_NOT_A_WORD = re.compile(r"[^\w\n]+")
_MIX = np.uint32(0x9E3779B1)
_SPACE, _BREAK = ord(" "), ord("\n")
# From here on, a script's character says as much as a word or a syllable.
_FIRST_WORD_SIGN = 0x2E80


def weights(texts: Sequence[str], vectors: Matrix | None, trust: float) -> Matrix:
    """How much each neighbour's answer counts. The task comes first in `texts` and `vectors`."""
    alike = kernel(texts, vectors, trust)
    return _solved(alike[1:, 1:], alike[0, 1:])


def predicted(alike: Matrix, answers: Matrix) -> Matrix:
    """A score for each text and answer, from the `answers` of the first texts of a kernel."""
    known = len(answers)
    return alike[:, :known] @ _solved(alike[:known, :known], answers)


def kernel(texts: Sequence[str], vectors: Matrix | None, trust: float) -> Matrix:
    """How alike each two texts are. `trust` is how far the vectors are believed."""
    words, characters = _gram_cosines(texts)
    alike = _WORD_WEIGHT * words + _CHARACTER_WEIGHT * characters
    if vectors is not None and trust:
        alike += trust * np.exp(_VECTOR_SHARPNESS * (_products(vectors) - 1))
    return alike


def _solved(among: Matrix, wanted: Matrix) -> Matrix:
    steadied = among + _RIDGE * np.eye(len(among), dtype=np.float32)
    return np.linalg.solve(steadied, wanted).astype(np.float32)


def _gram_cosines(texts: Sequence[str]) -> tuple[Matrix, Matrix]:
    """Of word 1- and 2-grams, and of character 3- to 5-grams. All texts are hashed in one pass,
    which is quick enough to need no cache."""
    lines = " \n ".join(text[:_READ_CHARACTERS].replace("\n", " ") for text in texts)
    joined = _NOT_A_WORD.sub(" ", f" {lines} \n".casefold())
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
    is_break = codes == _BREAK
    owner = np.cumsum(is_break) - is_break

    hashes, grams, owners = codes * _MIX, [], []
    for size in range(2, 6):
        hashes = _mixed(hashes[:-1], codes[size - 1 :])
        if size == 2:
            pairs = hashes
        else:
            whole = owner[: len(hashes)] == owner[size - 1 :]
            grams.append(hashes[whole])
            owners.append(owner[size - 1 :][whole])
    characters = _cosines(np.concatenate(grams), np.concatenate(owners), len(texts))

    in_word, is_sign = (codes != _SPACE) & ~is_break, codes >= _FIRST_WORD_SIGN
    starts = 1 + np.flatnonzero(in_word[1:] & (~in_word[:-1] | is_sign[1:] | is_sign[:-1]))
    if not len(starts):
        return np.zeros_like(characters), characters
    parts = np.where(is_sign[1:], _mixed(codes[1:] * _MIX, codes[1:]), pairs) * in_word[1:]
    words, owner = np.add.reduceat(parts, starts - 1, dtype=np.uint32), owner[starts]
    whole = owner[:-1] == owner[1:]
    grams = [words, _mixed(words[:-1] * _MIX, words[1:])[whole]]
    owners = [owner, owner[1:][whole]]
    return _cosines(np.concatenate(grams), np.concatenate(owners), len(texts)), characters


def _products(matrix: NDArray[Any]) -> Matrix:
    """Of each row with each. On a busy machine OpenBLAS's threads wait for each other a hundred
    times longer than a small product takes, so it gets only the large ones."""
    if len(matrix) < _WORTH_THREADS:
        return np.asarray(simsimd.cdist(matrix, matrix, metric="dot", out_dtype="float32"))
    wide = matrix.astype(np.float32, copy=False)
    return np.asarray(wide @ wide.T)


def _mixed(hashes: NDArray[np.uint32], more: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return ((hashes ^ (hashes >> 15)) + more) * _MIX


def _cosines(grams: NDArray[np.uint32], owners: NDArray[np.intp], count: int) -> Matrix:
    matrix = np.zeros((count, 1 << _BITS), np.int8)
    # With a sign from the hash, collisions cancel out.
    matrix[owners, grams >> (32 - _BITS)] = ((grams >> (30 - _BITS)) & 2).astype(np.int8) - 1
    products = _products(matrix)
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return np.asarray(products / lengths / lengths[:, None], np.float32)
