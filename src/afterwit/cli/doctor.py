from typing import Annotated

from typer import Exit, Option

from afterwit.cli import common
from afterwit.inbox.hosts import faults
from afterwit.learning.diagnosis import Diagnosing
from afterwit.opening import opened
from afterwit.settings import Settings
from afterwit.text.tokens import counted

app = common.App()


@app.command()
@common.with_settings
def doctor(
    settings: Settings,
    ping: Annotated[bool, Option("--ping", help="Also ask the model for a word.")] = False,
    reindex: Annotated[
        bool, Option("--reindex", help="Embed all again, with this embedder.")
    ] = False,
    retry: Annotated[bool, Option("--retry", help="Give failed jobs new tries.")] = False,
    as_json: common.JsonOption = False,
) -> None:
    """Check the store, the embedder, the model and the jobs."""
    with opened(settings) as space:
        if reindex:
            common.say(f"Re-indexed {counted(space.embedding.reindex(), 'text')}.")
        for job in space.jobs.list() if retry else ():
            if job.failures:
                space.jobs.retry(job.id)
        checks = space.wired(Diagnosing).diagnose(settings.model, ping=ping, hooks=faults.check)
    if as_json:
        common.show_json(checks)
    else:
        for check in checks:
            common.show(f"{'ok' if check.ok else 'FAULT':7}{check.name:10}{check.detail}")
    raise Exit(not all(check.ok for check in checks))
