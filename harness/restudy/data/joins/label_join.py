"""Joins labels (a table's header or id column, or file names) to samples, by any unambiguous key.

A label matches a sample if it equals one of its names, contains one, or is part of one.
"""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from restudy.data.feature_matrix import find_repeated_names, format_examples
from restudy.data.tables.cell_grid import CellGrid
from restudy.data.tables.sample_matching import match_sample_ids
from restudy.errors import DataError

PLACEHOLDER = "{sample}"
"""Stands for the sample's name in a `sample_pattern`."""
MAX_ID_COLUMN_COUNT = 8
MAX_UNLISTED_ROW_COUNT = 12_000
"""Rows beyond the listed samples. With more, the rows are features, and slow to tokenize."""
MAX_NAME_TOKEN_COUNT = 24
MAX_LISTED_PATTERNS = 6
MIN_PARTIAL_FRACTION = 1 / 3
"""A partial join must match this fraction of the samples or of the labels, whichever are fewer."""
_TOKEN_PATTERN = re.compile(r"\d+|[^\W\d_]+|\+")
_TCGA_SAMPLE_TYPE_PATTERN = re.compile(re.escape(PLACEHOLDER) + r"[-._]([01])\d(?!\d)")

type SampleIdMappings = Sequence[Mapping[str, str]]
type _Tokens = tuple[str, ...]


class AmbiguousLabelsError(DataError):
    """Several labels match one sample. Each of `patterns` selects at most one per sample."""

    patterns: Sequence[str] = ()


class LabelJoin(NamedTuple):
    """The sample id of each matching label, by the label's index, and a note on a partial join."""

    ids_by_index: dict[int, str]
    notes: list[str]


class _Match(NamedTuple):
    sample_id: str
    name: str
    template: str
    """The label, with `PLACEHOLDER` instead of the part that matched."""


def join_labels(
    source_name: str, labels: Sequence[str], mappings: SampleIdMappings, pattern: str | None = None
) -> LabelJoin:
    """Join `labels` by the one of `mappings`, from names to sample ids, that matches most samples.

    Whole names take precedence if they match half of the samples or labels. `pattern` restricts
    the labels, as the `sample_pattern` setting. Raises DataError if the join is ambiguous.
    """
    whole_ids = match_sample_ids(labels, mappings)
    if pattern and not fnmatchcase(PLACEHOLDER, pattern.casefold()):
        whole_ids = {}
    possible_count = min(len(mappings[0]), len(labels))
    whole_count = len(set(whole_ids.values()))
    if 2 * whole_count < possible_count:
        candidates = [_match_parts(labels, mapping, pattern) for mapping in mappings]
        matches = max(candidates, key=_count_samples)
        sample_count = _count_samples(matches)
        if sample_count > max(whole_count, 1) and (
            pattern or sample_count >= MIN_PARTIAL_FRACTION * possible_count
        ):
            _validate_one_label_per_sample(source_name, labels, matches)
            if not pattern:
                _validate_one_tissue(source_name, matches)
            _validate_keys_agree(source_name, labels, map(_get_sample_ids, candidates))
            index, match = next(iter(matches.items()))
            note = (
                f"{sample_count:,} samples were joined by part of a name, "
                f"as '{labels[index]}' to '{match.name}'."
            )
            return LabelJoin(_get_sample_ids(matches), [note])
    elif whole_ids:
        joins = (match_sample_ids(labels, [mapping]) for mapping in mappings)
        _validate_keys_agree(source_name, labels, joins)
    return LabelJoin(whole_ids, [])


