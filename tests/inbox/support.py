"""Entries and files for the inbox's tests."""

from afterwit.inbox.entries import parse
from afterwit.inbox.files import TextFile

NOW = 1_800_000_000.0
DAY = 86_400


def entry(number, summary, priority="medium", *, fix="", status="pending", source="error", **more):
    logged = more.get("logged", "2026-04-01T08:00:00Z")
    return (
        f"## [ERR-20260401-{number:03}] case\n\n**Logged**: {logged}\n**Priority**: {priority}\n"
        f"**Status**: {status}\n**Area**: exec\n\n### Summary\n{summary}\n\n"
        f"### Details\n{more.get('details', 'It happened.')}\n\n"
        + (f"### Suggested Fix\n{fix}\n\n" if fix else "")
        + f"### Metadata\n- Source: {source}\n---\n\n"
    )


def append(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write("".join(texts).encode())


def text_of(path):
    return TextFile.read(path).text


def entries_in(*paths):
    return [one for path in paths for one in parse(text_of(path))]


def tree(root):
    """Every file's bytes. State holds random names, so only its presence counts."""
    return {
        str(path.relative_to(root)): None if path.suffix == ".json" else path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }
