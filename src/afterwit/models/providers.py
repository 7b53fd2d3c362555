"""The provider table: where each OpenAI-compatible service is, and what it accepts."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_config_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from afterwit.errors import InputError
from afterwit.text.decoding import MEGABYTE, read_text

Structured = Literal["schema", "object", "none"]


class Provider(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: str
    base_url: str
    sdk_adds: str = ""
    """What the maker's own SDK puts behind `<NAME>_BASE_URL`."""
    context_tokens: int | None = Field(default=None, ge=1024)
    """Where an account or an installation that nobody has tuned takes less than is assumed."""
    keys: tuple[str, ...] = ()
    """The environment variables that may hold its key."""
    key_required: bool = True
    automatic: bool = True
    """Whether a key alone makes this the provider of a command with no model named."""
    aliases: tuple[str, ...] = ()
    default: str | None = None
    small: str | None = None
    models: dict[str, str] = {}
    """More models to offer in the web app: display name to id."""
    length_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    structured: Structured = "object"
    stream_usage: bool = True
    embedding_batch: int = Field(default=64, ge=1)

    def key(self) -> str | None:
        return next((key for name in self.keys if (key := os.environ.get(name, "").strip())), None)

    def required_key(self) -> str | None:
        if (key := self.key()) is None and self.keys and self.key_required:
            raise InputError(f"The provider '{self.name}' needs a key: set {self.keys[0]}.")
        return key


def load_providers(user_file: Path | None) -> dict[str, Provider]:
    """The shipped table, with the user's file laid over it field by field."""
    table: dict[str, dict[str, Any]] = json.loads(
        files("afterwit.models").joinpath("models.json").read_text(encoding="utf-8")
    )
    for name, entry in table.items():
        if moved := os.environ.get(f"{name.upper()}_BASE_URL"):
            entry["base_url"] = _completed(moved, entry.get("sdk_adds", ""))
    path = user_file or user_config_path("afterwit") / "models.json"
    known_as = {alias: name for name, entry in table.items() for alias in entry.get("aliases", ())}
    for name, entry in (_read_user_table(path) if user_file or path.exists() else {}).items():
        table.setdefault(known_as.get(name.lower(), name.lower()), {}).update(entry)
    providers = {}
    for name, entry in table.items():
        try:
            providers[name] = Provider(**{**entry, "name": name})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{path}: '{name}.{problem['loc'][0]}': {problem['msg']}.") from None
    return providers


def _completed(url: str, ending: str) -> str:
    base, mark, query = url.partition("?")
    base = base.rstrip("/")
    return url if not ending or base.endswith("/v1") else f"{base}{ending}{mark}{query}"


def _read_user_table(path: Path) -> dict[str, dict[str, Any]]:
    try:
        table = json.loads(read_text(path, MEGABYTE))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    if not isinstance(table, dict) or not all(isinstance(entry, dict) for entry in table.values()):
        raise InputError(f"{path} must hold one object for each provider, by name.")
    return table