def resolve_table_labels(
    grid: CellGrid, mappings: SampleIdMappings, pattern: str | None = None
) -> tuple[SampleIdMappings, list[str]]:
    """Return mappings that name the samples as `grid` spells them, and notes on the join.

    They are `mappings` unless the header or a leading column matches by parts of names.
    """
    axes = [grid.header]
    has_sample_rows = len(grid.line_numbers) <= MAX_UNLISTED_ROW_COUNT + len(mappings[0])
    column_count = min(len(grid.header), MAX_ID_COLUMN_COUNT) if has_sample_rows else 0
    for index in range(column_count + 1):
        if index:
            axes.append(grid.get_column(index - 1))
        if 2 * len(match_sample_ids(axes[-1], mappings)) >= min(len(mappings[0]), len(axes[-1])):
            axes = axes if pattern else axes[-1:]
            break
    for labels in axes:
        ids_by_index, notes = join_labels(grid.name, labels, mappings, pattern)
        if notes:
            return [{labels[index]: sample_id for index, sample_id in ids_by_index.items()}], notes
    if pattern and not fnmatchcase(PLACEHOLDER, pattern.casefold()):
        raise DataError(
            f"{grid.name}: `sample_pattern` '{pattern}' matches no sample. Its header has "
            f"{format_examples(grid.header, 6)}. In a pattern, {PLACEHOLDER} stands for the "
            "sample's name and * for any text."
        )
    return mappings, []


