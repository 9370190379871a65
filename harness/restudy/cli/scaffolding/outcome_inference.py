"""Infers which characteristic a study predicts, from the names and values of the columns."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from restudy.cli.inspection_text import format_value_counts
from restudy.core.cell_values import MISSING_CODES, to_comparison_key
from restudy.data.tables.sample_columns import resolve_column_name
from restudy.errors import SpecError
from restudy.report.formatting import sanitize_text
from restudy.spec.schema.cohort_spec import OutcomeSpec

type ValueCountsByColumn = Mapping[str, Mapping[str, int]]

MIN_CLASS_SIZE = 3
PREFERRED_CLASS_SIZE = 4
"""Smaller classes count only in a column that has fewer than two of this size."""
MAX_CLASS_COUNT = 10
MIN_BALANCED_FRACTION = 0.1
MAX_LABEL_LENGTH = 40
MAX_LISTED_CANDIDATES = 12
NAME_PRIORITIES = (
    (r"^title word|^description ([2-9]|1\d)", -10),
    (r"predict|signature|score", -2),
    (r"^(source_name|description)", -1),
    (r"(?<![a-z])site|source|cent(er|re)|sex|gender|race|ethnic|(?<![a-z])age(?![a-z])", -4),
    (r"pcr|respon|outcome|label|target", 8),
    (r"relaps|recurr|event|death|vital|progress|metasta|surviv|resistan|^(os|[dpr]fs)(\b|_)", 6),
    (r"diagnos|disease|condition|case|phenotype", 4),
    (r"treat|compound|drug|agent|genotype|infect|expos|stimul|class|group|status|state", 2),
    (r"type|tissue|stage|grade", 1),
)
"""The first pattern that a column's name matches gives its priority; no match gives 0."""
TECHNICAL_NAME_PATTERN = re.compile(
    r"batch|platform|series|scanner|instrument|replicate|^flag"
    r"|(?<![a-z])(qc|lane|lot|plate|slide|run|flag|id|date)(?![a-z])"
)
TECHNICAL_VALUE_PATTERN = re.compile(
    r"protocol|sequencing|batch|keywords|(?<![a-z])rep(licate)?[ _#]*\d|\.([ct]sv|txt|bed|xlsx?)\b"
)
POSITIVE_PATTERN = re.compile(
    r"1|yes|y|true|p|pos|positive|pcr|cr|r|responder|response|sensitive|case|tumou?r|cancer|dead"
    r"|deceased|died|recurred.*|recurrence|relapsed?|progress(ed|ion)|disease|infected|treated"
)
NEGATIVE_PATTERN = re.compile(
    r"0|no|n|false|neg|negative|rd|nr|non.*|not? .*|.*control|normal.*|healthy.*|alive|living"
    r"|censored|.*free|untreated|mock|vehicle|wt|wild.?type"
)


def infer_outcome(
    characteristics: ValueCountsByColumn, column: str | None, positive: str | None
) -> OutcomeSpec:
    """Return the outcome, inferring `column` and `positive` where they are None."""
    if column is None:
        column = rank_outcome_columns(characteristics)[0]
    else:
        column = resolve_column_name(column, characteristics, "--outcome")
    if positive is not None:
        return OutcomeSpec(column=column, positive=(positive,))
    classes = list(_count_classes(characteristics[column]))
    if not 2 <= len(classes) <= MAX_CLASS_COUNT:
        raise SpecError(
            f"Expected 2 to {MAX_CLASS_COUNT} values of '{column}' with at least {MIN_CLASS_SIZE} "
            f"samples each, got {len(classes)}. Name another --outcome, or its --positive value."
        )
    if len(classes) > 2:
        return OutcomeSpec(column=column, classes={name: (name,) for name in classes})
    # The sort is stable, so on a tie the rarer class is positive.
    negative, positive = sorted(classes, key=_get_polarity)
    return OutcomeSpec(column=column, positive=(positive,), negative=(negative,))


