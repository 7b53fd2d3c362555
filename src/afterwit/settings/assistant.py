from ipaddress import ip_network
from typing import Annotated, Literal

from pydantic import Field, field_validator

from afterwit.settings.section import Section, variable


class AssistantSettings(Section):
    """Settings of the research assistant."""

    default_system_prompt: str = Field(
        "You are a helpful assistant. Be accurate and clear.",
        validation_alias=variable("DEFAULT_SYSTEM_PROMPT"),
    )
    """The assistant's system prompt, in a space that has not set its own."""
    max_history_turns: int = Field(7, ge=0, validation_alias=variable("MAX_HISTORY_TURNS"))
    """Earlier turns of a conversation that go into the prompt."""
    tool_decision_provider: str | None = Field(
        None, validation_alias=variable("TOOL_DECISION_PROVIDER")
    )
    """The provider of the model that picks each turn's tool. Unset: the one that answers."""
    tool_decision_model: str | None = Field(None, validation_alias=variable("TOOL_DECISION_MODEL"))
    """That model, or `none` to pick by rule. Unset: the provider's small model."""
    metrics_model: str | None = Field(None, validation_alias=variable("METRICS_MODEL"))
    """The `provider/name` that rates each turn, or `none`. Unset: the provider's small model."""

    web_search_enabled: bool = Field(True, validation_alias=variable("WEB_SEARCH_ENABLED"))
    """Whether the assistant may search the web and read pages."""
    web_search_engine: Literal["duckduckgo", "google"] = Field(
        "duckduckgo", validation_alias=variable("WEB_SEARCH_ENGINE")
    )
    """`google` gets Google's results through Startpage."""
    searxng_url: str | None = Field(
        None, pattern="^https?://.", repr=False, validation_alias=variable("SEARXNG_URL")
    )
    """A SearXNG instance with the JSON format enabled, to use in place of that engine."""
    search_pages: Annotated[int, Field(ge=1, le=10)] = 3
    """Pages that one answer draws on."""
    reader_allowed_networks: str = Field("", validation_alias=variable("READER_ALLOWED_NETWORKS"))
    """Private networks that the page reader may reach, such as `10.2.0.0/16, 127.0.0.1`."""
    reader_seconds: Annotated[float, Field(gt=0)] = 10
    """The time for one search, and for one page with its redirects."""
    reader_megabytes: Annotated[float, Field(gt=0)] = 3
    """The largest page that is read, after decompression."""

    @field_validator("reader_allowed_networks")
    @classmethod
    def _check_networks(cls, listed: str) -> str:
        for network in listed.replace(",", " ").split():
            ip_network(network, strict=False)
        return listed
