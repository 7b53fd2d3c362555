from afterwit import assistant
from afterwit.cli import common
from afterwit.learning import reflection
from afterwit.settings import Settings

app = common.App()


@app.command()
@common.with_settings
def reflect(settings: Settings, as_json: common.JsonOption = False) -> None:
    """Run the waiting jobs and the nightly pass now. Prompts are mended only with a --model."""
    with common.opened(settings, model=True) as space:
        assistant.install(space.runtime)
        jobs = space.runtime.worker.drain(space.name)
        report = reflection.reflect(space)
    if as_json:
        common.show_json(report)
    else:
        common.show(report.summary)
    for problem in dict.fromkeys(jobs.waiting + jobs.failed + report.problems):
        common.say(f"Left for later: {problem}")
