"""Interprets the names of characteristics, whatever their case and punctuation."""

import re
from collections.abc import Iterable

_QUALIFIER = r"(?:(?:bcr|tcga|unique|anon[a-z]*|deidentified|original|study|trial|clinical|gdc) ?)"
_ID_WORD = (
    r"(?:ids?|identifier|uid|uuid|guid|number|num|no|nr|code|barcode|key|name|label|index|ref"
    r"|accession)"
)
_PATIENT_ID_PATTERN = re.compile(
    rf"{_QUALIFIER}*(?:"
    r"(?:patient|pat|pt|subject|subj|donor|participant|individual|indiv|person|case|volunteer"
    rf"|animal|mouse|specimen|sample|submitter)s? ?{_QUALIFIER}?{_ID_WORD}?"
    rf"|{_ID_WORD} ?(?:of )?(?:patient|subject|donor|participant|case)"
    rf"|(?:medical )?(?:record|chart|nhs) ?{_ID_WORD}|(?:mrn|u?subjid|pid|eid|iid) ?{_ID_WORD}?"
    r")(?: ch)?(?: \d)?"
)
_GROUPING_PATTERN = (
    "(?:batch|site|cent(?:re|er)|hospital|institut[a-z]+|clinic|ward|lab|laboratory|series|study"
    "|cohort|platform|scanner|instrument|run|plate|well|lane|flow ?cell|chip|sentrix|slide|kit|pool"
    "|operator|surgeon|physician|date|day|month|year|time|visit|age|grade|stage|tnm|score|size"
    "|group|arm|treatment|dose|type|subtype|histology|diagnosis|pair|match[a-z]*|block)(?:id)?"
)


def normalize_name(name: str) -> str:
    """Return lower-case words and numbers, joined by spaces: "scanDate_2" gives "scan date 2"."""
    without_camel_case = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", without_camel_case))


def matches_word_pattern(name: str, pattern: str) -> bool:
    """Return whether the regular expression `pattern`, or its plural, matches words of `name`."""
    return re.search(rf"\b(?:{pattern})(?:e?s)?\b", normalize_name(name)) is not None


def is_patient_id_name(name: str) -> bool:
    """Return whether `name` says that equal values are one patient, as "MRN" or "subject_id" do."""
    return _PATIENT_ID_PATTERN.fullmatch(normalize_name(name)) is not None


def is_grouping_name(name: str) -> bool:
    """Return whether `name` is that of something that patients share, such as a site or an age."""
    return matches_word_pattern(name, _GROUPING_PATTERN)


def find_identifier_columns(column_names: Iterable[str]) -> list[str]:
    """Return the columns whose names suggest that they identify a patient or a specimen."""
    return [
        name
        for name in column_names
        if is_patient_id_name(name) or normalize_name(name) in ("title", "sample title")
    ]
