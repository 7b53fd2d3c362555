import time
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from afterwit.accounts.allowance import DAY, tokens_used
from afterwit.actions.metrics import ActionMetrics, Metrics
from afterwit.learning.interface.records import (
    Change,
    Mistake,
    Progress,
    Spending,
)
from afterwit.learning.interface.views import Imported, ToolUse
from afterwit.server.access import CurrentSpace, EditableSpace
from afterwit.server.routes.common import Kind, Limit, Listing, Offset
from afterwit.store.jobs import Job

router = APIRouter(prefix="/api", tags=["progress"])


class Overview(BaseModel):
    kinds: list[Progress]
    more: bool
    kind_names: list[str]
    graded: int
    tools: list[ToolUse]
    imported: list[Imported]
    imported_tools: list[ToolUse]
    lessons: dict[str, int]
    episodes: int
    actions: list[ActionMetrics]
    spending: list[Spending]
    tokens_today: int
    jobs: list[Job]
    mistakes: dict[str, list[Mistake]]
    chosen_grades: int


@router.get("/progress")
def read_progress(
    space: CurrentSpace,
    days: Annotated[int, Query(ge=1, le=3650, description="Of spending and tools.")] = 30,
    kind: Kind = None,
    limit: Annotated[int, Query(ge=1, le=10_000, description="Of kinds.")] = 20,
) -> Overview:
    """Scores over time and recurring mistakes for the kinds used last, each tool's calls, action
    metrics, tokens spent, and unfinished jobs. What imports showed stands apart. `chosen_grades`
    are those of the grading queue that count for none of it."""
    kinds, since = space.overview.progress(kind, latest=limit + 1), time.time() - days * DAY
    graded, chosen = space.episode_lists.count_grades()
    return Overview(
        kinds=kinds[:limit],
        more=len(kinds) > limit,
        kind_names=space.episode_store.kind_names(),
        mistakes={one.kind: space.mistakes.recurring(one.kind) for one in kinds[:limit]},
        graded=graded,
        chosen_grades=chosen,
        tools=space.tool_uses.over_time(kind, imported=False, since=since),
        imported=space.episode_lists.imported(kind),
        imported_tools=space.tool_uses.over_time(kind, imported=True),
        lessons=space.lessons.counts(),
        episodes=space.episode_store.count(),
        actions=space.wired(Metrics).all(),
        spending=space.usage.totals(since),
        tokens_today=tokens_used(space),
        jobs=[job for job in space.jobs.list() if job.cause or not job.scheduled],
    )


@router.post("/jobs/{job_id}/retry", status_code=204)
def retry_job(space: EditableSpace, job_id: str) -> None:
    space.jobs.retry(job_id)


@router.get("/changes")
def list_changes(
    space: CurrentSpace,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Listing[Change]:
    """The improvement log, the newest first. An entry with `items` can be undone."""
    changes = space.overview.changes(limit=limit + 1, offset=offset)
    return Listing[Change](items=changes[:limit], more=len(changes) > limit)


@router.post("/changes/{change_id}/undo")
def undo_change(space: EditableSpace, change_id: str) -> Change:
    return space.undoing.undo(change_id)


@router.post("/changes/{change_id}/undo-since")
def undo_since(space: EditableSpace, change_id: str) -> list[Change]:
    """This change and every later one, all or none. Returns those that were undone."""
    return space.undoing.undo_since(space.changes.get(change_id).at - timedelta(microseconds=1))
