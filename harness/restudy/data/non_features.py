"""The rule for which rows or columns of a feature table are not features."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from restudy.core.cell_values import to_comparison_key
from restudy.data.feature_matrix import format_examples
from restudy.stats.arrays import Bools, Floats

_ENDPOINT = (
    r"(os|pfs|dfs|rfs|dss|dmfs|drfs|lrfs|efs|mfs|css|bcss|pfi|dfi|bcr|tdm|ttp|ttr|fu"
    r"|(disease|progression|relapse|recurrence|event|metastasis)_free(_interval)?"
    r"|(\w+_)?(surv|survival(_(from|since|after)_[a-z]+)?|follow_?up))"
)
_DURATION = r"((?<=_)t|^t|time|(time_?)?(in_)?(days?|weeks?|months?|years?|yrs))"
_EVENT = r"(death|event|relapse|recurrence|progression|(\w+_)?metastasis|last_\w+|new_tumor\w*)"
NAME_PATTERNS = {
    "The outcome, ids and unassigned reads are not features": re.compile(
        r"_*(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"  # HTSeq
        r"|n_(unmapped|multimapping|nofeature|ambiguous)"  # STAR
        r"|x__\w+|unassigned_\w+"  # HTSeq through R's make.names; featureCounts
    ),
    "Diagnostics of the feature extraction are not features": re.compile(
        r"(\w+_)?(diagnostics|general_info)_\w+"
    ),
    "Follow-up times are part of the outcome, and are not features": re.compile(
        rf"{_ENDPOINT}_?{_DURATION}_*|{_DURATION}_(of_)?{_ENDPOINT}"
        rf"|{_DURATION}_to_{_EVENT}(_{_DURATION})?_*|{_EVENT}_{_DURATION}(_to)?_*"
        r"|(follow_?up|survival)_(duration|length)|(duration|length)_of_(follow_?up|survival)"
        r"|time|os|pfs|dfs|rfs|dmfs|follow_?up|(overall_)?survival"
    ),
}
"""By note, a pattern for the name in lower case, with "_" for each run of other characters."""
GENERATED_HEADER = re.compile(
    r"(?i)|unnamed: ?\d+(\.\d+)*|unnamed\.\.\d+|\.\.\.\d+|__index_level_\d__"
)
"""The names that pandas and R give to a column that had none."""
_INDEX_HEADER = re.compile(r"(?i)|unnamed(: ?|\.\.)0(\.\d+)*|\.\.\.1|__index_level_\d__")
"""Those of `GENERATED_HEADER` that a table's first column gets."""
ROW_NUMBER_HEADER = re.compile(
    r"(?i)x(\.?\d)?|v1|column ?1|_c0|index|level_0|rn|row([ _.]?(names?|number|id))?|no\.?|nr\.?|#"
)
"""Names that row numbers often have, and that a measurement may have too."""
MIN_UNNAMED_RUN_LENGTH = 20
"""Under any other name, integers are row numbers if at least this many count upwards."""
SUMMARY_NAME = re.compile(
    r"((grand|col|column|row)_?)?(totals?|sums?|means?|average)(_(counts?|reads))?|lib(rary)?_?size"
)


def find_non_features(
    names: Sequence[str], values: Floats, excluded_names: Iterable[str]
) -> tuple[Bools, list[str]]:
    """Return the mask of the `names` that are not features, and a note for each reason.

    `values` has the shape (samples, names), with the samples in file order. `excluded_names` are
    the outcome's and the patient's columns.
    """
    excluded_keys = set(map(to_comparison_key, excluded_names))
    keys = [re.sub(r"[^\w]+", "_", name.casefold()) for name in names]
    masks = {
        note: np.array([bool(pattern.fullmatch(key)) for key in keys], dtype=bool)
        for note, pattern in NAME_PATTERNS.items()
    }
    outcome_note = next(iter(masks))
    is_unassigned = masks[outcome_note].copy()
    if excluded_keys:
        masks[outcome_note] |= np.array(
            [to_comparison_key(name) in excluded_keys for name in names], dtype=bool
        )
    masks["Row numbers are not features"] = _find_row_numbers(names, values)
    is_excluded = np.logical_or.reduce(list(masks.values()))
    masks["Totals and means of the features are not features"] = _find_summaries(
        keys, values, ~is_excluded, is_unassigned
    )
    is_excluded, notes = np.zeros(len(names), dtype=bool), []
    for note, mask in masks.items():
        if indices := np.flatnonzero(mask & ~is_excluded).tolist():
            notes.append(f"{note}: {format_examples(names[index] for index in indices)}.")
        is_excluded |= mask
    return is_excluded, notes


def are_row_numbers(name: str, numbers: Floats) -> bool:
    """Return whether `numbers`, of shape (rows,), number the rows of a table under `name`.

    Rows may have been removed or reordered since, if `name` suggests row numbers.
    """
    if not ((numbers >= 0) & (numbers == np.floor(numbers))).all():
        return False
    distinct_count, steps = len(np.unique(numbers)), np.diff(numbers)
    is_increasing = (steps > 0).all()
    if GENERATED_HEADER.fullmatch(name):
        # Concatenated tables repeat their row numbers.
        is_index = distinct_count > len(numbers) / 4 and numbers.max() <= 10 * len(numbers)
        # A shuffled subset of a larger table keeps distinct row numbers of any size.
        is_subset = _INDEX_HEADER.fullmatch(name) and distinct_count == len(numbers)
        return bool(is_increasing or is_index or is_subset)
    if ROW_NUMBER_HEADER.fullmatch(name):
        is_index = distinct_count == len(numbers) and numbers.max() <= 1.5 * len(numbers)
        return len(numbers) > 2 and bool(is_increasing or is_index)
    return len(numbers) >= MIN_UNNAMED_RUN_LENGTH and bool(is_increasing and np.median(steps) == 1)


def _find_row_numbers(names: Sequence[str], values: Floats) -> Bools:
    first_values = values[:MIN_UNNAMED_RUN_LENGTH]
    is_increasing = (first_values[1:] > first_values[:-1]).all(axis=0)
    is_increasing &= len(values) >= MIN_UNNAMED_RUN_LENGTH
    mask = np.zeros(len(names), dtype=bool)
    for index, name in enumerate(names):
        if (
            is_increasing[index]
            or GENERATED_HEADER.fullmatch(name)
            or ROW_NUMBER_HEADER.fullmatch(name)
        ):
            mask[index] = are_row_numbers(name, values[:, index])
    return mask


def _find_summaries(
    keys: list[str], values: Floats, is_feature: Bools, is_unassigned: Bools
) -> Bools:
    """Return the mask of the features that are named as a sum or mean of the others, and are it."""
    mask = np.array([bool(SUMMARY_NAME.fullmatch(key)) for key in keys], dtype=bool)
    is_measurement = is_feature & ~mask
    if not (mask.any() and is_measurement.any()):
        return np.zeros_like(mask)
    summaries = []
    for is_included in (is_measurement, is_measurement | is_unassigned):
        is_present = ~np.isnan(values) & is_included
        sums = values.sum(axis=1, where=is_present)
        summaries += [sums, sums / np.maximum(is_present.sum(axis=1), 1)]
    for index in np.flatnonzero(mask):
        mask[index] = any(np.allclose(each, values[:, index], 1e-3, 0.005) for each in summaries)
    return mask