def build_sample_id_mapping(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the (name, sample id) `pairs` as a mapping, without names of several samples."""
    distinct_pairs = [pair for pair in dict.fromkeys(pairs) if pair[0]]
    shared_names = set(find_repeated_names(name for name, _ in distinct_pairs))
    return {name: sample_id for name, sample_id in distinct_pairs if name not in shared_names}


def _get_sample_ids(matches: Mapping[int, _Match]) -> dict[int, str]:
    return {index: match.sample_id for index, match in matches.items()}


def _count_samples(matches: Mapping[int, _Match]) -> int:
    return len({match.sample_id for match in matches.values()})


def _tokenize_name(text: str) -> _Tokens:
    """Return the runs of letters and of digits, without case or leading zeros."""
    return tuple(token.casefold().lstrip("0") for token in _TOKEN_PATTERN.findall(text))


def _iterate_parts(text: str) -> Iterator[tuple[_Tokens, int, int]]:
    """Yield each run of tokens that starts a word, with its start and end offsets in `text`.

    Runs without a letter are skipped: a number inside a name matches by coincidence.
    """
    spans = [match.span() for match in _TOKEN_PATTERN.finditer(text)]
    tokens = _tokenize_name(text)
    for first, (start, _) in enumerate(spans):
        follows_r_prefix = start == 1 and text[0] == "X"
        if start and text[start - 1].isalnum() and not follows_r_prefix:
            continue
        has_letter = False
        for last in range(first, min(len(spans), first + MAX_NAME_TOKEN_COUNT)):
            has_letter = has_letter or tokens[last].isalpha()
            if has_letter:
                yield tokens[first : last + 1], start, spans[last][1]


def _match_parts(
    labels: Sequence[str], mapping: Mapping[str, str], pattern: str | None
) -> dict[int, _Match]:
    """Return the labels that contain a name of exactly one sample, or else are part of one."""
    names_by_tokens: dict[_Tokens, list[str]] = defaultdict(list)
    names_by_part: dict[_Tokens, list[str]] = defaultdict(list)
    for name in mapping:
        names_by_tokens[_tokenize_name(name)].append(name)
        for tokens, _, _ in _iterate_parts(name):
            names_by_part[tokens].append(name)
    matches = {}
    for index, label in enumerate(labels):
        parts = [part for part in _iterate_parts(label) if part[0] in names_by_tokens]
        # Of the names T1 and T1_b, the label T1_b.bam contains only the longer.
        candidates = [
            _Match(mapping[name], name, label[:start] + PLACEHOLDER + label[end:])
            for tokens, start, end in parts
            if not any(s <= start and end <= e and e - s > end - start for _, s, e in parts)
            for name in names_by_tokens[tokens]
        ] or [
            _Match(mapping[name], name, PLACEHOLDER)
            for name in names_by_part.get(_tokenize_name(label), ())
        ]
        if pattern:
            candidates = [match for match in candidates if _fits_pattern(match.template, pattern)]
        if len({match.sample_id for match in candidates}) == 1:
            matches[index] = candidates[-1]
    return matches


def _fits_pattern(template: str, pattern: str) -> bool:
    """Return whether `template` fits `pattern`, also if R replaced its hyphens by dots."""
    template, pattern = template.casefold(), pattern.casefold()
    return fnmatchcase(template, pattern) or fnmatchcase(template.replace(".", "-"), pattern)


def _validate_one_tissue(source_name: str, matches: Mapping[int, _Match]) -> None:
    """Raise AmbiguousLabelsError if TCGA participants match both tumour and normal samples."""
    type_matches = (
        _TCGA_SAMPLE_TYPE_PATTERN.match(match.template)
        for match in matches.values()
        if match.name.upper().startswith("TCGA")
    )
    counts = Counter(match[1] for match in type_matches if match)
    if len(counts) > 1:
        error = AmbiguousLabelsError(
            f"{source_name}: {counts['0']:,} participants match a tumour and {counts['1']:,} a "
            f'normal sample. Give the file a `sample_pattern`: "{PLACEHOLDER}-0*" for tumours, '
            f'"{PLACEHOLDER}-1*" for normal samples, or "{PLACEHOLDER}-*" for both.'
        )
        error.patterns = [f"{PLACEHOLDER}-0*"]
        raise error


def _validate_keys_agree(
    source_name: str, labels: Sequence[str], joins: Iterable[dict[int, str]]
) -> None:
    """Raise DataError if the largest `joins` differ, unless one is the first: by the sample ids."""
    first_join, *other_joins = joins
    largest_size = max(map(len, other_joins), default=0)
    if len(first_join) >= largest_size:
        return
    best_join, *tied_joins = (join for join in other_joins if len(join) == largest_size)
    for join in tied_joins:
        for index, sample_id in join.items():
            if best_join.get(index, sample_id) != sample_id:
                raise DataError(
                    f"{source_name}: '{labels[index]}' is a name of both {best_join[index]} and "
                    f"{sample_id}, in different characteristics. Label the values with the sample "
                    "ids or, for a supplement, name the characteristic with `samples_by`."
                )


def _validate_one_label_per_sample(
    source_name: str, labels: Sequence[str], matches: Mapping[int, _Match]
) -> None:
    repeated_ids = find_repeated_names(match.sample_id for match in matches.values())
    if not repeated_ids:
        return
    examples = [labels[i] for i, match in matches.items() if match.sample_id == repeated_ids[0]]
    pattern_counts = _find_patterns(list(matches.values())).most_common(MAX_LISTED_PATTERNS)
    choices = ", ".join(f'"{pattern}" ({count} samples)' for pattern, count in pattern_counts)
    error = AmbiguousLabelsError(
        f"{source_name}: expected one label per sample, and {len(repeated_ids):,} samples have "
        f"several, such as {format_examples(examples)}. "
        + (f"Give the file a `sample_pattern`: {choices}." if choices else "Keep one of each.")
    )
    error.patterns = [pattern for pattern, _ in pattern_counts]
    raise error


def _find_patterns(matches: Sequence[_Match]) -> Counter[str]:
    """Return the fewest patterns that each select one label per sample, with their label counts."""
    generalizers: list[Callable[[str], str]] = [
        glob.escape,
        *(partial(_keep_leading_tokens, count=count) for count in (1, 2)),
        *(partial(_keep_trailing_tokens, count=count) for count in range(1, 6)),
    ]
    candidates = []
    for generalize in generalizers:
        pairs = [(generalize(match.template), match.sample_id) for match in matches]
        if len(set(pairs)) == len(pairs):
            candidates.append(Counter(pattern for pattern, _ in pairs))
    return min(candidates, key=len, default=Counter())


def _keep_leading_tokens(template: str, count: int) -> str:
    prefix, _, suffix = template.partition(PLACEHOLDER)
    ends = [match.end() for match in _TOKEN_PATTERN.finditer(suffix)][:count]
    return glob.escape(prefix + PLACEHOLDER + suffix[: ends[-1]]) + "*" if ends else template


def _keep_trailing_tokens(template: str, count: int) -> str:
    suffix = template.partition(PLACEHOLDER)[2]
    starts = [match.start() for match in _TOKEN_PATTERN.finditer(suffix)][-count:]
    return f"*{glob.escape(suffix[starts[0] :])}" if starts else template
