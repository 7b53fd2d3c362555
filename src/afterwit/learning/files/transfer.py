"""Export and import: a whole space, its lessons as text, or its corrections for fine-tuning."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TextIO, get_args

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.files import rule_files
from afterwit.learning.files.fine_tuning import FineTuning
from afterwit.learning.files.import_conflicts import Settling
from afterwit.learning.files.knowledge_files import KnowledgeFiles
from afterwit.learning.files.logs.formats import FORMATS, pairs
from afterwit.learning.files.memory_files import MemoryFiles, parse_memories
from afterwit.learning.files.rule_files import RuleFiles
from afterwit.learning.guidance.lessons.syntax import PREFIX
from afterwit.learning.guidance.lessons.teaching import Draft
from afterwit.learning.guidance.prompts import DEFAULT_KIND
from afterwit.learning.service import Service
from afterwit.store import archive
from afterwit.store.copying import refuse_the_store
from afterwit.store.migrations import repair_imported
from afterwit.text.decoding import detect_encoding, read_text
from afterwit.text.records import (
    MAX_FILE_BYTES,
    MissingColumnsError,
    is_json,
    parse_records,
    refuse_other_formats,
)
from afterwit.text.writing import replacing

ExportFormat = Literal["space", "rules", "sft", "dpo", "trl-sft", "trl-dpo"]
_SNIFFED_BYTES = 4096


class Transfer(Service):
    _rule_files: RuleFiles
    _fine_tuning: FineTuning
    _knowledge_files: KnowledgeFiles
    _memory_files: MemoryFiles
    _settling: Settling
    _episode_store: EpisodeStore

    def export_to(
        self,
        file: TextIO,
        format: str = "space",
        *,
        only_new: bool = False,
        successes: bool = False,
        scopes: bool = False,
    ) -> int:
        """Returns the number of rows, rules or examples written."""
        format = inputs.one_of(format, get_args(ExportFormat), "format")
        if only_new and not format.endswith(("sft", "dpo")):
            raise InputError("Only the formats sft and dpo keep track of what was exported.")
        if successes and not format.endswith("sft"):
            raise InputError("Only the formats sft and trl-sft can hold successes.")
        if format == "space":
            with self._db.snapshot():
                lines = archive.export_lines(self._db, self._name, self._index.state().embedder)
                return sum(bool(file.write(line)) for line in lines) - 2
        if format == "rules":
            return self._rule_files.export_rules(file)
        return self._fine_tuning.export_training(
            file, format, only_new=only_new, successes=successes, scopes=scopes
        )

    def export_file(
        self,
        path: Path,
        format: str = "space",
        *,
        only_new: bool = False,
        successes: bool = False,
        scopes: bool = False,
    ) -> int:
        refuse_the_store(self._db, path)
        with replacing(path) as file:
            return self.export_to(
                file, format, only_new=only_new, successes=successes, scopes=scopes
            )

    def import_file(
        self, path: Path, kind: str = DEFAULT_KIND, scope: str | None = None
    ) -> dict[str, int]:
        """An export of a space, memories, examples, or rules. Returns how much was new."""
        try:
            with path.open("rb") as start:
                head = start.read(_SNIFFED_BYTES)
            encoding = detect_encoding(head) if b"\0" in head else "utf-8-sig"
            if archive.FORMAT in head.decode(encoding, "ignore").lstrip().partition("\n")[0]:
                with path.open(encoding=encoding) as lines:
                    return dict(self.import_lines(lines, path.name))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(
                f"{path.name} is damaged: it is not all text. Nothing was imported."
            ) from None
        refuse_other_formats(path.name)
        text, name = read_text(path, MAX_FILE_BYTES), path.name
        if not text.strip():
            raise InputError(f"{name} is empty.")
        if (columns := _columns_of_pairs(text, name)) is None:
            return {"lessons": self._rule_files.import_rules(_rules(text, name), name, scope)}
        if columns == {"input": "user_input", "output": "bot_response"} and is_json(text, name):
            memories = [
                one._replace(scope=one.scope or scope) for one in parse_memories(text, name)
            ]
            return {"episodes": self._memory_files.import_memories(memories)}
        counts = self._knowledge_files.import_examples(text, name, kind, scope)
        return {"examples": counts.added + counts.changed}

    def import_lines(self, lines: Iterable[str], name: str) -> Counter[str]:
        rest = iter(lines)
        header = archive.read_header(next((line for line in rest if line.strip()), ""), name)
        stamp = header.get("embedder")
        with self._db.write(self._name) as connection:
            # An empty space takes the export's vectors. Another embedder will notice.
            if isinstance(stamp, str) and not self._index.embedded_sample(1):
                self._index.adopt(stamp)
            arrivals = self._settling.expect()
            keep_vectors = stamp == self._index.state().embedder
            rows = arrivals.comparing(rest)
            added = archive.import_lines(
                self._db, self._name, rows, name, keep_vectors=keep_vectors
            )
            self._index.imported()
            self._episode_store.imported()
            self._settling.settle(arrivals, name)
            repair_imported(connection, str(header.get("revision")))
        arrivals.warn_of_skipped(name)
        return added


def _columns_of_pairs(text: str, name: str) -> Mapping[str, str] | None:
    """None unless it is a table of inputs and outputs."""
    is_prose = name.lower().endswith(".md") and not text.lstrip().startswith("|")
    if (
        is_prose
        or PREFIX.match(text)
        or (is_json(text, name) and '{"' not in "".join(text[:999].split()))
    ):
        return None
    with suppress(MissingColumnsError):
        first = parse_records(text, name, pairs.COLUMNS)[0]
        return first.columns if first.row.keys().isdisjoint({"rule", "rule_text"}) else None
    return None


def _rules(text: str, name: str) -> list[Draft]:
    """The last thing that a file can be."""
    try:
        if len(text) > rule_files.MAX_RULES_BYTES:
            raise InputError(f"{name} is over the limit of 5 MB for rules.")
        return rule_files.parse_rules(text, name)
    except rule_files.NoRulesError as error:
        raise InputError(
            f"{name} is in no format that Afterwit reads. {error.found} It reads logs "
            f"({', '.join(FORMATS)}), tables with the columns input and output, lists of rules, "
            "and its own exports."
        ) from None
