import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from afterwit.cli import common
from afterwit.learning.interface.files import ExportFormat
from afterwit.opening import opened
from afterwit.settings import Settings
from afterwit.text.tokens import counted

app = common.App()
_NOUNS = {"space": "row", "rules": "rule", "sft": "example", "dpo": "pair"}
_NOUNS |= {"trl-sft": "example", "trl-dpo": "pair"}


@app.command()
@common.with_settings
def export(
    settings: Settings,
    file: Annotated[Path | None, Argument(help="Unset: standard output.")] = None,
    format: ExportFormat = "space",
    only_new: Annotated[
        bool, Option("--only-new", help="For fine-tuning: skip those exported.")
    ] = False,
    successes: Annotated[
        bool, Option("--successes", help="For sft: add the outputs that were graded good.")
    ] = False,
    scopes: Annotated[
        bool, Option("--scopes", help="For fine-tuning: add the episodes that have a scope.")
    ] = False,
) -> None:
    """Write everything in a space, its rules, or its corrections as fine-tuning JSONL."""
    with opened(settings, existing=True) as space:
        if file is None or str(file) == "-":
            count = space.transfer.export_to(
                sys.stdout, format, only_new=only_new, successes=successes, scopes=scopes
            )
        else:
            count = space.transfer.export_file(
                file, format, only_new=only_new, successes=successes, scopes=scopes
            )
    common.say(f"Exported {counted(count, _NOUNS[format])}.")
