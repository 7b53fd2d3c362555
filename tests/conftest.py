import gc
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import cache
from importlib.resources import files

import httpcore2
import pytest
from hypothesis import HealthCheck, settings
from platformdirs import user_cache_path

from afterwit import Learner, Settings
from afterwit.models.cores import usable_cores
from afterwit.store.database import Database
from afterwit.store.migrations import bring_up_to_date
from afterwit.testing import word_embedder
from tests.support import postgres
from tests.support.provider import Provider

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

MODEL_CACHE = os.environ.get("AFTERWIT_CACHE_DIR") or str(user_cache_path("afterwit"))
NO_SKIPS = "TESTS_MUST_NOT_SKIP"
# For the workers and their children, whose idle threads would spin on cores that others need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def configuration_variables():
    table = json.loads(files("afterwit.models").joinpath("models.json").read_text("utf-8"))
    names = {key for provider in table.values() for key in provider.get("keys", ())}
    for field in Settings.model_fields.values():
        names.update(getattr(field.validation_alias, "choices", ()))
    prefixes, suffixes = ("AFTERWIT_", "OPENCLAW_", "OPENAI_"), ("_BASE_URL", "_API_KEY")
    return names | {n for n in os.environ if n.startswith(prefixes) or n.endswith(suffixes)}


@pytest.fixture(autouse=True)
def clean_machine(request, monkeypatch, tmp_path):
    """No keys, no settings and a fresh data folder. Only a marked test finds a real model."""
    for name in configuration_variables():
        monkeypatch.delenv(name, raising=False)
    for folder in ("data", "config", "state"):
        monkeypatch.setenv(f"XDG_{folder.upper()}_HOME", str(tmp_path / "home" / folder))
    monkeypatch.setattr(
        "afterwit.store.database.user_data_path", lambda name: tmp_path / "home/data" / name
    )
    monkeypatch.setenv("WEB_SEARCH_ENABLED", "false")
    monkeypatch.chdir(tmp_path)
    if request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("AFTERWIT_CACHE_DIR", MODEL_CACHE)
        request.getfixturevalue("one_core")
    else:
        monkeypatch.setenv("AFTERWIT_CACHE_DIR", str(tmp_path / "home/cache"))
        monkeypatch.setenv("AFTERWIT_DOWNLOADS", "false")
        monkeypatch.setenv("AFTERWIT_EMBEDDER", "none")


@pytest.fixture
def one_core():
    """llama.cpp takes a thread for each core, and crawls when one waits for a busy core."""
    if not hasattr(os, "sched_setaffinity") or "PYTEST_XDIST_WORKER" not in os.environ:
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    number = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture(scope="session", autouse=True)
def certificates_read_once():
    """Every HTTP client would read the machine's hundreds of certificates again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        yield


def pytest_xdist_auto_num_workers():
    """Tests wait for a server or a browser a fifth of the time, which one more worker fills."""
    return usable_cores() + 1


def pytest_collection_finish():
    """The imported frameworks are millions of objects, which need no garbage collection."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_generate_tests(metafunc):
    for name in ("store", "blank_store"):
        if name in metafunc.fixturenames and postgres.programs():
            on_postgres = pytest.param("postgres", marks=pytest.mark.postgres)
            metafunc.parametrize(name, ["sqlite", on_postgres], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get(NO_SKIPS):
        report.outcome, report.longrepr = "failed", f"Skipped with {NO_SKIPS}: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.programs():
        pytest.skip("PostgreSQL with pgvector is not installed: see CONTRIBUTING.md.")
    with postgres.Server() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    with postgres_server.database() as url:
        yield url


@pytest.fixture(scope="session")
def postgres_stores(postgres_server):
    with postgres_server.database() as template:
        with closing(Database(template)) as db:
            bring_up_to_date(db)
        with closing(postgres.Stores(postgres_server, template)) as stores:
            yield stores


@pytest.fixture(scope="session")
def set_up(tmp_path_factory):
    """Makes a new SQLite store as a copy, in a third of the time. `blank_store` is not one."""
    template = tmp_path_factory.mktemp("template") / "store.db"
    with closing(Database(str(template))) as db:
        bring_up_to_date(db)
    return lambda path: path if path.exists() else shutil.copy(template, path)


@pytest.fixture
def store(request, tmp_path, set_up):
    """An empty store. A test that uses it runs on SQLite, and on PostgreSQL where that is found."""
    if getattr(request, "param", None) != "postgres":
        yield str(set_up(tmp_path / "store.db"))
        return
    with request.getfixturevalue("postgres_stores").lent() as url:
        yield url


@pytest.fixture
def blank_store(request, tmp_path):
    """As `store`, but with no tables yet."""
    if getattr(request, "param", None) == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "store.db")


@pytest.fixture
def open_learner(tmp_path, set_up):
    """Opens learners that are closed with the test. Keywords that are settings go to those."""
    with ExitStack() as stack:

        def open_one(store=None, **options):
            store = store or set_up(tmp_path / "store.db")
            own = {"space", "model", "embedder", "judge", "background", "runner"}
            arguments = {name: options.pop(name) for name in own & options.keys()}
            arguments = {"embedder": word_embedder, "background": False} | arguments
            return stack.enter_context(Learner(store, settings={"seed": 0} | options, **arguments))

        yield open_one


@pytest.fixture
def learner(store, open_learner):
    return open_learner(store)


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def afterwit(capsys):
    """Runs a command in this process, and returns what `subprocess.run` would."""
    from afterwit.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts Python in a process of its own, which ends with the test."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.__exit__(None, None, None)
