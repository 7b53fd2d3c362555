"""One OpenAI-compatible service, and what its failures mean."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from afterwit.errors import InputError, ModelError, ModelUnavailableError
from afterwit.models.providers import Provider
from afterwit.text.redaction import MASK, redact
from afterwit.text.tokens import clip, one_line

if TYPE_CHECKING:
    import openai

_client_lock = threading.Lock()


class RefusedError(ModelError):
    """The service rejected the request as it was written."""


@dataclass
class Endpoint:
    provider: Provider
    key: str | None = field(repr=False)
    timeout: float
    retries: int
    socket: str | None = None
    """A Unix socket to use in place of the URL's host."""
    _client: "openai.OpenAI | None" = None

    def __post_init__(self) -> None:
        if not self.provider.base_url.startswith(("http://", "https://")):
            url = redact(self.provider.base_url)
            raise InputError(f"The base URL '{url}' must begin with http:// or https://.")

    @property
    def host(self) -> str | None:
        return urlsplit(self.provider.base_url).hostname

    @property
    def client(self) -> "openai.OpenAI":
        with _client_lock:
            if self._client is None:
                import httpx2
                import openai

                # No proxy from the environment may stand between us and our own local model.
                own = self.provider.name == "local"
                transport = httpx2.HTTPTransport(uds=self.socket) if own else None
                self._client = openai.OpenAI(
                    base_url=self.provider.base_url,
                    # With None the SDK would send OPENAI_API_KEY to this other service.
                    api_key=self.key or "none",
                    timeout=self.timeout,
                    max_retries=self.retries,
                    http_client=openai.DefaultHttpxClient(transport=transport, trust_env=not own),
                )
            return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        with self.failures():
            answer = self.client.post(path, body=body, cast_to=object)
        return self.checked(answer)

    def events(self, path: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The objects of a streamed answer. The connection closes when iteration stops."""
        import openai

        with self.failures():
            stream = self.client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
            )
            with stream:
                for event in stream:
                    yield self.checked(event)

    def checked(self, answer: object) -> dict[str, Any]:
        """Several providers report an error inside an answer with status 200."""
        if not isinstance(answer, dict):
            raise ModelError(f"{self._label} did not answer with JSON. Check its base URL.")
        groq_error = (answer.get("x_groq") or {}).get("error")
        if (
            error := answer.get("error")
            or groq_error
            or (answer.get("object") == "error" and answer)
        ):
            code = error.get("code") if isinstance(error, dict) else None
            raise self._failure(code if isinstance(code, int) else 500, error)
        return answer

    @contextmanager
    def failures(self) -> Iterator[None]:
        import httpx2
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if wait.replace(".", "", 1).isdigit() else None
            raise self._failure(error.status_code, error.body, seconds) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise ModelUnavailableError(
                f"{self._label} did not answer within {self.timeout:g} s."
            ) from None
        except (openai.APIConnectionError, httpx2.TransportError):
            raise ModelUnavailableError(
                f"The connection to {self._label} failed. Check its address and that it is up."
            ) from None
        except openai.APIError as error:
            raise self._failure(500, error.body or error.message) from None
        except json.JSONDecodeError:
            raise ModelError(f"{self._label} sent broken JSON.") from None

    @property
    def _label(self) -> str:
        return f"{self.provider.name} ({self.host})"

    def _failure(self, status: int, body: object, retry_after: float | None = None) -> ModelError:
        if isinstance(body, list) and body:
            body = body[0]
        if isinstance(body, dict):
            body = body.get("error") or body
        said = str(body.get("message", body) if isinstance(body, dict) else body)
        if self.key and len(self.key) >= 8:
            said = said.replace(self.key, MASK)
        message = f"{self._label} answered {status}: {clip(one_line(redact(said)), 300)}"
        if status in {401, 403}:
            return ModelError(f"{message} Check the key.")
        if status == 404:
            return ModelError(f"{message} Check the model's name and the base URL.")
        if (status in {408, 409, 429} or status >= 500) and "insufficient_quota" not in str(body):
            return ModelUnavailableError(message, retry_after)
        return RefusedError(message) if status in {400, 422} else ModelError(message)
