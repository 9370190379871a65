"""Recognises the entries of restudy 0.1, which are never read but count towards the size limit."""

import re
import zlib
from pathlib import Path

from restudy.cache.directory import FITS_SUBDIRECTORY, TABLES_SUBDIRECTORY

MAX_HEADER_BYTES = 2**30
_FIT_PATH = re.compile(rf"{FITS_SUBDIRECTORY}/[0-9a-f]{{2}}/([0-9a-f]{{30}}|tmp[a-z0-9_]{{8}})")
_FIT_START = re.compile(rb'[0-9a-f]{32}(\[|\{"values": \{)')
_TABLE_PATH = re.compile(rf"{TABLES_SUBDIRECTORY}/([0-9a-f]{{64}}|\.[0-9a-f]{{32}}\.part)")


def is_legacy_entry(cache_directory: Path, relative_path: str) -> bool:
    """Return whether both the path and the content are those of an entry or its temporary file.

    A fit is a 32-digit hash followed by JSON. A table is a line with the CRC-32 of the next line.
    """
    if _FIT_PATH.fullmatch(relative_path):
        with (cache_directory / relative_path).open("rb") as file:
            return _FIT_START.match(file.read(64)) is not None
    if _TABLE_PATH.fullmatch(relative_path):
        with (cache_directory / relative_path).open("rb") as file:
            checksum = file.readline(11).removesuffix(b"\n")
            header = file.readline(MAX_HEADER_BYTES) if checksum.isdigit() else b""
        return header.endswith(b"]\n") and zlib.crc32(header[:-1]) == int(checksum)
    return False
