"""Replaces a report's generated files as one transaction, and preserves user files."""

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter

from restudy.cache.atomic import write_atomically
from restudy.errors import RestudyError
from restudy.report.store import RESULTS_FILE

MANIFEST_FILE = "restudy-manifest.json"
FIGURES_DIRECTORY = "figures"

logger = logging.getLogger(__name__)


def compute_checksum(content: bytes) -> str:
    """Return 16 hex digits that ignore line endings, which git may convert."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


class ReportDirectory:
    """One study's report directory, as it was when this object was created.

    A file counts as generated only while it has the checksum in the manifest. Any other file is
    the user's: it is never deleted, and is backed up before it is replaced. File names are POSIX
    paths relative to `path`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._directories = (path / FIGURES_DIRECTORY, path)
        for directory in reversed(self._directories):
            if directory.is_symlink() or directory.is_file():
                raise RestudyError(
                    f"Expected a directory or nothing at {directory}, found a link or a file. "
                    "Move it, or choose another --out."
                )
        self._manifest: dict[str, dict[str, str]] = {}
        self._generated_files: dict[str, bytes] = {}
        with suppress(OSError, ValueError):  # Without a manifest, every file is the user's.
            content = (path / MANIFEST_FILE).read_bytes()
            self._manifest = TypeAdapter(dict[str, dict[str, str]]).validate_json(content)
            self._generated_files[MANIFEST_FILE] = content
        # Names come from the directory, because those in the manifest could point outside it.
        for file in [*path.glob("*"), *path.glob(f"{FIGURES_DIRECTORY}/*")]:
            name = file.relative_to(path).as_posix()
            if name in self._manifest and file.is_file():
                content = file.read_bytes()
                if compute_checksum(content) == self._manifest[name].get("sha256"):
                    self._generated_files[name] = content

    @property
    def spec_key(self) -> str:
        """The key of the spec file that the report came from; "" if none is recorded."""
        has_results = (self.path / RESULTS_FILE).is_file()
        return self._manifest.get(RESULTS_FILE, {}).get("spec", "") if has_results else ""

    def get_cached_figure(self, name: str, fingerprint: str) -> bytes | None:
        """Return the existing figure `name`, if it is unedited and has this `fingerprint`."""
        is_current = self._manifest.get(name, {}).get("data") == fingerprint
        return self._generated_files.get(name) if is_current else None

    def replace_files(
        self, files: Mapping[str, bytes], figure_fingerprints: Mapping[str, str], spec_key: str = ""
    ) -> None:
        """Write `files` in order, then the manifest, and delete the other generated files.

        If a write fails, every file is restored.
        """
        manifest = _serialize_manifest(files, figure_fingerprints, spec_key or self.spec_key)
        files = {**files, MANIFEST_FILE: manifest}
        old_files = {name: self._read_file(name) for name in files}
        changed_files = {name: new for name, new in files.items() if new != old_files[name]}
        new_directories = [path for path in self._directories if not path.exists()]
        try:
            self._write_files(changed_files)
        except BaseException:
            for name, content in changed_files.items():
                if self._read_file(name) == content:
                    self._restore_file(name, old_files[name])
            for directory in new_directories:
                with suppress(OSError):
                    directory.rmdir()
            raise
        for name in self._generated_files.keys() - files.keys():
            (self.path / name).unlink(missing_ok=True)

    def _read_file(self, name: str) -> bytes | None:
        path = self.path / name
        return path.read_bytes() if path.is_file() else None

    def _write_files(self, files: Mapping[str, bytes]) -> None:
        """Write every temporary file before any replaces its target."""
        with ExitStack() as writes:
            for name in reversed(list(files)):  # The stack exits in reverse order.
                writes.enter_context(write_atomically(self.path / name)).write_bytes(files[name])
            for name in files:
                if name not in self._generated_files and (self.path / name).exists():
                    _back_up_file(self.path / name)

    def _restore_file(self, name: str, content: bytes | None) -> None:
        if content is None:
            (self.path / name).unlink()
        else:
            with write_atomically(self.path / name) as temporary_path:
                temporary_path.write_bytes(content)


def _serialize_manifest(
    files: Mapping[str, bytes], figure_fingerprints: Mapping[str, str], spec_key: str
) -> bytes:
    entries = {name: {"sha256": compute_checksum(content)} for name, content in files.items()}
    for name, fingerprint in figure_fingerprints.items():
        entries[name]["data"] = fingerprint
    if spec_key:
        entries[RESULTS_FILE]["spec"] = spec_key
    lines = [f" {json.dumps(name)}: {json.dumps(entries[name])}" for name in sorted(entries)]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _back_up_file(path: Path) -> None:
    candidates = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
    backup_path = next(path for path in candidates if not path.exists(follow_symlinks=False))
    shutil.copy2(path, backup_path)
    logger.warning(
        "%s was edited or not written by restudy, so it is backed up as %s.", path, backup_path.name
    )
