"""Which model answers, which picks the tool, and which rates the turn."""

from importlib.util import find_spec

from afterwit.errors import InputError
from afterwit.learning.interface.services import Service
from afterwit.models.chat import ChatModel
from afterwit.models.local import default_path


class ModelRoles(Service):
    def offered(self) -> list[str]:
        """The default first. Users pick among these only: a free name could load any file."""
        if self._models.chat is None:
            return []
        if self._settings.demo_mode:
            return [self._models.chat.traits.name]
        hosted = [] if self._settings.base_url else self._models.catalogue.available()
        local = ["local"] if find_spec("xllamacpp") else []
        return list(dict.fromkeys([self._models.chat.traits.name, *hosted, *local]))

    def answerer(self, name: str | None) -> ChatModel:
        if self._models.chat is None:
            raise InputError("The assistant needs a chat model. Name one, such as 'local'.")
        if name in {None, self._models.chat.traits.name}:
            return self._models.chat
        if name not in self.offered() or (model := self._models.catalogue.chat(name)) is None:
            raise InputError(f"That model is not offered. Choose from {', '.join(self.offered())}.")
        return model

    def must_be_fetched(self, model: ChatModel) -> bool:
        return model.traits.name == "local" and not default_path(self._settings).exists()

    def tool_picker(self, answering: str) -> ChatModel | None:
        provider, name = self._settings.tool_decision_provider, self._settings.tool_decision_model
        if name is None:
            return self._named(self._models.catalogue.small_sibling(provider or answering))
        if name == "none":
            return None
        if provider is None and name != "local" and "/" not in name and "/" in answering:
            provider = answering.partition("/")[0]
        return self._named(f"{provider}/{name.removeprefix(f'{provider}/')}" if provider else name)

    def rater(self, answering: str) -> ChatModel | None:
        name = self._settings.metrics_model or self._models.catalogue.small_sibling(answering)
        return self._named(name)

    def _named(self, name: str) -> ChatModel | None:
        is_default = self._models.chat is not None and name == self._models.chat.traits.name
        return self._models.chat if is_default else self._models.catalogue.chat(name)
