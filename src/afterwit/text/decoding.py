"""Turns the bytes of a user's text file into text, whatever it was saved as."""

import codecs
import re
import unicodedata
from pathlib import Path

from afterwit.errors import InputError

MEGABYTE = 1024 * 1024

# UTF-32 first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 200_000
_WESTERN_MARKS = "\xa0«»“”‘’„…–—¿¡€£°"
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content. One over `limit` bytes is refused without being read."""
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                # A pipe has no size, so the limit is checked again.
                data = file.read(limit + 1)
            if len(data) <= limit:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(f"{path.name} is over the limit of {limit / MEGABYTE:g} MB. Split it.")


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), path.name)


def decode(data: bytes, name: str = "The file") -> str:
    """The text, with no byte-order mark and with \\n for every line end."""
    try:
        text = data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: these bytes are not {error.encoding} text. Save it as UTF-8."
        ) from None
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise InputError(f"{name}, line {line}: a NUL byte, so not a text file. Save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes) -> str:
    """The name of the codec that `data` was most likely written with."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 50, 4 * min(even, odd), 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    sample = _non_ascii_sample(data)
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    # UTF-8 with a few bad bytes is damaged, and must not be read as another encoding.
    if broken <= (len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken) / 2:
        return "utf-8"
    if _reads_as_western(sample):
        return "cp1252"
    if _reads_as_chinese(sample):
        return "cp949" if _reads_as_korean(sample) else "gb18030"
    from charset_normalizer import from_bytes

    guess = from_bytes(sample).best()
    return guess.encoding if guess else "utf-8"


def _non_ascii_sample(data: bytes) -> bytes:
    """Whole lines from the first byte that tells encodings apart."""
    first = re.search(rb"[\x80-\xff]", data)
    if first is None:
        return b""
    start = data.rfind(b"\n", 0, first.start()) + 1
    end = data.find(b"\n", first.start() + _SAMPLE_BYTES)
    return data[start:] if end < 0 else data[start:end]


# Statistical detectors guess wildly on short files, so the two common cases are tested first.
def _reads_as_western(sample: bytes) -> bool:
    try:
        text = sample.decode("cp1252")
    except UnicodeDecodeError:
        return False
    runs = list(_NON_ASCII_RUN.finditer(text))
    if any(len(run[0]) % 2 for run in runs) or not _reads_as_chinese(sample):
        return sum(len(run[0].strip(_WESTERN_MARKS)) <= 2 for run in runs) >= 0.9 * len(runs)
    # Two accented letters in a row, as in "Größe" or "ação", are a Chinese character too.
    return all(len(run[0]) == 2 and _is_in_a_word(run) for run in runs)


def _is_in_a_word(run: re.Match[str]) -> bool:
    around = run.string[max(run.start() - 1, 0) : run.end() + 1]
    letters = "".join(filter(str.isalpha, around))
    is_cased = letters[1:].islower() or (letters.isupper() and len(letters) == 4)
    return run[0].isalpha() and len(letters) > 2 and is_cased and min(run[0]) >= "À"


def _reads_as_korean(sample: bytes) -> bool:
    """Korean syllables lie on the first half of the common Chinese characters, and only there."""
    leads = b"".join(re.findall(rb"([\x81-\xfe]).", sample, re.DOTALL))
    return sum(lead >= 0xB0 for lead in leads) >= 15 and max(leads) <= 0xC8


def _reads_as_chinese(sample: bytes) -> bool:
    try:
        characters = "".join(_NON_ASCII_RUN.findall(sample.decode("gb18030")))
    except UnicodeDecodeError:
        return False
    common = sum(
        (character in "·—" or bool(character.encode("gb2312", "ignore")))
        and not unicodedata.name(character, "").startswith(("HIRAGANA", "KATAKANA"))
        for character in characters
    )
    return common >= 0.85 * len(characters)
