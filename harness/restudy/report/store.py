"""Reads and serializes results.json. Equal results give identical bytes."""

import json
import math
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from restudy.errors import DataError, MissingDataError
from restudy.results import Results

RESULTS_FILE = "results.json"
SIGNIFICANT_DIGITS = 6
LINE_WIDTH = 100
MAX_BYTES = 200_000_000


def serialize_results(results: Results) -> str:
    """Return strict JSON with one claim or figure per line, so that a change reads well in git."""
    return _format_indented(_convert_to_json_types(results), "") + "\n"


def normalize_results(results: Results) -> Results:
    """Return `results` as they would be read back from results.json: rounded, and without NaN."""
    return Results.model_validate(_convert_to_json_types(results))


def get_results_path(path: Path) -> Path:
    """Return the results.json in `path` if that is a directory, and otherwise `path`."""
    return path / RESULTS_FILE if path.is_dir() else path


def read_results(path: Path | str) -> Results:
    """Read results.json, given the file or its report directory.

    Raise MissingDataError if it cannot be read, and DataError if it holds no valid results.
    """
    file = get_results_path(Path(path))
    remedy = f"Name a {RESULTS_FILE} that `restudy run` wrote, or the directory that contains it."
    try:
        if (size := file.stat().st_size) > MAX_BYTES:
            raise DataError(f"{file} has {size:,} bytes; the limit is {MAX_BYTES:,}. {remedy}")
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise MissingDataError(f"Cannot read {file}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"Expected JSON in {file}, but: {error}. {remedy}") from error
    if isinstance(content, dict) and content.get("format", 1) != 1:
        raise DataError(
            f"Expected results of format 1 in {file}, found format {content['format']!r}. "
            "Upgrade restudy, or run the study again."
        )
    try:
        return Results.model_validate(content)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "the top level"
        raise DataError(
            f"Expected restudy's results in {file}, but at {location}: {first_error['msg']}. "
            f"{remedy}"
        ) from error


def _convert_to_json_types(value: object) -> Any:
    """Round floats. A non-finite one becomes None, as does a record or tuple that requires it."""
    if isinstance(value, float):
        return _round_float(value) if math.isfinite(value) else None
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        record = {name: _convert_to_json_types(getattr(value, name)) for name in fields}
        is_complete = all(record[name] is not None for name in fields if fields[name].is_required())
        return record if is_complete else None
    if isinstance(value, dict):
        converted = {key: _convert_to_json_types(item) for key, item in value.items()}
        return {key: item for key, item in converted.items() if item is not None}
    if isinstance(value, list | tuple):
        items = [_convert_to_json_types(item) for item in value]
        return None if isinstance(value, tuple) and None in items else items
    return value


def _round_float(value: float) -> float:
    digit_count = max(SIGNIFICANT_DIGITS, len(str(int(abs(value)))))
    return float(f"{value:.{digit_count}g}") + 0.0  # Adding zero turns -0.0 into 0.0.


def _format_compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _format_indented(value: object, indent: str) -> str:
    """Break a long mapping or list of records into lines. A `Spread` stays on one."""
    compact = _format_compact(value)
    if len(compact) <= LINE_WIDTH:
        return compact
    item_indent = indent + " "
    if isinstance(value, dict) and "values" not in value:
        lines = [
            f"{item_indent}{_format_compact(key)}: {_format_indented(item, item_indent)}"
            for key, item in value.items()
        ]
    elif isinstance(value, list) and isinstance(value[0], dict):
        lines = [item_indent + _format_compact(item) for item in value]
    else:
        return compact
    return f"{compact[0]}\n" + ",\n".join(lines) + f"\n{indent}{compact[-1]}"
