from pydantic import AliasChoices
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings import PydanticBaseSettingsSource as Source


class Section(BaseSettings):
    """A group of settings. A field `name` is read from AFTERWIT_NAME unless it has an alias."""

    model_config = SettingsConfigDict(
        env_prefix="AFTERWIT_",
        env_ignore_empty=True,
        frozen=True,
        validate_by_name=True,
        hide_input_in_errors=True,
        defer_build=True,  # only the class that joins the sections is ever validated
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: Source,
        env_settings: Source,
        dotenv_settings: Source,
        file_secret_settings: Source,
    ) -> tuple[Source, ...]:
        """Each source goes through every field, even with no file to read."""
        return init_settings, env_settings


def variable(*names: str) -> AliasChoices:
    """The environment variables of a setting that has no AFTERWIT_ prefix."""
    return AliasChoices(*names)
