"""The one settings object, read once at the edge. Each section is documented where it stands."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError, model_validator

from afterwit.errors import InputError
from afterwit.settings.actions import ActionSettings
from afterwit.settings.assistant import AssistantSettings
from afterwit.settings.core import CoreSettings
from afterwit.settings.deployment import DeploymentSettings
from afterwit.settings.server import ServerSettings
from afterwit.settings.tutor import TutorSettings


class Settings(
    DeploymentSettings,
    ServerSettings,
    TutorSettings,
    AssistantSettings,
    ActionSettings,
    CoreSettings,
):
    """Keyword arguments outrank the environment, which outranks the defaults."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(str(part) for part in problem["loc"])
            unknown = problem["type"] == "extra_forbidden"
            cause = "there is no such setting" if unknown else problem["msg"]
            raise InputError(f"Setting '{name}' is not usable: {cause}.") from None

    @model_validator(mode="after")
    def _store_from_backend(self) -> Self:
        """So that the commands and the server find the same store."""
        path = self.sqlite_db_path and str(self.sqlite_db_path)
        if self.store is None:
            self.__dict__["store"] = ":memory:" if self.storage_backend == "RAM" else path
        return self


def settings_from(given: Settings | Mapping[str, Any] | None, **overrides: Any) -> Settings:
    """The given settings, with every override that is not None."""
    chosen = {name: value for name, value in overrides.items() if value is not None}
    if isinstance(given, Settings):
        checked = Settings(**chosen)
        return given.model_copy(update={name: getattr(checked, name) for name in chosen})
    return Settings(**{**(given or {}), **chosen})


def library_settings(given: Settings | Mapping[str, Any] | None, **overrides: Any) -> Settings:
    """The same inside another program, whose PORT or STORAGE_BACKEND is not meant for us."""
    if not isinstance(given, Settings | Mapping | None):
        raise InputError("Give the settings as a dict, or as a Settings object.")
    if not isinstance(given, Settings):
        given = {
            name: field.get_default(call_default_factory=True)
            for section in (ServerSettings, DeploymentSettings, AssistantSettings)
            for name, field in section.model_fields.items()
        } | dict(given or {})
    return settings_from(given, **overrides)
