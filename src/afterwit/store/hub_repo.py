"""One private dataset repo on the Hugging Face Hub."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from afterwit.errors import InputError, StoreError
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, one_line

_TIMEOUT_SECONDS = 60


class HubError(StoreError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        """Another writer was faster, or the network or the Hub is failing."""
        return self.status is None or self.status in {409, 412} or self.status >= 500


class Head(NamedTuple):
    commit: str
    files: list[str]


class HubRepo:
    def __init__(self, name: str, token: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import HfApi

        self.name = name
        self._api = HfApi(token=token)

    def create_if_missing(self) -> None:
        try:
            self.head()
        except HubError as error:
            if error.status != 404:
                raise
            with self._explained("create"):
                self._api.create_repo(self.name, repo_type="dataset", private=True, exist_ok=True)

    def head(self) -> Head:
        """Refuses a public repo, also one that was made public after the start."""
        with self._explained("read"):
            info = self._api.dataset_info(self.name)
        if info.private is not True:
            raise InputError(f"The dataset {self.name} is public. Make it private.")
        return Head(str(info.sha), [file.rfilename for file in info.siblings or ()])

    @contextmanager
    def downloaded(self, path: str, commit: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            with self._explained("read"):
                file = self._api.hf_hub_download(
                    self.name, path, repo_type="dataset", revision=commit, local_dir=folder
                )
            yield Path(file)

    def read(self, path: str, commit: str) -> bytes:
        with self.downloaded(path, commit) as file:
            return file.read_bytes()

    def commit(self, files: Mapping[str, Path | bytes], parent: str) -> str:
        """The Hub refuses it unless `parent` is still the head. Returns the new commit."""
        from huggingface_hub import CommitOperationAdd

        with self._explained("write to"):
            return self._api.create_commit(
                self.name,
                [CommitOperationAdd(path, content) for path, content in files.items()],
                commit_message="Save what Afterwit has learned",
                repo_type="dataset",
                parent_commit=parent,
            ).oid

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        from huggingface_hub import get_session
        from huggingface_hub.utils.tqdm import disable_progress_bars

        # The client has no time-out of its own, and one hung request would end all pushes.
        get_session().timeout = _TIMEOUT_SECONDS
        try:
            with disable_progress_bars():
                yield
        except Exception as error:  # the hub client raises types from several libraries
            response = getattr(error, "response", getattr(error.__cause__, "response", None))
            status = getattr(response, "status_code", None)
            cause = f"HTTP {status}" if status else clip(one_line(redact(str(error))), 200)
            cure = (
                "Check the name, and that HF_TOKEN may write to it."
                if status in {401, 403, 404} or isinstance(error, ValueError)
                else "Check the network, or try again later."
            )
            raise HubError(
                f"Cannot {action} the dataset {self.name} ({cause}). {cure}", status
            ) from error
