"""Erases episodes, a scope or a whole space, with all that was derived from them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from afterwit.learning import inputs
from afterwit.store import archive

if TYPE_CHECKING:
    from afterwit.learning.space import Space

# Each example that is learned again reads all episodes of its kind.
_RELEARNED = 200


def forget_episode(space: "Space", episode_id: str) -> None:
    # Retention may have removed the episode itself and kept what it taught.
    ids = [inputs.name(episode_id, "episode's id")]
    if not space.examples.derived_from(ids) and not space.provenance.written_from(ids):
        space.episodes.rows.get(episode_id)
    forget_episodes(space, ids)


def forget_episodes(space: "Space", ids: Sequence[str], *, keep_lessons: bool = False) -> None:
    with space.db.write(space.name):
        rows = space.episodes.rows.many(ids)
        if not keep_lessons:
            space.lessons.delete(space.provenance.written_from(ids))
        space.facts.delete(space.facts.derived_from(ids))
        space.prompts.erase_written_from(ids)
        space.episodes.erase(rows)
        space.examples.erase_derived(ids, relearn=len(ids) <= _RELEARNED)
        space.episodes.erase_quotes_of(ids)
        space.trials.erase_episodes(ids)
        for scope, conversation in {
            (row.scope, row.conversation) for row in rows if row.conversation
        }:
            space.trials.grade("", scope, conversation)
        space.index.remove_derived(episodes=ids)
        archive.erase_derived(space.db, space.name, "episode_id", ids)


def forget_scope(space: "Space", scope: str) -> None:
    scope = inputs.name(scope, "scope")
    with space.db.write(space.name):
        space.lessons.delete([lesson.id for lesson in space.lessons.find(scope=scope)])
        forget_episodes(space, space.episodes.ids(scope=scope))
        space.index.remove_derived(scope=scope)
        archive.erase_derived(space.db, space.name, "scope", [scope])


def forget_space(space: "Space") -> None:
    archive.erase_space(space.db, space.name)
    space.runtime.searcher.release(space.name)
    space.reuse.start_over()
