import gzip
import shutil
import ssl
import subprocess
import threading
from ipaddress import IPv4Network

import pytest

from afterwit.assistant.addresses import is_allowed
from afterwit.assistant.reader import MAX_REDIRECTS, Reader
from afterwit.errors import InputError
from afterwit.settings import Settings
from tests.support.site import Served, Site, article, redirect

TEXT = "Tides rise and fall twice a day, because the Moon pulls on the oceans. " * 5
PLAIN = {"Content-Type": "text/plain"}


def read(url, resolver=lambda host: [host], **settings):
    settings = Settings(**{"reader_allowed_networks": "127.0.0.1"} | settings)
    pages, problems = Reader(settings, resolver).read([url], 1)
    return pages[0] if pages else problems[0]


@pytest.fixture
def inner_site():
    """On a loopback address that the reader is not allowed."""
    try:
        server = Site("127.0.0.2")
    except OSError:
        pytest.skip("This machine has one loopback address only.")
    with server:
        server.publish("/", article("Inner", TEXT))
        yield server


def test_a_page_gives_its_title_and_main_text(site):
    page = read(site.publish("/tides", article("Tides", TEXT)))
    assert (page.title, page.url) == ("Tides", f"{site.url}/tides")
    assert "Moon pulls" in page.text
    assert "Site menu" not in page.text


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fd12::1", "fec0::1", "::127.0.0.1"),
        *("::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"),
    ],
)
def test_private_addresses_are_told_from_public_ones_without_connecting(address):
    assert not is_allowed(address, "")


def test_public_and_listed_addresses_are_allowed():
    assert all(is_allowed(address, "") for address in ("93.184.0.1", "2600::1", "::ffff:93.1.1.1"))
    listed = IPv4Network("10.2.0.0/16")
    assert is_allowed(str(listed[-1]), f"::1, {listed}")
    assert not is_allowed(str(listed[-1] + 1), f"::1, {listed}")
    with pytest.raises(InputError, match=r"(?i)reader_allowed_networks"):
        Settings(reader_allowed_networks="intranet")


def test_loopback_is_refused_by_default(site):
    url = site.publish("/", article("Tides", TEXT))
    assert "private address" in read(url, reader_allowed_networks="")
    by_name = f"http://docs.test:{site.server_port}/"
    assert "private address" in read(by_name, lambda _: ["127.0.0.1"], reader_allowed_networks="")
    assert site.visits == []


def test_it_connects_to_the_address_that_it_checked(site, inner_site):
    site.publish("/", article("Tides", TEXT))
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    page = read(f"http://docs.test:{site.server_port}/", lambda _: next(answers))
    assert page.title == "Tides"
    assert site.hosts == [f"docs.test:{site.server_port}"]
    assert next(answers) == ["127.0.0.2"]


def test_a_certificate_is_checked_against_the_name_not_the_address(monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH.")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
        "-keyout key.pem -out cert.pem -subj /CN=docs.test -addext subjectAltName=DNS:docs.test"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain("cert.pem", "key.pem")
    site = Site()
    site.socket = serving.wrap_socket(site.socket, server_side=True)
    site.publish("/", article("Tides", TEXT))

    def visit(host):
        return read(f"https://{host}:{site.server_port}/", lambda _: ["127.0.0.1"])

    with site:
        assert "transfer failed" in visit("docs.test")
        trusting = ssl.create_default_context(cafile="cert.pem")
        monkeypatch.setattr("afterwit.assistant.reader._tls", lambda: trusting)
        assert visit("docs.test").title == "Tides"
        assert "mismatch" in visit("other.test")


def test_one_private_address_among_several_refuses_the_host(site):
    url = f"http://docs.test:{site.server_port}/"
    assert "private address" in read(url, lambda _: ["127.0.0.1", "127.0.0.2"])
    assert site.visits == []


def test_the_next_address_is_tried_where_one_is_down(site):
    site.publish("/", article("Tides", TEXT))
    url, both = f"http://docs.test:{site.server_port}/", ["127.0.0.2", "127.0.0.1"]
    assert read(url, lambda _: both, reader_allowed_networks="127.0.0.0/8").title == "Tides"


def test_every_redirect_is_checked(site, inner_site, tmp_path):
    assert "private address" in read(site.publish("/in", redirect(inner_site.url)))
    assert "Only http" in read(site.publish("/file", redirect(tmp_path.as_uri())))
    assert inner_site.visits == []


def test_the_limit_of_redirects(site):
    site.publish("/0", article("Tides", TEXT))
    for hop in range(1, MAX_REDIRECTS + 2):
        site.publish(f"/{hop}", redirect(f"{hop - 1}"))
    assert read(f"{site.url}/{MAX_REDIRECTS}").url == f"{site.url}/0"
    assert "redirects more than" in read(f"{site.url}/{MAX_REDIRECTS + 1}")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ftp://docs.test/a", "Only http"),
        ("http://me:pw@docs.test/", "user name"),
        ("http://docs.test:99999/", "not a valid"),
        ("http://[oops/", "not"),
        ("http://docs.test/", "not found"),
    ],
)
def test_unusable_urls(url, cause):
    assert cause in read(url, lambda _: [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(site, pack):
    headers = PLAIN | ({"Content-Encoding": "gzip"} if pack is not bytes else {})
    fits = site.publish("/fits", Served(pack(b"a" * 2**20), headers=headers))
    over = site.publish("/over", Served(pack(b"a" * (2**20 + 1)), headers=headers))
    assert len(read(fits, reader_megabytes=1).text) == 2**20
    assert "over the limit of 1 MB" in read(over, reader_megabytes=1)


def test_the_time_limit_covers_a_dripping_page_and_a_hanging_look_up(site):
    url = site.publish("/", Served("a" * 10_000, headers=PLAIN, drip=0.02))
    assert "longer than 0.3 s" in read(url, reader_seconds=0.3)
    released = threading.Event()
    assert "longer than" in read(url, lambda _: released.wait(30) and [], reader_seconds=0.1)
    released.set()


def test_pages_are_fetched_at_once(site):
    together = threading.Barrier(3, timeout=5)

    def page():
        together.wait()
        return article("Tides", TEXT)

    urls = [site.publish(f"/{number}", page) for number in range(3)]
    pages, _ = Reader(Settings(reader_allowed_networks="127.0.0.1")).read(urls, 2)
    assert [page.url for page in pages] == urls[:2]


def test_what_is_no_page_says_so(site):
    assert "answered 404" in read(f"{site.url}/gone")
    assert "image/png" in read(
        site.publish("/a", Served("x", headers={"Content-Type": "image/png"}))
    )
    assert "no text" in read(site.publish("/b", Served("<html><script>go()</script></html>")))


@pytest.mark.parametrize("declared", ["", "; charset=gb2312", "; charset=nonsense"])
def test_a_chinese_page_is_decoded(site, declared):
    body = article("潮汐", "潮汐是海水在月球和太阳引力作用下产生的周期性涨落现象。" * 8).body
    served = Served(body.encode("gbk"), headers={"Content-Type": f"text/html{declared}"})
    assert "月球和太阳" in read(site.publish("/", served)).text
