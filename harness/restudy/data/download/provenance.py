"""A data directory's provenance.json: the fidelity and the origin of each file."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from restudy.cache.atomic import write_atomically
from restudy.errors import DataError
from restudy.results import Fidelity

FILE_NAME = "provenance.json"


class FileProvenance(BaseModel, extra="allow"):
    """One entry of provenance.json. Keys that restudy does not define are preserved."""

    fidelity: Fidelity = "original"
    note: str = ""
    urls: tuple[str, ...] = ()
    """The URLs that served the content whose checksum is `sha256`."""
    sha256: str = ""

    def get_urls(self, sha256: str) -> tuple[str, ...]:
        """Return the URLs of the file with this checksum: none if the user has replaced it."""
        return self.urls if sha256 == self.sha256 else ()


_ENTRIES = TypeAdapter(dict[str, FileProvenance])


def read_provenance(directory: Path) -> dict[str, FileProvenance]:
    """Return the entries of `directory`'s provenance.json by relative path; none if absent."""
    path = directory / FILE_NAME
    if not path.is_file():
        return {}
    try:
        return _ENTRIES.validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ", ".join(map(str, first_error["loc"])) or "the top level"
        reason = f"at {location}: {first_error['msg']}"
    except (OSError, ValueError) as error:
        reason = str(error)
    raise DataError(
        f'{path} should map each path to {{"fidelity": "original" or "partial", '
        f'"note": TEXT}}: {reason}.'
    )


def update_provenance(directory: Path, name: str, **fields: Any) -> None:
    """Set `fields` in the entry for the relative path `name`, and preserve everything else."""
    entries = read_provenance(directory)
    entry = entries.get(name, FileProvenance())
    if all(getattr(entry, field) == value for field, value in fields.items()):
        return
    entries[name] = entry.model_copy(update=fields)
    with write_atomically(directory / FILE_NAME) as temporary_path:
        temporary_path.write_bytes(
            _ENTRIES.dump_json(entries, indent=2, exclude_unset=True) + b"\n"
        )
