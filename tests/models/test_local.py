import json
import os
import stat
from pathlib import Path

import gguf
import httpx2
import pytest

from afterwit import AfterwitWarning
from afterwit.errors import AfterwitError

# Lists every address that Python code connects to or looks up, while a task runs on local models.
WHOLE_RUN = """
import json, os, sys
seen = []
def watch(event, arguments):
    if event in {"socket.connect", "socket.sendto"}:
        seen.append(arguments[1])
    elif event in {"socket.getaddrinfo", "socket.gethostbyname"}:
        seen.append(arguments[0])
    elif event == "import" and arguments[0] == "onnxruntime":
        switches["onnx"] = os.environ.get("ORT_DISABLE_TELEMETRY")
switches = {}
sys.addaudithook(watch)
from afterwit import Learner
learner = Learner(":memory:", model="local", embedder="local")
episode = learner.run("What is the capital of France?", system="Answer in one word.")
from huggingface_hub import constants
switches["hub"] = constants.HF_HUB_DISABLE_TELEMETRY
print(json.dumps([episode.output, episode.warnings, switches, seen]))
"""
on_posix = pytest.mark.skipif(os.name != "posix", reason="The socket is for POSIX systems.")


def test_a_missing_embedder_does_not_keep_a_server_from_starting(open_learner):
    learner = open_learner(embedder="local/nobody/missing")
    learner._space.runtime.warm_up()
    with pytest.warns(AfterwitWarning, match="keywords only"):
        learner.recall("Hello")


def test_with_downloads_off_a_missing_model_causes_no_request(spawn, provider, tmp_path):
    code = """
from afterwit import Learner
learner = Learner(":memory:", model="local", embedder="local")
print(learner.recall("Hello").warnings)
learner.run("Hello")
"""
    connections = []
    provider.verify_request = lambda _, address: connections.append(address)
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": provider.url}
    output, errors = spawn("-c", code, env=os.environ | hub).communicate(timeout=120)
    assert "keywords only" in output and "downloads are off" in errors.splitlines()[-1]
    assert not connections


def test_a_missing_or_broken_model_file_is_a_clear_error(open_catalogue, tmp_path):
    (tmp_path / "broken.gguf").write_text("not a model")
    for name, cause in {"absent": "no model file", "broken": "cannot load"}.items():
        with pytest.raises(AfterwitError, match=cause):
            open_catalogue().chat(f"local/{name}.gguf").complete([])


@pytest.mark.parametrize(
    ("trained", "settings", "context"),
    [
        (2048, {}, 2048),
        (65_536, {}, 8192),
        (65_536, {"context_tokens": 32_000}, 32_000),
        (16_384, {"context_tokens": 32_000}, 16_384),
    ],
)
def test_the_context_comes_from_the_file_and_the_setting(
    open_catalogue, tmp_path, trained, settings, context
):
    writer = gguf.GGUFWriter(tmp_path / "own.gguf", "llama")
    writer.add_rope_scaling_orig_ctx_len(1024)
    writer.add_context_length(trained)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    assert open_catalogue(**settings).chat("local/own.gguf").traits.context_tokens == context


@pytest.mark.long
@pytest.mark.real_model
def test_the_model_is_started_with_the_context_that_was_set(open_catalogue):
    chat = open_catalogue(context_tokens=1024).chat("local")
    with pytest.raises(AfterwitError, match="1024"):
        chat.complete([{"role": "user", "content": "word " * 1500}])


@pytest.mark.real_model
def test_the_embedder_knows_meaning_and_its_own_limits(open_catalogue):
    embedder = open_catalogue().embedder("local")
    texts = ["I lost my card", "My card is missing", "Bake a cake", "", "\ud83d", "long " * 5000]
    lost, missing, cake, *_ = embedder.embed(texts)
    assert lost @ missing > 0.6 > 0.3 > lost @ cake
    assert (embedder.understands("card"), embedder.understands("汇率")) == (1, 0)


@pytest.mark.real_model
def test_the_model_streams_and_keeps_to_a_schema(open_catalogue):
    chat = open_catalogue().chat("local")
    asked = [{"role": "user", "content": "Name a colour."}]
    *pieces, reply = chat.stream(asked, max_tokens=4, temperature=0)
    assert "".join(pieces).strip() == reply.text != "" and reply.completion_tokens <= 4
    schema = {"type": "object", "properties": {"c": {"enum": ["teal"]}}, "required": ["c"]}
    assert json.loads(chat.complete(asked, schema=schema).text) == {"c": "teal"}
    with pytest.raises(AfterwitError, match="context"):
        chat.complete([{"role": "user", "content": "word " * 9000}])


@on_posix
@pytest.mark.long
@pytest.mark.real_model
def test_no_one_can_use_the_model_without_its_key(open_catalogue):
    endpoint = open_catalogue().chat("local").endpoint()
    assert stat.S_IMODE(Path(endpoint.socket).parent.stat().st_mode) == 0o700
    body = {"messages": [{"role": "user", "content": "Hi"}], "prompt": "Hi", "max_tokens": 1}
    transport = httpx2.HTTPTransport(uds=endpoint.socket)
    with httpx2.Client(transport=transport, base_url="http://localhost", timeout=60) as client:
        for path in ("/v1/chat/completions", "/completion"):
            statuses = [
                client.post(path, json=body, headers=headers).status_code
                for headers in ({}, {"X-Api-Key": "wrong"}, {"X-Api-Key": endpoint.key})
            ]
            assert statuses == [401, 401, 200]


@on_posix
@pytest.mark.long
@pytest.mark.real_model
def test_cached_models_connect_nowhere_and_the_process_ends_cleanly(open_catalogue, spawn):
    open_catalogue().chat("local").endpoint()
    open_catalogue().embedder("local").embed(["fetched once"])
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    environment.pop("HF_HUB_OFFLINE", None)
    process = spawn("-c", WHOLE_RUN, env=environment)
    output, errors = process.communicate(timeout=170)
    assert (process.returncode, errors) == (0, "")
    answer, warnings, switches, [socket] = json.loads(output)
    assert "Paris" in answer and not warnings and switches == {"onnx": "1", "hub": True}
    assert socket.endswith("model.sock") and not Path(socket).parent.exists()
