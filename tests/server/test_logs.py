import json
import logging

import pytest

from afterwit import Settings
from afterwit.server.logs import logging_to_stderr

log = logging.getLogger("afterwit")


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_no_secret_reaches_the_log(log_format, monkeypatch, capsys):
    monkeypatch.setenv("SOME_API_KEY", "shapeless-one")
    with logging_to_stderr(Settings(api_key="shapeless-two", log_format=log_format)):
        log.info("Sent shapeless-one to postgresql://me:%s@db/x and /p?code=%s", "hunter2", "c0de")
        log.error("Failed.", exc_info=ValueError("shapeless-two"))
    written = capsys.readouterr().err
    assert "ValueError: [REDACTED]" in written
    assert not any(secret in written for secret in ("shapeless", "hunter2", "c0de"))


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_a_message_cannot_forge_a_line_or_steer_the_terminal(log_format, capsys):
    with logging_to_stderr(Settings(log_format=log_format)):
        log.warning("One\nerror two \x1b[2J")
    [line] = capsys.readouterr().err.splitlines()
    assert "\x1b" not in line


def test_off_a_terminal_events_are_json_and_other_libraries_stay_quiet(capsys):
    with logging_to_stderr(Settings(log_level="debug")):
        log.debug("Ours.")
        logging.getLogger("some.client").debug("A user's whole request.")
    log.error("After the end.")
    event = json.loads(capsys.readouterr().err)
    assert event.pop("time").endswith("+00:00")
    assert event == {"level": "debug", "logger": "afterwit", "message": "Ours."}
