import json
import socket
from pathlib import Path

import httpx2
import pytest

from afterwit import Settings


def test_a_first_start_and_a_restart(spawn):
    Path("rules.txt").write_text("[CORE_RULE|1.0] Be kind.\n---\n[GENERAL_LEARNING|0.6] Be brief.")
    Path("memories.json").write_text(json.dumps([{"user_input": "Hi", "bot_response": "Hello"}]))
    Path(".env").write_text(
        "PORT=0\nSQLITE_DB_PATH=data/app.db\n"
        "LOAD_RULES_FILE=rules.txt\nLOAD_MEMORIES_FILE=memories.json\n"
    )

    def start():
        process, told = spawn("-m", "afterwit", "serve", "--model", "none"), []
        for line in process.stdout:
            told.append(line.split()[-1])
            if line.startswith("Afterwit is at"):
                return process, told
        pytest.fail(process.stderr.read())

    with httpx2.Client(trust_env=False, timeout=60) as client:
        process, (_, link, url) = start()
        owner = {"secret": link.rpartition("/")[2], "name": "Ada", "password": "long enough"}
        assert client.post(f"{url}/api/session/setup", json=owner).status_code == 201
        process.terminate()
        assert process.wait(60) == 0
        assert "Traceback" not in process.stderr.read()

        _, (url,) = start()
        lessons = client.get(f"{url}/api/lessons").json()["items"]
        assert [lesson["status"] for lesson in lessons] == ["trial", "pinned"]
        assert len(client.get(f"{url}/api/memories").json()["items"]) == 1
    assert Path("data/app.db").exists()


def test_a_port_in_use_is_one_line(afterwit):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = afterwit("serve", "--model", "none", "--port", taken.getsockname()[1])
    assert failed.returncode == 1
    assert failed.stderr.startswith("afterwit: Cannot listen on 127.0.0.1:")
    assert failed.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("LOAD_RULES_FILE", "missing.txt", "Cannot read missing.txt"),
        ("STORAGE_BACKEND", "s3", "one of SQLITE, RAM, HF_DATASET"),
        ("AFTERWIT_OWNER_PASSWORD", "short", "8 to 256"),
    ],
)
def test_a_bad_setting_stops_the_start(afterwit, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    failed = afterwit("serve", "--model", "none", "--port", 0)
    assert failed.returncode == 1
    assert said in failed.stderr


def test_where_the_store_is(monkeypatch):
    monkeypatch.setenv("SQLITE_DB_PATH", "app.db")
    assert Settings().store == "app.db"
    monkeypatch.setenv("STORAGE_BACKEND", "ram")
    assert Settings().store == ":memory:"
    assert Settings(store="named.db").store == "named.db"


def test_the_link_that_kubernetes_sets_is_no_port(monkeypatch):
    monkeypatch.setenv("AFTERWIT_PORT", "tcp://192.0.2.1:80")
    assert Settings().port == 7860
    monkeypatch.setenv("PORT", "8080")
    assert Settings(host="::1").url() == "http://[::1]:8080"
