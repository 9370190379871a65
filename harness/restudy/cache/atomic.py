"""Atomic file writes."""

import re
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_TEMPORARY_NAME = re.compile(r"\.restudy-([0-9a-f]{24})-[0-9a-f]{8}\.part")


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `target` only if the block succeeds.

    The path is in `target`'s directory, which is created if necessary. The block creates the file.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(_format_temporary_name(secrets.token_hex(12)))
    try:
        yield temporary_path
        temporary_path.replace(target)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise


def is_temporary_name(name: str) -> bool:
    """Return whether `write_atomically` generated the file name `name`."""
    match = _TEMPORARY_NAME.fullmatch(name)
    return match is not None and name == _format_temporary_name(match[1])


def _format_temporary_name(token: str) -> str:
    # The checksum identifies the file as restudy's even if a kill left it empty.
    return f".restudy-{token}-{zlib.crc32(token.encode()):08x}.part"
