"""Limits on the work that a spec can request: its alternatives and its model fits."""

from collections.abc import Sequence
from dataclasses import dataclass

from restudy import limits
from restudy.errors import SpecError
from restudy.spec.parsing.yaml_tree import YamlTree, build_spec_error
from restudy.spec.study import Analysis, Study
from restudy.steps.composite.candidates import OneOf, count_grid_candidates
from restudy.steps.composite.search import Search
from restudy.steps.composite.splitters import CrossValidate, Splitter
from restudy.steps.protocol import ALL, CV, Choice, Node, Protocol


@dataclass
class AlternativeLimiter:
    """Counts a study's alternatives. Each is a copy of a whole analysis or cohort."""

    alternative_count: int = 0
    value_count: int = 0

    def count_copies(self, tree: YamlTree, choices: Sequence[Choice]) -> None:
        """Count a copy of `tree` per alternative of `choices`. Raise SpecError past a limit."""
        copy_count = sum(len(choice.alternatives) for choice in choices)
        self.alternative_count += copy_count
        self.value_count += copy_count and copy_count * _count_values(tree)
        for count, limit, description in (
            (self.alternative_count, limits.MAX_ALTERNATIVES, "reruns for `alternatives`"),
            (self.value_count, limits.MAX_ALTERNATIVE_VALUES, "values in its `alternatives`"),
        ):
            if count > limit:
                raise build_spec_error(
                    tree,
                    f"the study has at least {count:,} {description}; the limit is {limit:,}. "
                    "Each alternative copies its whole analysis or cohort. List fewer of them.",
                )


def _count_values(tree: YamlTree) -> int:
    children = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    return 1 + sum(map(_count_values, children))


def estimate_fit_count(nodes: Protocol) -> int:
    """Return about how many times one seed fits a model or a selector, at the paper's effort.

    Fits that are shared or cached count, and the folds inside a step, such as lasso's, do not.
    """
    count = 0
    for node in reversed(nodes):
        if node.branches:
            count += _estimate_composite_fit_count(node)
        elif isinstance(node.step, Splitter):
            count *= node.step.split_count + isinstance(node.step, CrossValidate)
        else:
            count += node.tags.role in ("model", "calibrate", "select")
    return count


def _estimate_composite_fit_count(node: Node) -> int:
    step, branches = node.step, node.branches.values()
    counts = [estimate_fit_count(branch) for branch in branches]
    if isinstance(step, OneOf):
        return max(counts)
    if not isinstance(step, Search):
        return sum(counts) * (step.split_count + 1 if isinstance(step, Splitter) else 1)
    if step.search == "optuna":
        trial_fit_count = step.trials * max(counts)
    else:
        grid_sizes = map(count_grid_candidates, branches)
        trial_fit_count = sum(size * count for size, count in zip(grid_sizes, counts, strict=True))
    return trial_fit_count * (step.split_count if step.scored_on in (CV, ALL) else 1) + max(counts)


def estimate_analysis_fit_count(analysis: Analysis) -> int:
    """Return `estimate_fit_count` of `analysis` and of its alternatives together."""
    analyses = (analysis, *(variant.analysis for variant in analysis.variants))
    return sum(estimate_fit_count(each.steps) for each in analyses)


def validate_fit_count(study: Study) -> None:
    """Raise SpecError if one seed of all analyses needs more than `limits.MAX_FITS` fits."""
    counts = {name: estimate_analysis_fit_count(each) for name, each in study.analyses.items()}
    if (total := sum(counts.values())) > limits.MAX_FITS:
        name = max(counts, key=counts.__getitem__)
        raise SpecError(
            f"the study needs about {total:,} fits per seed, {counts[name]:,} of them in the "
            f"analysis '{name}'; the limit is {limits.MAX_FITS:,}. Folds, repeats and nested "
            "searches multiply. Use fewer, or put all settings in one search."
        )
