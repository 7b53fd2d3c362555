import json

import pytest

from afterwit.server.guard import MAX_BODY_BYTES


def test_only_known_host_names_are_answered(open_web):
    web = open_web(public_url="https://learn.example.org", allowed_hosts="a.test, *.b.test")
    client = web.client(None)
    known = ["localhost:7860", "192.0.2.7", "[::1]:80", "Learn.example.org", "a.test", "x.b.test"]
    unknown = ["other.test", "localhost.other.test", "a.test.other.test", "[", ""]
    statuses = {
        host: client.get("/", headers={"Host": host}).status_code for host in known + unknown
    }
    assert statuses == dict.fromkeys(known, 200) | dict.fromkeys(unknown, 400)
    assert client.get("/healthz", headers={"Host": "other.test"}).json() == {"status": "ok"}


def test_other_sites_cannot_act_with_the_cookie(web, client):
    def status(**headers):
        return client.post("/api/facts", json={"text": "A fact."}, headers=headers).status_code

    for origin in ("https://other.test", "http://localhost:8000", "null"):
        assert status(origin=origin) == 403
    assert status(**{"sec-fetch-site": "cross-site"}) == 403
    assert web.space().facts.newest() == []
    assert status(origin="http://localhost") == 201
    assert client.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


def test_every_reply_carries_the_policy(client):
    for path in ("/", "/static/main.js", "/api/lessons", "/no-such-page"):
        headers = client.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"
    assert client.get("/api/lessons").headers["cache-control"] == "no-store"


@pytest.mark.parametrize("chunked", [False, True])
def test_the_size_of_a_body_is_limited(client, chunked):
    def send(size):
        body = json.dumps({"text": "A fact."}).encode().ljust(size)
        content = iter([body]) if chunked else body
        return client.post(
            "/api/facts", content=content, headers={"Content-Type": "application/json"}
        )

    assert send(MAX_BODY_BYTES).status_code == 201
    refused = send(MAX_BODY_BYTES + 1)
    assert refused.status_code == 413
    assert refused.json()["error"]["message"] == "That is over the limit of 1 MB."


def test_a_strangers_upload_is_refused_before_it_is_read(web):
    read = []

    def body():
        read.append(True)
        yield b"--x--"

    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert (
        web.client(None).post("/api/lessons/file", content=body(), headers=form).status_code == 401
    )
    assert not read


def test_a_store_that_fails_is_reported_without_its_place(web, client, tmp_path):
    web.runtime.db.close()
    for reply in (
        client.get("/healthz"),
        client.post("/api/lessons/file", content=b" " * (MAX_BODY_BYTES + 1)),
    ):
        assert reply.status_code == 503
        assert str(tmp_path) not in reply.text
