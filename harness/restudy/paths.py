"""Relative paths for files that refer to other files."""

import os
from pathlib import Path


def get_relative_path(directory: Path, target: Path) -> str:
    """Return the POSIX path from `directory` to `target`; absolute if their drives differ.

    A symbolic link at `target` itself is not resolved.
    """
    directory, target = directory.resolve(), target.parent.resolve() / target.name
    if directory.drive != target.drive:
        return target.as_posix()
    return Path(os.path.relpath(target, directory)).as_posix()