def rank_outcome_columns(
    characteristics: ValueCountsByColumn, multi_valued: Collection[str] = ()
) -> list[str]:
    """Return the columns that can be an outcome, the most likely first.

    A tie goes to fewer classes, then to values that are no sentences, then to the first. Raises
    SpecError, with the reason against each column that varies, if there is none.
    """
    sizes = {name: _count_classes(counts) for name, counts in characteristics.items()}
    problems = {
        name: _find_problem(name, counts, sizes[name], name in multi_valued)
        for name, counts in characteristics.items()
    }
    if candidates := [name for name, problem in problems.items() if not problem]:
        return sorted(candidates, key=lambda name: _get_sort_key(name, sizes[name]))
    varying_names = [name for name, counts in characteristics.items() if len(counts) > 1]
    varying_names.sort(key=lambda name: len(characteristics[name]))
    lines = [
        sanitize_text(f"{name} ({problems[name]}): {format_value_counts(characteristics[name])}")
        for name in varying_names[:MAX_LISTED_CANDIDATES]
    ]
    raise SpecError(
        f"No characteristic can be an outcome, which needs 2 to {MAX_CLASS_COUNT} values with at "
        f"least {MIN_CLASS_SIZE} samples each, in every series given. Choose one with --outcome "
        "and --positive, or add a table of the samples' outcomes as a further argument. "
        + "\n  ".join(["Those that vary:" if lines else "None varies.", *lines])
    )


def _find_problem(
    column: str, counts: Mapping[str, int], sizes: Mapping[str, int], is_multi_valued: bool
) -> str:
    """Return why `column` is not chosen as the outcome, or ""."""
    if is_multi_valued:
        return "a sample has several values"
    if len(sizes) > MAX_CLASS_COUNT or (len(sizes) < 2 and len(counts) > MAX_CLASS_COUNT):
        return "too many values"
    if len(sizes) < 2:
        return "too few samples per value"
    has_technical_values = all(TECHNICAL_VALUE_PATTERN.search(value.lower()) for value in sizes)
    is_technical = has_technical_values or TECHNICAL_NAME_PATTERN.search(column.lower())
    return "it describes the processing" if is_technical else ""


def _count_classes(value_counts: Mapping[str, int]) -> dict[str, int]:
    """Return the values that have enough samples with their counts, most common first.

    Return none unless they cover more than half of the samples that have a value.
    """
    first_spellings: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    for value, count in value_counts.items():
        if (key := to_comparison_key(value)) not in MISSING_CODES:
            sizes[first_spellings.setdefault(key, value)] += count
    for min_size in (PREFERRED_CLASS_SIZE, MIN_CLASS_SIZE):
        classes = {value: size for value, size in sizes.most_common() if size >= min_size}
        if len(classes) > 1 and 2 * sum(classes.values()) > sizes.total():
            return classes
    return {}


def _get_sort_key(column: str, sizes: Mapping[str, int]) -> tuple[int, int, int]:
    value_length = max(MAX_LABEL_LENGTH, *map(len, sizes))
    return -_get_priority(column, sizes), len(sizes), value_length


def _get_priority(column: str, sizes: Mapping[str, int]) -> int:
    """Return the name's priority, more for a case-control value, and less for tiny classes."""
    matches = (value for pattern, value in NAME_PRIORITIES if re.search(pattern, column.lower()))
    has_named_class = any(_get_polarity(value) and len(value) > 2 for value in sizes)
    largest_size, second_size, *_ = sizes.values()
    is_small = second_size < max(PREFERRED_CLASS_SIZE, MIN_BALANCED_FRACTION * largest_size)
    return next(matches, 0) + has_named_class - 3 * is_small


def _get_polarity(class_name: str) -> int:
    """Return 1 for a name that denotes a positive class, -1 for a negative one, and else 0.

    Of a code with its meaning, such as cBioPortal's 1:DECEASED, the meaning counts first.
    """
    code, _, meaning = to_comparison_key(class_name).partition(":")
    for key in filter(None, (meaning.strip(), code.strip())):
        polarity = bool(POSITIVE_PATTERN.fullmatch(key)) - bool(NEGATIVE_PATTERN.fullmatch(key))
        if polarity:
            return polarity
    return 0
