import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from afterwit.cli import common
from afterwit.cli.common import JsonOption, show
from afterwit.cli.proving import options
from afterwit.errors import InputError
from afterwit.learning.interface.records import DEFAULT_KIND
from afterwit.learning.runtime import Space
from afterwit.models.catalogue import has_a_model
from afterwit.opening import opened
from afterwit.practice.report import html_report
from afterwit.practice.results import Results
from afterwit.practice.session import SAMPLE, FeedbackMode, Practice, prompt_beside, read_tasks
from afterwit.practice.tools_sample import KIND, ToolsSample
from afterwit.settings import Settings, settings_from
from afterwit.store.database import default_store
from afterwit.store.engines import MEMORY
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, counted, one_line
from afterwit.text.writing import replacing

app = common.App()
_BAR = 24
_SHOWN_LESSONS = 8
_SHOWN_MISTAKES = 2
_SAMPLE_KIND = "tickets"
_SAMPLE_TASK = "The front brake squeaks"
_OPTIONS_OF_TOOLS = {"--sample", "--json", "--store", "--space", "--model", "--embedder"}


@app.command()
@common.with_settings
def practice(
    settings: Settings,
    file: Annotated[Path | None, Argument(help="CSV, TSV, JSON or JSONL. Unset: a sample.")] = None,
    sample: Annotated[
        Literal["tickets", "tools"] | None,
        Option(help="tools: an agent that is stopped at a call."),
    ] = None,
    kind: Annotated[str, Option(help="The kind of these tasks.")] = DEFAULT_KIND,
    prompt: Annotated[str | None, Option(help="The base prompt. Default: FILE.prompt.txt.")] = None,
    input_column: options.InputColumn = None,
    expected_column: options.ExpectedColumn = None,
    limit: options.Limit = None,
    shuffle: Annotated[int | None, Option(metavar="SEED", help="Shuffle them first.")] = None,
    feedback: Annotated[FeedbackMode, Option(help="score: only right or wrong.")] = "correction",
    baseline: Annotated[bool, Option(help="Also ask the model without learning.")] = True,
    reuse: Annotated[
        str | None, Option(help="Skip the model at this precision, or with auto where it is worse.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")] = None,
    as_json: JsonOption = False,
    agent: options.AgentName = None,
    judge: options.JudgeName = None,
    judge_model: options.JudgeModel = None,
    concurrency: options.Concurrency = 1,
    budget: options.Budget = None,
) -> None:
    """Work through a file of tasks with their expected answers, and show the learning curve.

    What is learned from a file is thrown away, unless you name a store.
    """
    if sample and file:
        raise InputError("Give a file or --sample, not both.")
    if sample == "tools":
        given = {one.partition("=")[0] for one in app.arguments if one.startswith("--")}
        if unused := sorted(given - _OPTIONS_OF_TOOLS):
            raise InputError(f"--sample tools takes no {unused[0]}.")
        _tell_of_tools(settings, as_json)
        return
    columns = {"input_column": input_column, "expected_column": expected_column}
    tasks = read_tasks(file or SAMPLE, **columns, shuffle=shuffle, limit=limit)
    options.check_folder(report)
    own, chosen = options.agent_from(agent), options.judge_from(judge, judge_model)
    seed = (shuffle or 0) if settings.seed is None and not settings.store else settings.seed
    store, starts_over = settings.store or MEMORY, file is None and not settings.store
    if starts_over:
        store = _sample_store("sample.db")
    if file is None:
        file, kind = SAMPLE, _SAMPLE_KIND if kind == DEFAULT_KIND else kind
        reuse = reuse or (None if settings.reuse else "auto")
        common.say(f"Routing {len(tasks)} sample tickets of a bike rental company to its queues.")
        settings = _or_no_model(settings)
    settings = settings_from(
        options.with_model_for(settings, own, chosen),
        store=store,
        seed=seed,
        reuse=reuse,
        reuse_templates=True,
    )
    with opened(settings, model=True) as space:
        if starts_over:
            space.forgetting.forget_space()
        if prompt := prompt or prompt_beside(file):
            space.prompts.add(prompt, kind)
        space.runtime.warm_up()
        session = space.wired.new(
            Practice,
            space.runtime.worker,
            tasks,
            kind=kind,
            feedback=feedback,
            baseline=baseline,
            agent=own,
            judge=chosen,
            concurrency=concurrency,
            budget=budget,
        )
        finished = _work_through(session, len(tasks))
        results, lessons = session.results, space.lessons.find(kind=kind)
        if report and results.right:
            with replacing(report) as page:
                examples = space.examples.newest(kind=kind)
                page.write(
                    html_report(file.name, agent or str(settings.model), results, lessons, examples)
                )
            common.say(f"Wrote {report}.")
        if as_json:
            learned: dict[str, object] = {"examples": space.examples.count(), "lessons": lessons}
            learned |= {"mistakes": results.mistakes}
            common.show_json({"model": settings.model, **results.figures(), **learned})
        elif results.right:
            _show_curve(results)
            _show_mistakes(results)
            _show_learned(space, kind, results)
            _show_commands(space, kind, _SAMPLE_TASK if file == SAMPLE else tasks[0].input)
    if results.errors:
        failed = counted(len(results.errors), "task")
        common.say(f"{failed} failed with an error. The first: {results.errors[0]}")
    if finished and len(results.right) < len(tasks):
        common.say(f"The budget covered {len(results.right):,} of {counted(len(tasks), 'task')}.")
    if not finished:
        kept = "" if settings.store == MEMORY else " What was learned is kept."
        common.say(f"Stopped after {counted(len(results.right), 'task')}.{kept}")
        raise Exit(130)


