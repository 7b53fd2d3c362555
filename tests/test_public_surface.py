from tests.support.public_surface import FILE, surface


def test_the_public_surface_only_grows_and_only_on_purpose():
    pinned, today = set(FILE.read_text("utf-8").splitlines()), set(surface())
    assert not pinned - today, "Programs rely on these. Keep them working."
    assert not today - pinned, "If these are for ever, run: python -m tests.support.public_surface"
