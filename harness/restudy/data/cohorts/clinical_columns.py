"""Selects the characteristics that are known before treatment, by default from their names."""

import re

from restudy.core.cell_values import MAX_CATEGORY_COUNT, to_comparison_key
from restudy.core.target import Target
from restudy.data.tables.outcome_columns import find_after_outcome_keys, find_outcome_columns
from restudy.data.tables.sample_columns import SampleColumns, resolve_column_name
from restudy.errors import DataError
from restudy.spec.schema.cohort_spec import CohortSpec

# Any word outside these lists excludes a column: "pathologic stage" is assessed after surgery.
KEYWORDS_BY_VARIABLE = {
    "age": "age",
    "stage": "stage tstage tbefore t",
    "nodes": "nodal node nodes nbefore n",
    "grade": "grade",
    "er": "er estrogen oestrogen",
    "pr": "pr pgr progesterone",
    "her2": "her2",
}
NEUTRAL_WORDS = (
    "status ihc fish by receptor clinical ajcc tumor tumour histological histologic nottingham bmn "
    "breast cancer lymph at diagnosis diagnostic years yrs patient prechemo pre baseline"
)


def select_clinical_columns(
    columns: SampleColumns, spec: CohortSpec, target: Target
) -> tuple[str, ...]:
    """Return `spec.clinical`, or else the usable columns for age, stage, grade and receptors.

    Columns that hold the outcome, or that are known only after it, are excluded from either.
    """
    if spec.clinical is None:
        names = [name for name in columns if _has_clinical_name(name) and _is_usable(columns, name)]
    else:
        names = [resolve_column_name(name, columns, "clinical") for name in spec.clinical]
        for name in names:
            columns.validate_single_type(name, "clinical")
    outcome_columns = find_outcome_columns(columns, target)
    after_outcome_keys = find_after_outcome_keys(spec)
    return tuple(
        name
        for name in names
        if name not in outcome_columns and to_comparison_key(name) not in after_outcome_keys
    )


def describe_unreadable_columns(columns: SampleColumns) -> list[str]:
    """Return a note for each column that only its stray text keeps out of the default selection."""
    notes = []
    for name in filter(_has_clinical_name, columns):
        if len(columns.get_distinct_values(name, "clinical")) > MAX_CATEGORY_COUNT:
            try:
                columns.validate_single_type(name, "clinical")
            except DataError as error:
                notes.append(f"The clinical baseline omits '{name}'. {error}")
    return notes


def _has_clinical_name(name: str) -> bool:
    words = set(re.findall(r"[a-z0-9]+", re.sub(r"her.2", "her2", name.lower())))
    specific_words = words - set(NEUTRAL_WORDS.split())
    if words <= {"t", "n"}:
        return False
    return bool(specific_words) and any(
        specific_words - {"stage"} <= set(keywords.split())
        for keywords in KEYWORDS_BY_VARIABLE.values()
    )


def _is_usable(columns: SampleColumns, name: str) -> bool:
    """Return whether the column varies, is half complete, and is numeric or categorical."""
    try:
        present_cells = [cell for cell in columns[name] if cell]
        if len(set(present_cells)) > MAX_CATEGORY_COUNT:
            columns.parse_numeric_column(name, "clinical")
    except DataError:
        return False
    return len(set(present_cells)) > 1 and len(present_cells) >= len(columns.ids) / 2
