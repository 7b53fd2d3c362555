import logging
import time
from typing import Annotated

from typer import Exit, Option

from afterwit.cli import common
from afterwit.server.lifecycle import running
from afterwit.settings import Settings
from afterwit.text.tokens import counted

app = common.App()
log = logging.getLogger("afterwit")


@app.command()
@common.with_settings
def worker(
    settings: Settings,
    threads: Annotated[
        int, Option(min=1, max=64, help="Jobs that may ask the chat model at one time.")
    ] = 2,
    once: Annotated[bool, Option("--once", help="Run the waiting jobs, then stop.")] = False,
) -> None:
    """Run background jobs until stopped: for every space, unless one is named."""
    space = settings.space if "space" in settings.model_fields_set else None
    with running(common.with_a_model(settings)) as runtime:
        if not once:
            runtime.worker.start(space, chat_threads=threads)
            log.info("Working for %s.", "every space" if space is None else f"the space '{space}'")
            while True:
                time.sleep(3600)
        report = runtime.worker.drain(space)
    common.say(
        f"{counted(report.done, 'job')} done, {len(report.waiting)} put off, "
        f"{len(report.failed)} failed."
    )
    raise Exit(bool(report.failed))
