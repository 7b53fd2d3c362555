"""A web site and a SearXNG instance on loopback."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.support.loopback import LoopbackServer


@dataclass
class Served:
    body: bytes | str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    drip: float = 0
    """Seconds between the body's bytes."""


def article(title, *paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return Served(
        f"<html><head><title>{title}</title></head><body><nav><a href='/'>Site menu</a></nav>"
        f"<article><h1>{title}</h1>{body}</article></body></html>"
    )


def redirect(to):
    return Served(status=302, headers={"Location": to})


class Site(LoopbackServer):
    """`pages` are by path, each a `Served` or a function that gives one. A search finds all of
    `results`."""

    def __init__(self, address="127.0.0.1"):
        super().__init__(_Handler, address)
        self.pages, self.results = {}, []
        self.visits, self.queries, self.hosts = [], [], []

    def publish(self, path, page):
        self.pages[path] = page
        self.results.append(self.url + path)
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        site, target = self.server, urlsplit(self.path)
        site.visits.append(target.path)
        site.hosts.append(self.headers["Host"])
        page = site.pages.get(target.path, Served(status=404))
        if target.path == "/search" and target.path not in site.pages:
            site.queries += parse_qs(target.query)["q"]
            page = Served(json.dumps({"results": [{"url": url} for url in site.results]}))
        page = page() if callable(page) else page
        body = page.body.encode() if isinstance(page.body, str) else page.body
        with suppress(ConnectionError):
            self.send_response(page.status)
            for name, value in ({"Content-Type": "text/html"} | page.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body[at : at + 1] for at in range(len(body))] if page.drip else [body]:
                self.wfile.write(piece)
                time.sleep(page.drip)
