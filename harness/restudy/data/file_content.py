"""Reads a file's bytes, text and checksum, with decompression and size limits."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self
from zipfile import BadZipFile

from restudy.data.table_cache import get_table_cache
from restudy.errors import DataError
from restudy.text import decode_text

MAX_BYTES = 4 * 2**30
"""The maximum decompressed size of one file."""
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 128 * 2**20
"""Up to this size, a file may exceed `MAX_COMPRESSION_RATIO`."""
MAX_LINE_BYTES = 64 * 2**20
CHUNK_BYTES = 4 * 2**20
MIN_CACHED_CHECKSUM_BYTES = 2**20
"""Smaller files are quick to hash, and can change within the timestamp resolution."""
MIN_EXTRAPOLATED_BYTES = 32 * 2**20
"""After this many decompressed bytes, the limits apply to the extrapolated size of a file."""
_DECOMPRESSORS: list[tuple[bytes, Callable[[IO[bytes]], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh\d1AY&SY", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
]


def is_gzip(path: Path) -> bool:
    """Return whether the file starts with gzip's magic number."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def validate_file_size(size: int, name: str, compressed_size: int = MAX_BYTES) -> None:
    """Raise DataError if the decompressed `size` exceeds a limit. Both sizes are in bytes."""
    if size > min(MAX_BYTES, max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size)):
        raise DataError(
            f"{name} exceeds the limit for one file: {MAX_BYTES / 2**30:g} GiB decompressed, and "
            f"{MAX_COMPRESSION_RATIO} times its compressed size. "
            "Save only the data that the study needs."
        )


@dataclass(frozen=True)
class ByteSource:
    """A file, or a member of an archive, that may be compressed with gzip, bzip2 or xz."""

    name: str
    size: int
    """In bytes, as `open_stream` yields them."""
    open_stream: Callable[[], IO[bytes]]
    location: str
    """Identifies the source in messages about damage or access."""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Return the source for the file at `path`."""
        with _wrap_read_errors(str(path)):
            return cls(path.name, path.stat().st_size, lambda: path.open("rb"), str(path))

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> Self:
        """Return the source for `content`."""
        return cls(name, len(content), lambda: io.BytesIO(content), name)

    def iterate_chunks(
        self, chunk_size: int = CHUNK_BYTES, is_text: bool = True
    ) -> Generator[tuple[bytes, float]]:
        """Yield each decompressed chunk, with the fraction of the source that has been read.

        With `is_text`, a chunk of `chunk_size` bytes is extended to a line end.
        """
        validate_file_size(self.size, self.name)
        with _wrap_read_errors(self.location), self.open_stream() as stream:
            decompressor = _find_decompressor(stream)
            with decompressor(stream) if decompressor else stream as file:
                total_size = 0
                while chunk := file.read(chunk_size):
                    line_remainder = file.readline(MAX_LINE_BYTES) if is_text else b""
                    if len(line_remainder) == MAX_LINE_BYTES:
                        raise DataError(
                            f"{self.name} has a line longer than {MAX_LINE_BYTES // 2**20} MiB. "
                            "Check that it is a delimited text file."
                        )
                    total_size += len(chunk) + len(line_remainder)
                    fraction = stream.tell() / self.size
                    validate_file_size(total_size, self.name, self.size)
                    if total_size > MIN_EXTRAPOLATED_BYTES:
                        validate_file_size(int(total_size / fraction), self.name)
                    yield chunk + line_remainder, fraction

    def read_prefix(self) -> bytes:
        """Return the first 4 kB of the decompressed content."""
        with closing(self.iterate_chunks(4096, is_text=False)) as chunks:
            return next(chunks, (b"", 0))[0]

    def read_bytes(self) -> bytes:
        """Return the decompressed content."""
        return b"".join(chunk for chunk, _ in self.iterate_chunks(is_text=False))

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Open the decompressed content for random access."""
        with self.open_stream() as stream:
            is_plain_file = isinstance(stream, io.BufferedReader) and not _find_decompressor(stream)
            yield stream if is_plain_file else io.BytesIO(self.read_bytes())


def _find_decompressor(stream: IO[bytes]) -> Callable[[IO[bytes]], Any] | None:
    signature = stream.read(10)
    stream.seek(0)
    matches = (opener for pattern, opener in _DECOMPRESSORS if re.match(pattern, signature))
    return next(matches, None)


@contextmanager
def _wrap_read_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, BadZipFile, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"{location} cannot be read: {error.strerror}.") from error
        raise DataError(
            f"{location} is truncated or corrupt ({error}). Download it again."
        ) from error


def iterate_chunks(path: Path, chunk_size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Yield the decompressed content in chunks of `chunk_size` bytes, extended to a line end."""
    for chunk, _ in ByteSource.from_path(path).iterate_chunks(chunk_size):
        yield chunk


def read_file_prefix(path: Path) -> bytes:
    """Return the first 4 kB, without byte order mark or leading whitespace."""
    return strip_prefix(ByteSource.from_path(path).read_prefix())


def strip_prefix(prefix: bytes) -> bytes:
    """Return a file's `prefix` without byte order mark or leading whitespace."""
    return prefix.removeprefix(codecs.BOM_UTF8).lstrip()


def is_html(prefix: bytes) -> bool:
    """Return whether a file's `prefix` is that of an HTML or XML document."""
    return prefix[:20].lower().startswith((b"<!doctype", b"<html", b"<?xml", b"<head"))


def read_text(path: Path) -> str:
    """Return the decompressed, decoded content. Raise DataError if it is a web page."""
    if is_html(read_file_prefix(path)):
        raise DataError(f"{path} is a web page, not data. Download the file itself.")
    return decode_text(b"".join(iterate_chunks(path)))


def compute_file_sha256(path: Path) -> str:
    """Return the SHA-256 of the file's bytes as stored, in hexadecimal."""

    def hash_file() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    try:
        stat = path.stat()
        if stat.st_size < MIN_CACHED_CHECKSUM_BYTES:
            return hash_file()
        key = (path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        return get_table_cache().get_or_compute(key, hash_file)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
