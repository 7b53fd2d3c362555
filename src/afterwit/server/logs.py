"""Logs for a long-running process: one line an event, on stderr, and never a secret."""

import json
import logging
import os
import re
import sys
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from pydantic import SecretStr

from afterwit.settings import Settings
from afterwit.text.redaction import MASK, redact
from afterwit.text.tokens import one_line

_OUR_LOGGERS = ("afterwit", "uvicorn")
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 8
_QUERY = re.compile(r"(?<=[\w/])\?[^\s\"']+")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class _Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json" or not (
            settings.log_format or sys.stderr.isatty()
        )
        # A key of a shape that redaction does not know is still known by its value.
        secrets = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
        secrets |= {one.get_secret_value() for _, one in settings if isinstance(one, SecretStr)}
        long_enough = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC)
        event = {
            "time": at.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name.removesuffix(".error"),  # uvicorn says everything there
            "message": self._cleaned(record.getMessage()).strip(),
        }
        if record.exc_info:
            event["error"] = self._cleaned(self.formatException(record.exc_info))
        if self._as_json:
            return json.dumps(event)
        line = f"{at.astimezone():%H:%M:%S} {event['level']:7} {one_line(event['message'])}"
        return _CONTROL.sub("\ufffd", f"{line}\n{event.get('error', '')}".rstrip())

    def _cleaned(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        # A URL's query may hold a token, or what a user searched for.
        return redact(_QUERY.sub("", text))


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """A stream that outlasts the stop is cancelled. uvicorn says so once, and then as a crash."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


@contextmanager
def logging_to_stderr(settings: Settings) -> Iterator[None]:
    """Other libraries stay at warnings, since their details would quote users' requests."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    handler.addFilter(_is_no_cancellation)
    levels = {logger: logger.level for logger in map(logging.getLogger, _OUR_LOGGERS)}
    for logger in levels:
        logger.setLevel(settings.log_level.upper())
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
        for logger, level in levels.items():
            logger.setLevel(level)
