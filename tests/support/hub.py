"""The Hugging Face Hub's routes for dataset repos, on loopback, for the real client to talk to."""

import base64
import hashlib
import json
import re
import secrets
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from importlib import import_module
from urllib.parse import unquote, urlsplit

import httpx2
import pytest

from tests.support.loopback import LoopbackServer

TOKEN = "the-token-of-the-fake-hub"
_REPO = r"([^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool = True
    commits: dict = field(default_factory=dict)
    """The files of each commit, the oldest first."""

    def __post_init__(self):
        self.commit({".gitattributes": b""})

    @property
    def head(self):
        return next(reversed(self.commits), None)

    @property
    def files(self):
        return self.commits.get(self.head, {})

    def commit(self, files):
        """A content of None deletes the file."""
        after = {path: data for path, data in (self.files | files).items() if data is not None}
        self.commits[secrets.token_hex(20)] = after

    def squash(self):
        self.commits = {secrets.token_hex(20): self.files}


class Hub(LoopbackServer):
    """`before(method, path)` sees every request first, and may return a status to fail it with."""

    def __init__(self):
        super().__init__(_Handler)
        self.repos, self.large_files = {}, {}
        self.before = lambda method, path: None

    def use(self, monkeypatch, folder):
        """Points the client here, in this process and in those that it starts."""
        # Its import reads HF_HOME for good, and later tests must still find the real models.
        import_module("huggingface_hub.constants")
        values = {"HF_ENDPOINT": self.url, "HF_HOME": folder, "HF_HUB_DISABLE_XET": "1"}
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))
        constants = {
            "ENDPOINT": self.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_DISABLE_XET": True,
            "AGENT_HARNESSES_PATH": str(folder / "harnesses.json"),
        }
        for name, value in constants.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        send = httpx2.HTTPTransport.handle_request

        def send_to_loopback(transport, request):
            if request.url.host != "127.0.0.1":
                pytest.fail(f"A request would have left this machine: {request.url}")
            return send(transport, request)

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", send_to_loopback)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def route(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if status := hub.before(self.command, path):
            return self.reply({"error": "As the test wished."}, status)
        if path.startswith("/large/"):
            hub.large_files[path.removeprefix("/large/")] = self.body
            return self.reply({})
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials in Authorization header"}, 401)
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        for pattern, answer in (
            (rf"/api/datasets/{_REPO}", self.info),
            (rf"/api/datasets/{_REPO}/preupload/main", self.preupload),
            (rf"/api/datasets/{_REPO}/commit/main", self.commit),
            (rf"/datasets/{_REPO}\.git/info/lfs/objects/batch", self.batch),
            (rf"/datasets/{_REPO}/resolve/([^/]+)/(.+)", self.resolve),
        ):
            if (match := re.fullmatch(pattern, path)) and match[1] in hub.repos:
                return answer(hub.repos[match[1]], *match.groups())
        return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self, asked):
        name = f"{asked['organization']}/{asked['name']}"
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(private=asked.get("visibility") == "private"))
        self.reply({"url": f"{self.server.url}/datasets/{name}"}, status)

    def info(self, repo, name):
        siblings = [{"rfilename": path} for path in repo.files]
        self.reply({"id": name, "sha": repo.head, "private": repo.private, "siblings": siblings})

    def preupload(self, *_):
        files = [
            {
                "path": file["path"],
                "uploadMode": "lfs" if b"\0" in base64.b64decode(file["sample"]) else "regular",
                "shouldIgnore": False,
            }
            for file in json.loads(self.body)["files"]
        ]
        self.reply({"files": files})

    def batch(self, *_):
        objects = [
            one | {"actions": {"upload": {"href": f"{self.server.url}/large/{one['oid']}"}}}
            for one in json.loads(self.body)["objects"]
        ]
        self.reply({"transfer": "basic", "objects": objects})

    def commit(self, repo, name):
        header, *files = (json.loads(line)["value"] for line in self.body.splitlines())
        if header.get("parentCommit", repo.head) != repo.head:
            return self.reply({"error": "A commit has happened since."}, 412)
        repo.commit(
            {
                file["path"]: self.server.large_files[file["oid"]]
                if "oid" in file
                else base64.b64decode(file["content"])
                for file in files
            }
        )
        url = f"{self.server.url}/datasets/{name}/commit/{repo.head}"
        return self.reply({"commitUrl": url, "commitOid": repo.head})

    def resolve(self, repo, _name, commit, path):
        if commit not in repo.commits:
            return self.reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        if (data := repo.commits[commit].get(path)) is None:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound"})
        etag = f'"{hashlib.sha256(data).hexdigest()}"'
        return self.reply(data, 200, {"ETag": etag, "X-Repo-Commit": commit})

    def reply(self, value, status=200, headers=None):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, text)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)
