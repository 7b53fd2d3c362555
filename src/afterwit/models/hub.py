"""Fetches model files from the Hugging Face hub, once. Files already here cause no request."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from afterwit.errors import ModelUnavailableError
from afterwit.text.tokens import clip, one_line


def fetch(repo: str, names: Sequence[str], *, allowed: bool) -> list[Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(repo, name) for name in names]
    if all(isinstance(path, str) for path in cached):
        return [Path(str(path)) for path in cached]
    if not allowed:
        raise ModelUnavailableError(f"{repo} is not on this machine, and downloads are off.")
    from huggingface_hub import hf_hub_download

    try:
        size = sum(hf_hub_download(repo, name, dry_run=True).file_size or 0 for name in names)
        say(f"Downloading {repo} ({size / 1e6:,.0f} MB) from the model hub, once.")
        return [Path(hf_hub_download(repo, name)) for name in names]
    except Exception as error:  # the hub client raises types from several libraries
        cause = clip(one_line(str(error)), 200)
        raise ModelUnavailableError(
            f"Cannot download {repo}: {cause} Check the network, or name another model."
        ) from error


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
