import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from afterwit.errors import InputError

MIN_CHARACTERS, MAX_CHARACTERS = 8, 256

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a crowd at the sign-in page must queue.
_turns = threading.Semaphore(2)


def hashed(password: str) -> str:
    if not MIN_CHARACTERS <= len(password) <= MAX_CHARACTERS:
        raise InputError(f"A password needs {MIN_CHARACTERS} to {MAX_CHARACTERS} characters.")
    with _turns:
        return _hasher.hash(_encoded(password))


def matches(stored: str | None, password: str) -> bool:
    """Takes as long without a stored hash, so that the time does not tell which names exist."""
    with _turns:
        try:
            return _hasher.verify(stored or _decoy(), _encoded(password)) and stored is not None
        except (VerificationError, InvalidHashError):
            return False


def _encoded(password: str) -> bytes:
    return password.encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return _hasher.hash("")
