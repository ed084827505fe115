"""Public files that are downloaded once, kept in the user's cache, and known by their SHA-256."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from suite.runtime.files import atomic_file
from suite.runtime.progress import console
from zoo.errors import ZooError, require

_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE = 3, 15


@dataclass(frozen=True)
class PinnedFile:
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return user_cache_path("hrrp-zoo") / "downloads" / self.url.rpartition("/")[2]

    def read(self) -> bytes:
        """The very bytes whose hash was checked. Whatever lies at `path` is never replaced."""
        if os.path.lexists(self.path):
            return self._cached()
        content = self._downloaded()
        self._keep(content)
        return content

    def _is_whole(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _cached(self) -> bytes:
        fix = f"Move it away to have it downloaded again, or put {self.url} in its place."
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise ZooError(f"Cannot read {self.path}: {error.strerror}. {fix}") from None
        require(
            self._is_whole(content),
            f"{self.path} is cut short or is another file: its SHA-256 is not {self.sha256}. {fix}",
        )
        return content

    def _downloaded(self) -> bytes:
        import pooch

        console.print(f"Downloading {self.url}", soft_wrap=True)
        fix = (
            f"Get it in another way, and put it at {self.path} (XDG_CACHE_HOME moves that cache). "
            f"Its SHA-256 is {self.sha256}."
        )
        download = pooch.HTTPDownloader(timeout=(_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE))
        try:
            download(self.url, received := io.BytesIO(), None)
        except OSError as error:  # which those of requests are
            response = getattr(error, "response", None)
            why = "no connection, or it broke" if response is None else f"HTTP {response.status_code}"
            raise ZooError(f"Cannot download {self.url} ({why}). {fix}") from error
        require(self._is_whole(received.getvalue()), f"{self.url} gave another file than expected. {fix}")
        return received.getvalue()

    def _keep(self, content: bytes) -> None:
        try:
            with atomic_file(self.path, overwrite=False) as scratch:
                scratch.write_bytes(content)
        except (OSError, ZooError):
            if not os.path.lexists(self.path):  # else another process was quicker
                console.print(
                    f"Warning: cannot write {self.path}, so it will be downloaded again. Set XDG_CACHE_HOME "
                    "to a writable folder.",
                    soft_wrap=True,
                )
