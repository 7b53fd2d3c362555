from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument

from afterwit.cli import common
from afterwit.settings import Settings
from afterwit.store import backup, copying
from afterwit.store.database import Database
from afterwit.text.tokens import counted

app = common.App("Back up, restore or copy the whole store: all spaces, and the accounts.")


@app.command("backup")
@common.with_settings
def back_up(settings: Settings, file: Path) -> None:
    """Write the store to one file. Servers and workers may go on running."""
    with copying.existing_store(settings.store) as db:
        backup.back_up(db, file)
    common.say(f"Backed up {db.location} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@app.command()
@common.with_settings
def restore(settings: Settings, file: Path, yes: common.YesOption = False) -> None:
    """Replace everything in the store with a backup, all at once."""
    rows = backup.restore(file, settings.store, lambda question: common.confirm(question, yes))
    common.say(f"Restored {counted(rows.total(), 'row')} from {file}.")


@app.command()
@common.with_settings
def copy(
    settings: Settings,
    target: Annotated[str, Argument(help="An empty store: a postgresql:// URL or a file.")],
) -> None:
    """Copy the store into an empty one, such as from SQLite to PostgreSQL."""
    with copying.existing_store(settings.store) as source, closing(Database(target)) as db:
        rows = copying.copy_store(source, db)
    common.say(f"Copied {counted(rows.total(), 'row')} to {db.location}.")
