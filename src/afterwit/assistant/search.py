"""Web search, through ddgs or the operator's SearXNG."""

from importlib.util import find_spec
from math import ceil

import httpx2

from afterwit.assistant.reader import WebError
from afterwit.errors import MissingExtraError
from afterwit.settings import Settings
from afterwit.text.tokens import clip, one_line

# Asked for "google", ddgs would query every engine that it knows.
_BACKENDS = {"duckduckgo": "duckduckgo", "google": "startpage"}


def search(settings: Settings, query: str, most: int) -> list[str]:
    """The URLs of the best results."""
    if settings.searxng_url:
        found = _searxng(settings.searxng_url, query, settings.reader_seconds)
    else:
        found = _ddgs(settings, query, most)
    urls = [url for url in found if isinstance(url, str) and url]
    if not urls:
        raise WebError("The search found nothing.")
    return list(dict.fromkeys(urls))[:most]


def _ddgs(settings: Settings, query: str, most: int) -> list[object]:
    if find_spec("ddgs") is None:
        raise MissingExtraError("server", "Web search")
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    backend = _BACKENDS[settings.web_search_engine]
    try:
        engine = DDGS(timeout=ceil(settings.reader_seconds))
        return [hit.get("href") for hit in engine.text(query, max_results=most, backend=backend)]
    except DDGSException as error:
        # A rate limit, no network and an empty result all look alike here.
        raise WebError(f"{backend} gave no results ({clip(one_line(str(error)), 160)})") from None


def _searxng(base_url: str, query: str, seconds: float) -> list[object]:
    url = base_url.rstrip("/").removesuffix("/search") + "/search"
    try:
        response = httpx2.get(url, params={"q": query, "format": "json"}, timeout=seconds)
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise WebError("SearXNG did not answer. Check SEARXNG_URL.") from None
    if response.status_code == 403:
        raise WebError("SearXNG answered 403. Add 'json' to search.formats in its settings.")
    if not response.is_success:
        raise WebError(f"SearXNG answered {response.status_code}.")
    try:
        return [result.get("url") for result in response.json()["results"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise WebError("SearXNG's answer holds no results. Check SEARXNG_URL.") from None