def _sample_store(name: str) -> str:
    store = default_store().with_name(name)
    store.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return str(store)


def _or_no_model(settings: Settings) -> Settings:
    if settings.model is not None or has_a_model(settings):
        return settings
    common.say("No chat model is set up. Install 'afterwit[local]' to compare with one.")
    return settings_from(settings, model="none")


def _tell_of_tools(settings: Settings, as_json: bool) -> None:
    starts_over, store = not settings.store, settings.store or _sample_store("sample-tools.db")
    settings = settings_from(common.with_a_model(_or_no_model(settings)), store=store)
    with opened(settings, model=True) as space:
        if starts_over:
            space.forgetting.forget_space()
        elif space.lessons.find(kind=KIND):
            raise InputError("The sample needs a space with no lessons. Name another --space.")
        space.runtime.warm_up()
        sample = space.wired.new(ToolsSample, space.runtime.worker)
        if as_json:
            common.show_json(list(sample.events()))
            return
        show("Each line says who did it: a model, Afterwit with no model, or this sample (given).")
        for event in sample.events():
            show(f"   {event.by:10}{event.text}" if event.by else f"\n{event.text}")
        if sample.lesson and store != MEMORY:
            show("\nLook at it, and at the runs:")
            for command in (["lessons", "show", sample.lesson.id], ["serve"]):
                show(f"  afterwit {shlex.join([*command, *_place(space)])}")


def _place(space: Space) -> list[str]:
    return ["--store", space.db.location, *["--space", space.name] * (space.name != "default")]


def _work_through(session: Practice, total: int) -> bool:
    try:
        with closing(session.steps()) as steps, options.progress("Practising", "tasks") as advance:
            for done, _ in enumerate(steps, 1):
                advance(done, total)
    except KeyboardInterrupt:
        return False
    return True


def _show_curve(results: Results) -> None:
    def bar(share: float | None) -> str:
        filled = round((share or 0) * _BAR)
        return "" if share is None else f"{'█' * filled}{'·' * (_BAR - filled)} {share:4.0%}"

    figures, without = results.figures(), "without learning" if results.baseline else ""
    rows = [(f"{p['first']}-{p['last']}", p["accuracy"], p["baseline"]) for p in results.curve(5)]
    rows.append(("all", figures["accuracy"], figures["baseline_accuracy"]))
    show(f"{'tasks':>11}  {'with learning':{_BAR + 8}}{without}".rstrip())
    for label, accuracy, plain in rows:
        show(f"{label:>11}  {bar(accuracy)}   {bar(plain)}".rstrip())
    if len(arms := results.arms()) > 1:
        show(f"\n{'':28}{'all tasks':{_BAR + 8}}last fifth")
        for arm in arms:
            show(f"{arm.name:>26}  {bar(arm.accuracy)}   {arm.last_fifth:4.0%}")
    if results.reused:
        share, precision = figures["reused"], figures["reuse_precision"]
        show(f"\n{share:.0%} were answered from experience, {precision:.1%} of them correctly.")


def _show_mistakes(results: Results) -> None:
    if results.mistakes:
        wrong = counted(len(results.mistakes), "wrong answer")
        show(f"\nThe latest of {wrong} (--report shows more):")
    for one in results.mistakes[-_SHOWN_MISTAKES:]:
        task, output, expected = (
            clip(one_line(text), 100) for text in (one.input, one.output, one.expected)
        )
        show(f"  {task}\n      answered {output or 'nothing'}\n      expected {expected}")
        if one.fields:
            show(f"      {one.fields}")


def _show_learned(space: Space, kind: str, results: Results) -> None:
    lessons = space.lessons.find(kind=kind)
    learned = f"{counted(space.examples.count(), 'example')} and {counted(len(lessons), 'lesson')}"
    show(f"\nLearned {learned}, with {counted(results.calls.total(), 'model call')} in all.")
    for lesson in lessons[:_SHOWN_LESSONS]:
        show(f"  [{lesson.status}] {lesson.text}\n      {lesson.evidence.summary}")
    for problem in results.problems:
        common.say(f"Some learning was left for later: {problem}")


def _show_commands(space: Space, kind: str, task: str) -> None:
    if space.settings.store == MEMORY:
        show("\nThis was a throw-away store. To keep what is learned:")
        commands = [["practice", *app.arguments, "--store", "practice.db"]]
    else:
        show("\nTry what was learned, and look at it:")
        where, of_kind = _place(space), ["--kind", kind] * (kind != DEFAULT_KIND)
        commands = [
            ["examples", "guess", clip(one_line(redact(task)), 200).lstrip("-"), *of_kind, *where],
            ["examples", "list", *where],
            ["lessons", "list", *where],
        ]
    for command in commands:
        show(f"  afterwit {shlex.join(command)}")
