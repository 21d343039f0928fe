"""Plain files under a local directory or an S3 prefix."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path

from deltalake.exceptions import DeltaError
from pyarrow import fs

from logdiff import s3
from logdiff.atomic_files import write_atomically
from logdiff.errors import StoreError


class FileStorage:
    """File names are relative to `root`, with `/` as the separator."""

    def __init__(self, location: str | PathLike[str]) -> None:
        text = fspath(location)
        self.is_local = "://" not in text
        self.root = (
            str(Path(text).expanduser().resolve()) if self.is_local else s3.validate_store_url(text)
        )

    @cached_property
    def filesystem(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.is_local else s3.create_filesystem()

    def locate(self, name: str) -> str:
        """Return the path or URL of the file `name`."""
        return f"{self.root}/{name}"

    def read_file(self, name: str) -> bytes | None:
        with (
            self._translate_errors(),
            suppress(FileNotFoundError),
            self.filesystem.open_input_stream(
                self._get_filesystem_path(name), compression=None
            ) as stream,
        ):
            return bytes(stream.read())
        return None

    def write_file(self, name: str, content: bytes) -> None:
        """Replace the file `name` with `content` atomically."""
        with self._translate_errors():
            if self.is_local:
                write_atomically(Path(self._get_filesystem_path(name)), content)
                return
            # An object store's put is atomic already.
            with self.filesystem.open_output_stream(
                self._get_filesystem_path(name), compression=None
            ) as stream:
                stream.write(content)

    def list_files(self, directory: str = "") -> dict[str, datetime]:
        """Return the modification time of every file under `directory`, recursively."""
        selector = fs.FileSelector(
            self._get_filesystem_path(directory), allow_not_found=True, recursive=True
        )
        with self._translate_errors():
            file_infos = self.filesystem.get_file_info(selector)
        return {
            info.path.removeprefix(self._get_filesystem_path("") + "/"): info.mtime
            for info in file_infos
            if info.is_file
        }

    def remove_file(self, name: str) -> None:
        with self._translate_errors(), suppress(FileNotFoundError):
            self.filesystem.delete_file(self._get_filesystem_path(name))

    def remove_directory(self, name: str) -> None:
        """Delete the directory `name` if it exists. No table may list its files."""
        with self._translate_errors(), suppress(FileNotFoundError):
            self.filesystem.delete_dir(self._get_filesystem_path(name))

    def _get_filesystem_path(self, name: str) -> str:
        return self.locate(name).removeprefix("s3://").rstrip("/")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, DeltaError) as error:
            raise StoreError(
                f"{self.root}: {' '.join(str(error).split())}", retryable=True
            ) from error
