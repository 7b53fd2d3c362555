from pydantic import AliasChoices
from pydantic_settings import BaseSettings, SettingsConfigDict


class Section(BaseSettings):
    """A group of settings. A field `name` is read from AFTERWIT_NAME unless it has an alias."""

    model_config = SettingsConfigDict(
        env_prefix="AFTERWIT_",
        env_ignore_empty=True,
        frozen=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )


def variable(*names: str) -> AliasChoices:
    """The environment variables of a setting that has no AFTERWIT_ prefix."""
    return AliasChoices(*names)
