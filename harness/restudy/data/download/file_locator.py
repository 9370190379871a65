"""Locates a file in the data directories, then in the cache, and otherwise downloads it."""

import atexit
import hashlib
import json
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from restudy.cache.directory import get_cache_directory
from restudy.data.download.provenance import FileProvenance, read_provenance
from restudy.data.file_content import compute_file_sha256
from restudy.errors import DataError, MissingDataError
from restudy.results import FileRecord
from restudy.spec.schema.file_specs import FileAttribution

NCBI_FTP_URL = "https://ftp.ncbi.nlm.nih.gov"
NCBI_WEB_URL = "https://www.ncbi.nlm.nih.gov"
SELF_DESCRIBING_NAME = re.compile(r"GSE\d|GPL\d+\.annot|[A-Z][a-z]+_[a-z]+\.gene_info")
"""Such a name identifies its content, so the file need not be under NCBI's path."""


class RemoteFileNotFoundError(MissingDataError):
    """The server answered that it has no such file."""


def apply_ncbi_mirror(url: str) -> str:
    """Return `url` with NCBI's host replaced by `RESTUDY_NCBI_URL`, if that is set."""
    mirror = os.environ.get("RESTUDY_NCBI_URL", "").rstrip("/")
    for base_url in (NCBI_FTP_URL, NCBI_WEB_URL):
        if mirror and url.startswith(f"{base_url}/"):
            return mirror + url.removeprefix(base_url)
    return url


@dataclass(frozen=True)
class LocatedFile:
    """A data file on this machine."""

    path: Path
    record: FileRecord
    spec_url: str | None = None
    """The `url` that the spec gives for it."""
    origin_urls: tuple[str, ...] = ()
    """The URLs that are known to have served this content."""
    is_temporary: bool = False
    """It is deleted at exit, because the cache directory could not be written."""


@dataclass(frozen=True)
class FileLocator:
    """The search path for data files. With `offline`, a missing file is never downloaded."""

    data_directories: tuple[Path, ...] = ()
    spec_directory: Path = Path()
    offline: bool = False

    def find_ncbi_file(self, name: str) -> LocatedFile | None:
        """Return the local file for NCBI's path `name`, also if decompressed or saved by name."""
        base_name = posixpath.basename(name)
        names = [name, base_name] if SELF_DESCRIBING_NAME.match(base_name) else [name]
        names += [candidate.removesuffix(".gz") for candidate in names]
        directories = (*self.data_directories, self.spec_directory, get_cache_directory())
        return next(_find_files(name, directories, names), None)

    def glob_file_names(self, pattern: str) -> list[str]:
        """Return the sorted base names of the local files that match `pattern`."""
        directories = (*self.data_directories, self.spec_directory, get_cache_directory())
        return sorted({path.name for directory in directories for path in directory.glob(pattern)})

    def locate_ncbi_file(self, name: str, url: str, end_marker: bytes = b"") -> LocatedFile:
        """Find the file `name`, or download `url`, whose content must end with `end_marker`."""
        return self.find_ncbi_file(name) or self._download_file(
            name, url, get_cache_directory() / name, end_marker
        )

    def locate_spec_file(
        self,
        names: tuple[str, ...],
        url: str | None = None,
        attribution: FileAttribution | None = None,
        build_file: Callable[[Path], None] | None = None,
    ) -> LocatedFile:
        """Return the first of the spec's file `names` that exists, or else download `url`.

        A file that is recorded as the download of another URL than `url` is skipped.
        `build_file` replaces the download: it writes the file to the path that it receives.
        """
        directories = (self.spec_directory, *self.data_directories)
        outdated_hint = ""
        for name in names:
            for file in _find_files(name, directories):
                if url is None or not file.origin_urls or url in file.origin_urls:
                    return replace(file, spec_url=url)
                outdated_hint = f" {file.path} came from another URL, {file.origin_urls[0]}."
        advice = f" {attribution.instructions}" if attribution and attribution.instructions else ""
        if url is None:
            raise MissingDataError(
                f"{' or '.join(names)} was not found in {', '.join(map(str, directories))}. "
                f"Correct the path, or pass its directory with --data.{advice}"
            )
        # Stored by URL hash, so that no spec chooses a path or replaces another's file.
        safe_name = re.sub(r"[^\w.-]", "_", Path(names[0]).name).lstrip(".")[-100:] or "file"
        # Users save files at this path manually, so it must not depend on restudy's version.
        url_hash = hashlib.sha256(json.dumps([url]).encode()).hexdigest()[:16]
        target = get_cache_directory() / "downloads" / url_hash / safe_name
        path = target
        if build_file and not target.is_file():
            path = _write_to_cache(url, target, build_file)
        if path.is_file():
            record = FileRecord(path=names[0], sha256=compute_file_sha256(path))
            file = LocatedFile(path, record, is_temporary=path != target)
        else:
            file = self._download_file(names[0], url, target, advice=outdated_hint + advice)
        return replace(file, spec_url=url, origin_urls=(url,))

    def _download_file(
        self, name: str, url: str, target: Path, end_marker: bytes = b"", advice: str = ""
    ) -> LocatedFile:
        url = apply_ncbi_mirror(url)
        remedy = (
            f"Download {url} manually and save it as {target}, "
            f"or as {name} in a directory passed with --data.{advice}"
        )
        if self.offline:
            raise MissingDataError(
                f"{name} is not available locally, and --offline is set. {remedy}"
            )
        from restudy.data.download.http_client import DownloadError, download_file

        try:
            path = _write_to_cache(url, target, lambda path: download_file(url, path, end_marker))
        except DownloadError as error:
            error_type = RemoteFileNotFoundError if error.status == 404 else MissingDataError
            raise error_type(f"{name} could not be downloaded: {error}. {remedy}") from error
        record = FileRecord(path=name, sha256=compute_file_sha256(path))
        return LocatedFile(path, record, is_temporary=path != target)


def _write_to_cache(url: str, target: Path, write_file: Callable[[Path], None]) -> Path:
    """Write to `target`, or to a temporary file if the cache is read-only or full."""
    with suppress(OSError):
        write_file(target)
        return target
    try:
        path = _create_temporary_directory(url, target) / target.name
        if not path.is_file():
            write_file(path)
    except OSError as error:
        raise DataError(
            f"neither {target} nor a temporary directory can be written: {error.strerror}. "
            "Set RESTUDY_CACHE to a writable directory with free space."
        ) from error
    return path


@cache
def _create_temporary_directory(url: str, target: Path) -> Path:
    """Return one directory for each download, which is deleted when this process exits."""
    directory = tempfile.mkdtemp(prefix="restudy-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)


def _find_files(
    name: str, directories: tuple[Path, ...], stored_names: Sequence[str] = ()
) -> Iterator[LocatedFile]:
    name = posixpath.normpath(name)
    for directory, stored_name in product(directories, stored_names or [name]):
        path = directory / stored_name
        # Unlike Path.is_file, this is false for a name that the operating system rejects.
        if os.path.isfile(path):  # noqa: PTH113
            entries, sha256 = read_provenance(directory), compute_file_sha256(path)
            entry = entries.get(stored_name) or entries.get(name) or FileProvenance()
            record = FileRecord(path=name, sha256=sha256, fidelity=entry.fidelity, note=entry.note)
            yield LocatedFile(path, record, origin_urls=entry.get_urls(sha256))
