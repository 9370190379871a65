"""Detects a match that the spec guarantees: an input, or the source of an inferred setting."""

import re
from collections.abc import Sequence

from restudy.results import Value
from restudy.spec.addresses import AnalysisValue, CohortFact
from restudy.spec.published_numbers import parse_number
from restudy.spec.schema.claims import Claim
from restudy.spec.study import Study
from restudy.steps.protocol import Node, walk_nodes
from restudy.steps.selection.named_features import Genes, KeepFeatures
from restudy.verdicts.reproduction.dependencies import list_choices_read, reads_features

_SIZE_SETTINGS = ("k", "top", "components")
"""The settings with which a step fixes how many features it returns."""
_SIZE_OUTPUTS = ("count", "features")
_CITATION = re.compile(r"\b(fig(ure)?|table|section|paragraph|page)s?\.? \S+", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.-])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?(?!\w|\.\d)%?")


def describe_circularity(
    study: Study, claim: Claim, value: CohortFact | AnalysisValue, values: Sequence[Value]
) -> str:
    """Return why the rerun's `values`, one per seed, had to match `claim`, or "" if they did not.

    A setting was inferred from the published numbers that its `why` quotes.
    """
    for choice in list_choices_read(study, value):
        if choice.basis == "inferred" and _quotes_number(choice.why, claim):
            return f"The spec infers a setting from this value. {choice.why}"
    if isinstance(value, CohortFact):
        is_input = bool(study.cohorts[value.cohort].simulate)
    elif not reads_features(value):
        is_input = _is_fixed_by_row_rule(study, value, values)
    elif value.reference.is_score:
        is_input = False
    else:
        is_input = bool(values) and all(_is_setting(claim, value, output) for output in values)
    return "The spec sets this value as an input of the rerun." if is_input else ""


def _quotes_number(text: str, claim: Claim) -> bool:
    if (published := claim.number) is None:
        return False
    quoted_numbers = map(parse_number, _NUMBER.findall(_CITATION.sub("", text)))
    return any(quoted and quoted.value == published.value for quoted in quoted_numbers)


def _is_fixed_by_row_rule(study: Study, value: AnalysisValue, values: Sequence[Value]) -> bool:
    """Return whether a size or a prevalence is that of a simulation, or of balanced classes."""
    partition, analysis = value.reference.partition, value.analysis
    if partition in analysis.external:
        return bool(study.cohorts[partition].simulate)
    is_balanced = any(
        node.tags.role == "resample" and node.tags.uses_labels for node in value.lineage
    )
    is_simulated = bool(study.cohorts[analysis.cohort].simulate)
    return is_simulated or (is_balanced and all(each == 1 / 2 for each in values))


def _is_setting(claim: Claim, value: AnalysisValue, output: Value) -> bool:
    """Return whether a step's `output` on one seed restates the spec."""
    nodes, key = list(walk_nodes(value.lineage)), value.reference.key
    reporter = next(node for node in nodes if node.id == value.reference.step_id)
    settings = {name: setting for name, setting in reporter.step if name not in reporter.search}
    if key in settings and settings[key] == output:
        return True
    if reporter.branches and _is_fixed_by_search_space(reporter, key):
        return True
    if key not in _SIZE_OUTPUTS:
        return False
    count = len(output) if isinstance(output, list) else output
    sizes = [size for name in _SIZE_SETTINGS if isinstance(size := settings.get(name), int)]
    if claim.number and count in sizes:
        return True
    if _count_given_names(reporter):
        return not claim.number or count == _count_given_names(reporter)
    # A step with room for all of an earlier list returns that list.
    given_counts = filter(None, map(_count_given_names, nodes))
    return any(count == given_count <= size for given_count in given_counts for size in sizes)


def _is_fixed_by_search_space(search_node: Node, key: str) -> bool:
    """Return whether `key` is the number of candidates, or a setting with only one."""
    return key == "candidates" or any(
        key == f"{node.short_id}.{setting}" and len(space.values) == 1
        for node in walk_nodes([search_node])
        for setting, space in node.search.items()
    )


def _count_given_names(node: Node) -> int:
    """Return the length of the list of features that the step keeps, or 0 if it gives none."""
    match node.step:
        case Genes(symbols=names) | KeepFeatures(names=names, groups=()):
            return len(set(names))
    return 0
