"""The lessons that Claude Code is told, and the rule that a correction becomes at once."""

from typing import TYPE_CHECKING

from afterwit.inbox.entries import Entry
from afterwit.inbox.memory import Memory
from afterwit.inbox.rules import Rules
from afterwit.inbox.wording import own_wording
from afterwit.inbox.workspace import Workspace
from afterwit.learning.guidance import Allowance
from afterwit.learning.lessons import ACTIVE, COLLECTION
from afterwit.learning.selection import pinned_lessons
from afterwit.learning.tags import tagged
from afterwit.store.ids import digest
from afterwit.store.index.search import Where
from afterwit.text.tokens import one_line

if TYPE_CHECKING:
    from afterwit.learning.space import Space

KIND = "coding"
# Claude Code puts a longer text into a file, and shows only its start.
_MOST_CHARACTERS = 9500
_LEAST_SIMILARITY = 0.15
# Worded as a fact, since Claude takes orders from a hook for an injection.
_HEADING = "The user keeps these rules, learned from earlier errors and corrections:"


def briefing(space: "Space", workspace: Workspace, prompt: str, told: set[str]) -> str:
    """The rules that this session was not `told` yet, and the lessons that bear on the prompt."""
    settings, scope, state = space.settings, workspace.scope, space.index.state()
    query = space.embedding.query(prompt)
    pinned = pinned_lessons(space, query, KIND, scope, state)
    pinned.sort(key=lambda row: (row.confidence, row.id), reverse=True)
    where = Where((None, KIND), (None, scope), ACTIVE)
    hits = (
        space.index.search(COLLECTION, query, where, settings.max_lessons, state) if prompt else []
    )
    close = [hit.item for hit in hits if hit.similarity >= _LEAST_SIMILARITY]
    applying = {row.id for row in pinned}
    relevant = [
        row
        for row in space.lessons.rows.many(close)
        if row.status != "pinned" or row.id in applying
    ]
    news = [row for row in pinned if digest(row.text) not in told]
    texts = dict.fromkeys(one_line(row.text) for row in [*news[:1], *relevant, *news])
    lines = Allowance(settings.prompt_budget).take(texts, str, len(texts))
    while sum(len(line) + 3 for line in lines) > _MOST_CHARACTERS:
        lines.pop()
    # What found no room is not tried again with every prompt; it comes when it is relevant.
    told.update(digest(row.text) for row in news)
    return tagged("\n- ".join([_HEADING, *lines])) if lines else ""


def hold(space: "Space", workspace: Workspace, correction: Entry) -> None:
    """Make its rule now. A bare "that's wrong" waits for the night, when a model may word it."""
    if own_wording(correction).basis == "correction":
        Rules(space, workspace).add(correction)
        Memory(space, workspace).update(register=True)
