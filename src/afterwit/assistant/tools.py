"""Runs the tool that was picked, and says plainly where it brought nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from afterwit.assistant import routing
from afterwit.assistant.links import links_in
from afterwit.assistant.notices import Code
from afterwit.assistant.reader import Page, Reader, WebError
from afterwit.assistant.routing import Decision
from afterwit.assistant.search import search
from afterwit.assistant.turns import KIND, Stage, said_of
from afterwit.errors import MissingExtraError
from afterwit.learning.interface.records import EpisodeFilter, EpisodeRow
from afterwit.learning.interface.services import EpisodeStore, Searching, Service
from afterwit.settings import Settings
from afterwit.text.language.lookups import remembered_subject
from afterwit.text.tokens import clip

MAX_LINKS = 8
"""So many of a message's addresses are read."""
# Some pages always refuse, so a few more are fetched than are needed.
_SPARE_PAGES = 2
_SIMILAR_MEMORIES = 4
_RECENT_MEMORIES = 4
_CANDIDATES = 30
_NAMED_LINKS = 10


@dataclass(frozen=True)
class Findings:
    pages: list[Page] = field(default_factory=list)
    memories: list[EpisodeRow] = field(default_factory=list)
    notices: list[tuple[Code, str]] = field(default_factory=list)


class Tools(Service):
    _episode_store: EpisodeStore
    _searching: Searching

    def run(
        self,
        decision: Decision,
        message: str,
        in_prompt: Collection[str],
        enter: Callable[[Stage], None],
    ) -> Findings:
        """`in_prompt` are the episodes that the model sees anyway. `enter` is told each stage."""
        links, found = links_in(message), Findings()
        if decision.tool == routing.MEMORY:
            enter("remembering")
            found = self._remember(decision.query, message, in_prompt)
        elif decision.tool != routing.QUICK:
            if not self._settings.web_search_enabled:
                return Findings(notices=[("web_off", "")])
            found = _research(self._settings, decision, links, enter)
        tried = {*decision.urls[:MAX_LINKS], *(page.url for page in found.pages)}
        if left := [clip(url, 200) for url in links if url not in tried]:
            named = left[:_NAMED_LINKS] + ["…"] * (len(left) > _NAMED_LINKS)
            return replace(found, notices=[*found.notices, ("links_unread", "\n".join(named))])
        return found

    def _remember(self, query: str, message: str, in_prompt: Collection[str]) -> Findings:
        """A question with no subject, such as "what did we talk about?", gets the latest turns."""
        subject, store, depth = remembered_subject(query), self._episode_store, _CANDIDATES
        ids = self._searching.find_episodes(subject, EpisodeFilter(KIND), depth) if subject else []
        rows = _telling(store.many(ids))
        chosen = [row for row in rows if row.id not in in_prompt][:_SIMILAR_MEMORIES]
        if not subject or not remembered_subject(message):
            rows += (recent := _telling(store.newest(kind=KIND, answered=True, limit=depth)))
            known = {*in_prompt, *(row.id for row in chosen)}
            chosen += [row for row in recent if row.id not in known][:_RECENT_MEMORIES]
        return Findings(memories=chosen, notices=[] if rows else [("no_memories", "")])


def _research(
    settings: Settings,
    decision: Decision,
    links: dict[str, str | None],
    enter: Callable[[Stage], None],
) -> Findings:
    try:
        if not (urls := decision.urls[:MAX_LINKS]):
            enter("searching")
            urls = search(settings, decision.query, settings.search_pages + _SPARE_PAGES)
        enter("reading")
        wanted = len(urls) if decision.urls else settings.search_pages
        pages, problems = Reader(settings).read(urls, wanted, links)
    except (WebError, MissingExtraError) as error:
        return Findings(
            notices=[("no_page_read" if decision.urls else "search_failed", str(error))]
        )
    if not pages:
        return Findings(notices=[("no_page_read", "\n".join(problems))])
    unread = problems if decision.urls else []
    return Findings(pages, notices=[("page_unread", problem) for problem in unread])


def _telling(rows: Sequence[EpisodeRow]) -> list[EpisodeRow]:
    """Having asked before whether something was said is no sign that it was."""
    return [
        row
        for row in rows
        if row.scope is None
        if said_of(row).says_anything
        or not (isinstance(row.trace, dict) and row.trace.get("tool") == routing.MEMORY)
    ]
