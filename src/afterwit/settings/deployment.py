from typing import Annotated, Literal

from pydantic import Field, SecretStr

from afterwit.settings.section import Section, variable


class DeploymentSettings(Section):
    """Settings of a deployment."""

    hf_token: SecretStr | None = Field(default=None, validation_alias=variable("HF_TOKEN"))
    """For `STORAGE_BACKEND=HF_DATASET`: a Hugging Face token that may write to both repos."""
    hf_memory_dataset_repo: str | None = Field(
        default=None, validation_alias=variable("HF_MEMORY_DATASET_REPO")
    )
    """The private dataset, as `owner/name`, that holds the store."""
    hf_rules_dataset_repo: str | None = Field(
        default=None, validation_alias=variable("HF_RULES_DATASET_REPO")
    )
    """The private dataset that holds a readable copy of the lessons."""
    hf_push_seconds: Annotated[float, Field(ge=1, le=86_400)] = 300
    """Seconds between pushes to those datasets. Nothing is pushed while nothing changes."""
    log_format: Literal["json", "text"] | None = None
    """The logs of `serve` and `worker`. Unset: text on a terminal, and JSON lines elsewhere."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important messages that are logged."""
