"""The prompt library: a versioned base prompt for each kind, with a default."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, func

from afterwit import inputs
from afterwit.learning.guidance.changes import Changes, OvertakenError, Patch
from afterwit.learning.service import Service, owned
from afterwit.store.rows import matching, moment
from afterwit.store.tables.learning import prompts

DEFAULT_KIND = "default"
BUILT_IN_PROMPT = "You are a helpful assistant."
MAX_PROMPT_CHARACTERS = 100_000

PromptStatus = Literal["active", "proposed", "retired"]

_ACTIVE = prompts.select().where(
    prompts.c.space == bindparam("space"),
    prompts.c.status == "active",
    (prompts.c.kind == bindparam("kind")) | (prompts.c.kind == DEFAULT_KIND),
)


@dataclass(frozen=True)
class Prompt:
    """One version of a kind's base prompt."""

    id: str
    kind: str
    version: int
    status: PromptStatus
    text: str
    author: str
    reason: str
    created_at: datetime


class _Row(NamedTuple):
    space: str
    id: str
    created_at: float
    kind: str
    version: int
    status: PromptStatus
    text: str
    author: str
    reason: str
    sources: list[str]


class Prompts(Service):
    _changes: Changes
    _rows = owned(prompts, _Row, "prompt")

    def active(self, kind: str) -> Prompt | None:
        """The kind's own, else that of the kind `default`."""
        rows = self._rows.fetch(_ACTIVE, {"space": self._name, "kind": kind})
        return _prompt(max(rows, key=lambda row: row.kind == kind)) if rows else None

    def unlearned(self, kind: str) -> str:
        """The base prompt as it would be without any that a model wrote."""
        active = self.active(kind)
        if active is not None and active.author != "person":
            theirs = (one for name in (active.kind, DEFAULT_KIND) for one in self.newest(kind=name))
            active = next((one for one in theirs if one.author == "person"), None)
        return active.text if active else BUILT_IN_PROMPT

    def sources(self, prompt_id: str) -> list[str]:
        return self._rows.get(prompt_id).sources

    def get(self, prompt_id: str) -> Prompt:
        return _prompt(self._rows.get(prompt_id))

    def newest(self, *, kind: str | None = None, status: str | None = None) -> list[Prompt]:
        rows = self._rows.newest(*matching(prompts, kind=kind, status=status))
        return [_prompt(row) for row in rows]

    def add(
        self,
        text: str,
        kind: str,
        *,
        author: str = "person",
        reason: str = "",
        status: PromptStatus = "active",
        sources: Sequence[str] = (),
        evidence: dict[str, Any] | None = None,
    ) -> Prompt:
        """A new version. `sources` are the episodes that a model wrote it from."""
        text = inputs.text(text, "prompt", MAX_PROMPT_CHARACTERS)
        kind = inputs.name(kind, "kind")
        with self._db.write(self._name):
            if same := self._rows.newest(*matching(prompts, kind=kind, text=text, status=status)):
                return _prompt(same[0])
            reason = inputs.text(reason, "reason", empty=True)
            steps = self.insert(text, kind, status, author=author, reason=reason, sources=sources)
            prompt = self.get(steps[-1]["ids"][0])
            self._log(status, prompt, steps, author, evidence)
            return prompt

    def insert(
        self,
        text: str,
        kind: str,
        status: PromptStatus,
        *,
        author: str,
        reason: str,
        sources: Sequence[str] = (),
    ) -> list[Patch]:
        """As `add`, for a caller that has checked the text and logs the steps itself."""
        last = self._rows.select(func.max(prompts.c.version)).where(prompts.c.kind == kind)
        steps = self.retire_active(kind) if status == "active" else []
        prompt_id = self._rows.add(
            kind=kind,
            version=(self._db.scalar(last) or 0) + 1,
            status=status,
            text=text,
            author=author,
            reason=reason,
            sources=list(sources),
        )
        added = Patch(subject="prompt", ids=[prompt_id], before=None, after={"status": status})
        return [*steps, added]

    def set_status(self, prompt_id: str, status: str) -> Prompt:
        """A person approves or rejects a proposal, or goes back to an earlier version."""
        status = inputs.one_of(status, ("active", "retired"), "prompt's status")
        with self._db.write(self._name):
            row = self._rows.get(prompt_id)
            if row.status != status:
                steps = self.retire_active(row.kind) if status == "active" else []
                steps.append(self._move(row, status))
                self._log(status, _prompt(row), steps, "person")
            return self.get(prompt_id)

    def erase(self, prompt_ids: Sequence[str]) -> None:
        self._rows.delete(prompt_ids)

    def written_from(self, episode_ids: Sequence[str]) -> list[Prompt]:
        return list(map(_prompt, self._rows.many(self._rows.mentioning("sources", episode_ids))))

    def fall_back(self, kind: str) -> None:
        """Make the newest version that a person wrote the active one."""
        for row in self._rows.newest(*matching(prompts, kind=kind, author="person"), limit=1):
            self._move(row, "active")

    def reword_proposal(self, prompt_id: str, text: str) -> None:
        """It was never in use, so no earlier prompt changes."""
        self._rows.update(prompt_id, text=inputs.text(text, "prompt", MAX_PROMPT_CHARACTERS))

    def file_behind(self, known: Sequence[Prompt]) -> None:
        """After an import: new versions of a kind that had some follow those, inactive."""
        last = {
            prompt.kind: prompt.version for prompt in sorted(known, key=lambda one: one.version)
        }
        active = {one.kind for one in known if one.status == "active"}
        ids = {one.id for one in known}
        for row in self._rows.newest():
            if row.id not in ids and row.kind in last:
                status = "retired" if row.status == "active" and row.kind in active else row.status
                self._rows.update(row.id, version=last[row.kind] + row.version, status=status)

    def revert(self, step: Patch, *, strict: bool) -> None:
        for row in self._rows.many(step["ids"]):
            status = (step["before"] or {}).get("status", "retired")
            replaced = status == "active" and self.retire_active(row.kind)
            if strict and (replaced or row.status != step["after"]["status"]):
                raise OvertakenError(row.id)
            self._move(row, status)

    def retire_active(self, kind: str) -> list[Patch]:
        active = self._rows.newest(*matching(prompts, kind=kind, status="active"))
        return [self._move(row, "retired") for row in active]

    def _move(self, row: _Row, status: str) -> Patch:
        self._rows.update(row.id, status=status)
        before, after = {"status": row.status}, {"status": status}
        return Patch(subject="prompt", ids=[row.id], before=before, after=after)

    def _log(
        self,
        status: str,
        prompt: Prompt,
        steps: list[Patch],
        author: str,
        evidence: dict[str, Any] | None = None,
    ) -> None:
        verb = {"active": "adopt", "proposed": "propose", "retired": "reject"}[status]
        summary = f"Version {prompt.version} of the prompt for '{prompt.kind}'"
        self._changes.log(
            f"{verb} prompt", summary, steps, author=author, reason=prompt.reason, evidence=evidence
        )


def _prompt(row: _Row) -> Prompt:
    return Prompt(
        row.id,
        row.kind,
        row.version,
        row.status,
        row.text,
        row.author,
        row.reason,
        moment(row.created_at),
    )
