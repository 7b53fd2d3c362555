"""The tables of the learning core. Each has one owner in `learning/`, which alone queries it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from afterwit.store.tables.base import Json, metadata, partial_index, space_table


def _index_where_set(name: str, column: str, *others: str) -> Index:
    """Most rows leave the column empty, and should not pay for its index."""
    return partial_index(name, "space", column, *others, where=text(f"{column} IS NOT NULL"))


SAVED_A_CALL = text("reused AND agreed")
AWAITS_A_GRADE = text(
    "(output IS NOT NULL OR trace IS NOT NULL) AND (score IS NULL OR score_source = 'self')"
)
"""A query must say it in these words to use the index of such episodes."""
_LISTED = "scope", "conversation", "score", "score_source"

episodes = space_table(
    "episodes",
    Column("kind", Text, nullable=False),
    Column("scope", Text),
    Column("conversation", Text),
    Column("external_id", Text),
    Column("score", Double),
    Column("score_source", Text),
    Column("control", Boolean, nullable=False),
    Column("untrusted", Boolean, nullable=False),
    Column("nearest", Double, nullable=False),
    Column("guess", Text),
    Column("guess_confidence", Double),
    Column("guess_right", Boolean),
    Column("reused", Boolean, nullable=False),
    Column("uncurated", Boolean),
    Column("exported_at", Double),
    Column("task", Text, nullable=False),
    Column("output", Text),
    Column("correction", Text),
    Column("feedback", Json, nullable=False),
    Column("recalled", Json, nullable=False),
    Column("request", Json, nullable=False),
    Column("guidance", Json),
    Column("trace", Json),
    Column("details", Json, nullable=False),
    Column("embedder", Text),
    Column("vector", LargeBinary),
    Column("predictor", Text),
    # Whether the output was the guess.
    Column("agreed", Boolean),
    # Set once `quote_lists` holds what it recalled.
    Column("quotes_listed", Boolean),
    # Too short to give a task away.
    Column("task_checksum", Integer),
    partial_index(
        "ix_episodes_unlisted", "space", "quotes_listed", "id", where=text("quotes_listed IS NULL")
    ),
    Index("ix_episodes_kind", "space", "kind", "id"),
    # Finds the episodes of one task, with none of its text in an index or its statistics.
    Index("ix_episodes_task", text("length(task)"), "task_checksum", "space", "kind"),
    partial_index("ix_episodes_saved", "space", "kind", "guess_right", where=SAVED_A_CALL),
    _index_where_set("ix_episodes_conversation", "conversation", "id"),
    _index_where_set("ix_episodes_external_id", "external_id"),
    _index_where_set("ix_episodes_uncurated", "uncurated", "id"),
    # It holds all that a list is filtered by, so that no whole row is read.
    Index(
        "ix_episodes_listed",
        "space",
        "created_at",
        "id",
        "kind",
        *_LISTED,
    ),
    partial_index(
        "ix_episodes_ungraded",
        "space",
        "kind",
        "created_at",
        "id",
        *_LISTED,
        where=AWAITS_A_GRADE,
    ),
)

examples = space_table(
    "examples",
    Column("kind", Text, nullable=False),
    Column("scope", Text),
    Column("input_key", Text, nullable=False),
    Column("quality", Double, nullable=False),
    Column("source", Text, nullable=False),
    Column("corrected", Boolean, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("episode_id", Text),
    Column("input", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("given_steps", Text),
    # With no scope: the conversation that it came from, and whether no other may see it.
    Column("origin", Text),
    Column("private", Boolean),
    Column("set_aside", Boolean),
    # Set while newer corrections overrule it.
    Column("first_output", Text),
    # The key of the answer that older examples gave for its task, and how sure that guess was.
    Column("checked", Text),
    Column("sureness", Double),
    Column("doubts", Json),
    # The parts of its system prompt and tools that it rests on. Empty where that is not known yet.
    Column("grounds", Json),
    _index_where_set("ix_examples_checked", "checked", "created_at"),
    Index("ix_examples_input_key", "space", "input_key", unique=True),
)

# Examples that feedback has replaced or refuted. They return if it is taken back.
replaced_examples = space_table(
    "replaced_examples",
    Column("scope", Text),
    Column("episode_id", Text),
    Column("input_key", Text, nullable=False),
    Column("example", Json, nullable=False),
    Index("ix_replaced_examples_input_key", "space", "input_key"),
)

fits = space_table(
    "fits",
    Column("kind", Text, nullable=False),
    Column("scope", Text),
    # Tells this row from one of the same id that was erased.
    Column("ticket", Text, nullable=False),
    # Empty until the first fit ends.
    Column("version", Text),
    Column("size", Integer, nullable=False),
    Column("slots", Json),
)

patterns = space_table(
    "patterns",
    Column("kind", Text, nullable=False),
    Column("scope", Text),
    Column("description", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("representatives", Json, nullable=False),
)

lessons = space_table(
    "lessons",
    Column("kind", Text),
    Column("scope", Text),
    Column("status", Text, nullable=False),
    # The status that it gets when a person approves or restores it.
    Column("resumes_as", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("text_key", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("replaces", Json, nullable=False),
    Column("watcher", Text),
    Column("details", Json, nullable=False),
    Column("trial", Text, nullable=False),
    Column("judged_by_evidence", Boolean, nullable=False),
    Column("evidence", Json, nullable=False),
    Column("replay", Json),
    Column("uses", Integer, nullable=False),
    Column("chance", Double, nullable=False),
    Column("stale", Boolean),
    Column("updated_at", Double, nullable=False),
    # A verdict whose episodes were erased, or are in another space.
    Column("kept_verdict", Json),
    # It is not recalled until then, or until its replay is over.
    Column("held_until", Double),
    # Of a pitfall, or a shared procedure: the error or the steps that it stands for.
    Column("cue", Text),
    # Its trigger. `moment` is before or after a call of `tool`, or "task" for similar tasks only.
    Column("tool", Text),
    Column("moment", Text),
    Column("condition", Text),
    Column("blocks", Boolean),
    Column("firings", Json),
    _index_where_set("ix_lessons_cue", "cue"),
    _index_where_set("ix_lessons_moment", "moment"),
    Index("ix_lessons_status", "space", "status", "confidence", "id"),
    Index("ix_lessons_text_key", "space", "text_key"),
    _index_where_set("ix_lessons_stale", "stale"),
)

lesson_sources = Table(
    "lesson_sources",
    metadata,
    Column("space", Text, primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("episode_id", Text, primary_key=True),
    # False where the episode only confirmed a lesson that was there already.
    Column("wrote", Boolean, nullable=False),
    Index("ix_lesson_sources_episode", "space", "episode_id"),
)

# What a model had read when it wrote a lesson or a fact, whichever episodes it cited.
readings = Table(
    "readings",
    metadata,
    Column("space", Text, primary_key=True),
    Column("item_id", Text, primary_key=True),
    Column("episode_id", Text, primary_key=True),
    Index("ix_readings_episode", "space", "episode_id", "item_id"),
)

draws = Table(
    "draws",
    metadata,
    Column("space", Text, primary_key=True),
    # One observation: an episode, or a whole conversation.
    Column("unit", Text, primary_key=True),
    Column("trial", Text, primary_key=True),
    Column("lesson_id", Text, nullable=False),
    Column("episode_id", Text, nullable=False),
    Column("scope", Text),
    Column("chance", Double, nullable=False),
    Column("applied", Boolean, nullable=False),
    Column("baseline", Double, nullable=False),
    Column("score", Double),
    Column("source", Text),
    Column("created_at", Double, nullable=False),
    Index("ix_draws_trial", "space", "trial", "episode_id"),
    # One more index would slow every recall.
    info={"erased_by_owner": True},
)

facts = space_table(
    "facts",
    Column("scope", Text),
    Column("status", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("text_key", Text, nullable=False),
    Column("source", Text),
    Column("episode_id", Text),
    Column("last_used_at", Double),
    Index("ix_facts_text_key", "space", "text_key", unique=True),
)

prompts = space_table(
    "prompts",
    Column("kind", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("sources", Json, nullable=False),
    Index("ix_prompts_status", "space", "status", "kind"),
)

changes = space_table(
    "changes",
    Column("action", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("scope", Text),
    Column("evidence", Json),
    Column("steps", Json, nullable=False),
    Column("undone_at", Double),
)

usage = Table(
    "usage",
    metadata,
    Column("space", Text, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("purpose", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("calls", BigInteger, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
)
