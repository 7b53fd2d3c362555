"""The inbox's settings. Hooks cannot wait for pydantic, so the standard library reads them."""

import os
from dataclasses import dataclass, fields

from afterwit.errors import InputError

_AT_LEAST_ONE = {"max_new_entries_per_run", "lock_stale_ms", "learnings_keep"}


@dataclass(frozen=True)
class Options:
    """Each field is read from the variable of its name in capitals, or that with AFTERWIT_."""

    max_memory_files: int = 3
    max_log_lines: int = 200
    context_radius: int = 20
    max_new_entries_per_run: int = 20
    dedup_cooldown_ms: int = 86_400_000
    lock_wait_ms: int = 8000
    lock_stale_ms: int = 30_000
    learnings_max_entries: int = 120
    learnings_max_bytes: int = 256 * 1024
    learnings_keep: int = 80
    max_rules_characters: int = 4000

    @classmethod
    def from_environment(cls) -> "Options":
        values = {}
        for field in fields(cls):
            least = int(field.name in _AT_LEAST_ONE)
            for name in (field.name.upper(), f"AFTERWIT_{field.name.upper()}"):
                if text := os.environ.get(name, "").strip():
                    if not text.isdecimal() or len(text) > 15 or int(text) < least:
                        raise InputError(
                            f"{name} must be a whole number, {least} or more, not {text[:40]!r}."
                        )
                    values[field.name] = int(text)
        return cls(**values)
