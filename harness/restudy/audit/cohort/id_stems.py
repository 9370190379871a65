"""Extracts the part of sample ids or titles that may be a patient's id: P003 of P003_visit1."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from restudy.audit.cohort.column_names import is_grouping_name
from restudy.data.tables.patient_ids import normalize_id

# The patterns apply to normalized ids, whose words and numbers are joined by hyphens.
_VISIT = (
    r"(?:(?:pre|post)(?:-?(?:treatment|therapy|tx|op))?|before|after|baseline|follow-?up"
    r"|(?:visit|time-?point|week|day|cycle)-\d+)"
)
_VISIT_PATTERN = re.compile(rf"{_VISIT}\b")
_LEADING_VISIT_PATTERN = re.compile(rf"({_VISIT})-(\D.*)")
_PATIENT_WORD_PATTERN = re.compile(r"(?:patient|pat|pt|subject|subj|donor|participant)$")
_TCGA_PARTICIPANT_PATTERN = re.compile(r"(?i)TCGA[-._][A-Z\d]{2}[-._][A-Z\d]{4}(?![A-Z\d])")
_MAX_NUMBERS_PER_STEM = 3
_MIN_LABELLED_FRACTION = 0.9


@dataclass(frozen=True)
class StemColumn:
    """A candidate for a column of patient ids."""

    cells: list[str]
    """Each sample's stem, or "" if it has none."""
    evidence: Literal["format", "patient word", "none"]
    """What the text alone shows. "format" is a TCGA barcode, or a stem with a visit's label.
    A "patient word", as in pt3, is weaker: each class may number its patients from 1."""


def generate_stem_columns(identifiers: Sequence[str]) -> Iterator[StemColumn]:
    """Yield the TCGA participants, and the other ids up to their first, second and third number.

    A stem that ends in the number of a batch, site or plate is omitted. So is a column whose
    remainders identify the samples alone, as in B1_017, unless it has a patient word.
    """
    matches = {text: _TCGA_PARTICIPANT_PATTERN.search(text) for text in identifiers}
    if any(matches.values()):
        yield StemColumn([m[0] if (m := matches[text]) else "" for text in identifiers], "format")
    texts = ["" if matches[text] else _move_visit_last(normalize_id(text)) for text in identifiers]
    for number_count in range(1, _MAX_NUMBERS_PER_STEM + 1):
        parts = [_split_identifier(text, number_count) for text in texts]
        if not (present := [part for part in parts if part[0]]):
            continue
        cells = [stem for stem, _, _ in parts]
        _, words, remainders = zip(*present, strict=True)
        has_few_remainders = 2 * len(set(remainders)) <= len(remainders)
        if has_few_remainders and _are_labels(_VISIT_PATTERN, [*filter(None, remainders)]):
            yield StemColumn(cells, "format")
        elif _are_labels(_PATIENT_WORD_PATTERN, words):
            yield StemColumn(cells, "patient word")
        elif has_few_remainders:
            yield StemColumn(cells, "none")


def _move_visit_last(text: str) -> str:
    """Convert "pre-p-3" to "p-3-pre". "pre-3" is unchanged, since it may be generic numbering."""
    match = _LEADING_VISIT_PATTERN.fullmatch(text)
    return f"{match[2]}-{match[1]}" if match else text


def _split_identifier(text: str, number_count: int) -> tuple[str, str, str]:
    """Return the stem with `number_count` numbers, its last word and the remainder; or three ""."""
    match = re.fullmatch(rf"((?:\D*\d+\b){{{number_count}}})-?(.*)", text)
    if not match:
        return "", "", ""
    words = [token for token in match[1].split("-") if not token.isdecimal()]
    last_word = words[-1] if words else ""
    is_numbered_group = is_grouping_name(last_word) and match[1].split("-")[-2] == last_word
    return ("", "", "") if is_numbered_group else (match[1], last_word, match[2])


def _are_labels(pattern: re.Pattern[str], texts: Sequence[str]) -> bool:
    """Return whether `texts` is not empty, and nearly all of it starts with `pattern`."""
    return bool(texts) and (
        sum(bool(pattern.match(text)) for text in texts) >= _MIN_LABELLED_FRACTION * len(texts)
    )
