"""Cohorts without measurements, for dry runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from restudy.core.cell_values import to_comparison_key
from restudy.core.target import MULTICLASS, ClassTarget
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.tables.outcome_columns import find_outcome_keys
from restudy.spec.study import Analysis, Study
from restudy.steps.composite.splitters import PATIENT, Splitter
from restudy.steps.protocol import Node, Protocol, rewrite_protocol, walk_nodes

MAX_FOLD_COUNT = 500
"""The cost of a dry run is quadratic in the number of folds."""
_DEFAULT_SAMPLE_COUNT = 240
_MAX_DEFAULT_SAMPLE_COUNT = 20_000
_MIN_GROUP_COUNT = 20
_MIN_GROUP_SIZE = 12


def build_dry_run_cohort(metadata: SampleMetadata) -> Cohort:
    """Return these samples with two constant features."""
    features = np.array(["first", "second"], dtype=object)
    values = np.zeros((len(metadata.ids), len(features)))
    return Cohort(metadata, features, values, key=f"dry run {metadata.name}")


def build_placeholder_cohorts(
    study: Study, analysis: Analysis, class_sizes: Sequence[int] = ()
) -> dict[str, Cohort]:
    """Return a cohort of distinct patients for each of `analysis.cohorts`, by name.

    Each has `class_sizes`, and by default enough patients for the folds of `analysis.steps`. Its
    columns' values are independent of the target, and every patient is in every subgroup.
    """
    unit_count = _count_required_units(analysis.steps)
    splitters = _list_splitters(analysis.steps)
    has_group_split = any(splitter.together not in ("", PATIENT) for splitter in splitters)
    group_count = max(unit_count if has_group_split else 0, _MIN_GROUP_COUNT)
    if not class_sizes:
        size = max(unit_count, group_count * _MIN_GROUP_SIZE, _DEFAULT_SAMPLE_COUNT)
        class_count = 3 if analysis.target_kind == MULTICLASS else 2
        class_sizes = divide_into_classes(min(size, _MAX_DEFAULT_SAMPLE_COUNT), class_count)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    target = ClassTarget(labels, tuple(f"class {index}" for index in range(len(class_sizes))))
    column_names = {column for node in analysis.steps for column in node.input_columns}

    def build_metadata(name: str) -> SampleMetadata:
        spec, indices = study.all_cohorts[name], range(len(labels))
        outcome_keys = find_outcome_keys(spec)
        source_columns = [key for key in column_names if to_comparison_key(key) in outcome_keys]
        ids = np.array([f"{name} {index:07}" for index in indices], dtype=object)
        groups = np.array([f"{name} {index % group_count}" for index in indices], dtype=object)
        cohort_column = np.full(len(ids), name, dtype=object)
        return SampleMetadata(
            name=name,
            ids=ids,
            patients=ids,
            target=replace(target, source_columns=tuple(sorted(source_columns))),
            columns={**dict.fromkeys(column_names, groups), "cohort": cohort_column},
            subgroups=dict.fromkeys(spec.subgroups, np.ones(len(ids), bool)),
        )

    return {name: build_dry_run_cohort(build_metadata(name)) for name in analysis.cohorts}


def divide_into_classes(size: int, class_count: int) -> list[int]:
    """Return class sizes that sum to `size`. The first is about twice each of the others."""
    minority_size = size // (class_count + 1)
    return [size - minority_size * (class_count - 1), *[minority_size] * (class_count - 1)]


def limit_fold_counts(analysis: Analysis) -> Analysis:
    """Return `analysis` with at most `MAX_FOLD_COUNT` folds per step, which has the same leaks."""

    def limit_node(node: Node) -> Node:
        fold_count = node.step.fold_count if isinstance(node.step, Splitter) else None
        exceeds_limit = fold_count is not None and fold_count > MAX_FOLD_COUNT
        return node.with_settings(folds=MAX_FOLD_COUNT) if exceeds_limit else node

    steps = rewrite_protocol(analysis.steps, lambda nodes: map(limit_node, nodes))
    return replace(analysis, steps=steps)


def _list_splitters(nodes: Protocol) -> list[Splitter]:
    return [node.step for node in walk_nodes(nodes) if isinstance(node.step, Splitter)]


def _count_required_units(nodes: Protocol) -> int:
    """Return a number of patients or groups that leaves every splitter enough to divide."""
    splitters = _list_splitters(nodes)
    max_fold_count = max((splitter.fold_count or 2 for splitter in splitters), default=2)
    return min(
        math.ceil(max_fold_count / _estimate_kept_fraction(nodes)), _MAX_DEFAULT_SAMPLE_COUNT
    )


def _estimate_kept_fraction(nodes: Protocol) -> float:
    """Return an underestimate of the fraction of rows that reach the innermost step."""
    fraction = 1.0
    for node in nodes:
        if isinstance(step := node.step, Splitter):
            holdout = 1 / step.fold_count if step.fold_count else max(step.holdout_fractions)
            fraction *= 0.9 * (1 - holdout)  # The factor allows for rounding.
        elif node.tags.role == "resample" and not node.tags.copies_rows:
            fraction /= 2
        fraction *= min(map(_estimate_kept_fraction, node.branches.values()), default=1)
    return max(fraction, 1 / _MAX_DEFAULT_SAMPLE_COUNT)
