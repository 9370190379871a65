"""Finds classes inside free text, such as the titles and descriptions of a series' samples."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from restudy.cli.scaffolding.outcome_inference import MAX_CLASS_COUNT, ValueCountsByColumn

PHRASE_COLUMNS = ("title", "source_name", "description", "description 1")
"""The columns that are searched for a phrase in parentheses."""
_DERIVED_NAME_PATTERN = re.compile(rf"({'|'.join(PHRASE_COLUMNS)}) (word \d+|phrase)")


def find_text_classes(characteristics: ValueCountsByColumn) -> dict[str, dict[str, int]]:
    """Return columns such as `title word 2`, with their value counts, for `build_derivation`.

    A column's values are in an order in which the first that a text contains is its own.
    """
    columns = {}
    for source, suffix, part_by_text in _iterate_parts(characteristics):
        counts: Counter[str] = Counter()
        for text, part in part_by_text.items():
            counts[part] += characteristics[source][text]
        values = sorted(counts, key=len, reverse=True)
        if 2 <= len(values) <= min(MAX_CLASS_COUNT, len(part_by_text) - 1) and all(
            next(value for value in values if value.casefold() in text.casefold()) == part
            for text, part in part_by_text.items()
        ):
            columns[f"{source} {suffix}"] = {value: counts[value] for value in values}
    return columns


def build_derivation(column: str, characteristics: ValueCountsByColumn) -> dict[str, Any]:
    """Return the `derive` setting for a column of `find_text_classes`, and {} for any other."""
    if (match := _DERIVED_NAME_PATTERN.fullmatch(column)) is None:
        return {}
    cases = {value: {match[1]: {"contains": value}} for value in characteristics[column]}
    return {column: {"cases": cases}}


def _iterate_parts(
    characteristics: ValueCountsByColumn,
) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """Yield a source column, a suffix for the derived name, and one part of each of its texts."""
    words = {t: re.findall(r"[^\W\d_]{2,}", t) for t in characteristics.get("title", {})}
    for index in range(min(map(len, words.values()), default=0)):
        yield "title", f"word {index + 1}", {title: words[title][index] for title in words}
    for source in PHRASE_COLUMNS:
        texts = characteristics.get(source, {})
        phrases = {t: match[1] for t in texts if (match := re.search(r"\(\s*([^()]*\w)\s*\)", t))}
        if len(phrases) == len(texts):
            yield source, "phrase", phrases
