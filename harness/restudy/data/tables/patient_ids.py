"""Normalizes the ids of samples and patients, and parses patient ids from a characteristic."""

import re
from collections.abc import Iterable

from restudy.core.cell_values import to_id_key
from restudy.spec.schema.cohort_spec import PatientRule

_SEPARATORS = r"\s!-/:-@\[-`{-~\u2010-\u2015\u2212"
"""A character class of white space, ASCII punctuation and dashes."""
_TOKEN_PATTERN = re.compile(rf"\d+|[^\d{_SEPARATORS}]+")
_R_PREFIX_PATTERN = re.compile(r"^x(?=\d)")
_GENERIC_WORD_PATTERN = re.compile(
    r".{1,2}|sample|samp|smp|specimen|patient|pat|subject|subj|sub|participant|donor|case|control"
    r"|ctrl|tumou?r|normal|row|col|obs|rep|array|lib|library|well|index"
)
_MAX_GENERIC_DIGIT_COUNT = 5
_BARCODE_PATTERN = re.compile(
    r"(TCGA[-._][A-Z0-9]{2}[-._][A-Z0-9]{4}|TARGET[-._]\d{2}[-._][A-Z0-9]{6})(?:[-._]|$)",
    re.IGNORECASE,
)


def normalize_id(text: str) -> str:
    """Return the form in which ids are compared: "P_007", "p7" and "P.07" all give "p-7".

    It ignores case, separators, leading zeros, a trailing .0, and the X that R puts before a digit.
    The result is empty if `text` has only separators.
    """
    tokens = _TOKEN_PATTERN.findall(_R_PREFIX_PATTERN.sub("", to_id_key(text)))
    return "-".join(token.lstrip("0") or "0" for token in tokens)


def is_generic_id(normalized_id: str) -> bool:
    """Return whether unrelated tables could both use this id, as they do 17, S17 or sample_17."""
    tokens = normalized_id.split("-")
    digit_count = sum(len(token) for token in tokens if token.isdecimal())
    return digit_count <= _MAX_GENERIC_DIGIT_COUNT and all(
        token.isdecimal() or _GENERIC_WORD_PATTERN.fullmatch(token) for token in tokens
    )


def get_global_id(patient: str) -> str:
    """Return the normalized id in an entry of `SampleMetadata.patients`, or "" if it has none.

    A table's sample without a patient id has the entry TABLE:SAMPLE, which is local to that table.
    """
    return "" if ":" in patient else normalize_id(patient)


def parse_barcode(text: str) -> str:
    """Return the normalized participant of a TCGA or TARGET barcode, or "" for other text."""
    match = _BARCODE_PATTERN.match(text)
    return normalize_id(match[1]) if match else ""


def parse_patient_id(text: str, rule: PatientRule) -> str:
    """Return `text` after the edits of `rule`, normalized. It is empty if the id is missing."""
    if rule.after and rule.after in text:
        text = text.partition(rule.after)[2].strip()
    if rule.before:
        text = text.partition(rule.before)[0].strip()
    text = text.removeprefix(_get_longest(filter(text.startswith, rule.strip_prefix))).strip()
    text = text.removesuffix(_get_longest(filter(text.endswith, rule.strip_suffix))).strip()
    if prefix := _get_longest(filter(text.startswith, rule.replace_prefix)):
        text = rule.replace_prefix[prefix] + text.removeprefix(prefix)
    if text.isdecimal():
        text = rule.number_prefix + text
    return parse_barcode(text) or normalize_id(text)


def _get_longest(affixes: Iterable[str]) -> str:
    return max(affixes, key=len, default="")
