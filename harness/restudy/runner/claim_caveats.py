"""Collects the caveats of one claim from the inputs, choices and steps that it reads."""

from collections.abc import Iterable, Iterator, Mapping

from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.feature_matrix import format_examples
from restudy.results import FileRecord
from restudy.runner.analysis_results import (
    MAX_NAMED_FEATURES,
    collect_missing_features,
    describe_missing_features,
)
from restudy.runner.inputs import is_gene_list, list_reference_names
from restudy.runner.rerun import Rerun
from restudy.spec.addresses import AnalysisValue, CohortFact
from restudy.spec.schema.claims import Claim
from restudy.spec.study import Study
from restudy.steps.protocol import Choice, Node, walk_nodes
from restudy.verdicts.reproduction.caveats import Caveat
from restudy.verdicts.reproduction.dependencies import (
    list_choices_read,
    list_cohorts_read,
    reads_features,
    select_nodes_read,
)
from restudy.verdicts.reproduction.tolerance import compare_claim, normalize_list_name

_ABSENT_KEY = "absent"
"""The output in which a step lists the features that it requires and the cohort lacks."""


def generate_fact_caveats(
    study: Study, fact: CohortFact, metadata: SampleMetadata
) -> Iterator[Caveat]:
    """Yield the caveats of a cohort fact that was computed from `metadata`."""
    yield from _generate_cohort_caveats(metadata, fact.fact != "features", reads_features(fact))
    yield from _generate_choice_caveats(list_choices_read(study, fact))


def generate_rerun_caveats(
    claim: Claim, value: AnalysisValue, rerun: Rerun, reruns: Mapping[str, Rerun]
) -> Iterator[Caveat]:
    """Yield the caveats of `value` in `rerun`, which is one of `reruns` or a variant of one."""
    inputs, cohort_names = rerun.inputs, list_cohorts_read(value)
    nodes = select_nodes_read(value)
    for name in cohort_names:
        metadata = inputs.cohorts[name].metadata
        yield from _generate_cohort_caveats(metadata, True, reads_features(value))
    reference_names = list_reference_names(nodes)
    yield from _generate_file_caveats(
        file.record for name, file in inputs.references.items() if name in reference_names
    )
    yield from _generate_choice_caveats(list_choices_read(inputs.study, value))
    for node in walk_nodes(nodes):
        for reduction in rerun.budget_reductions:
            if reduction.step_id == node.id:
                yield Caveat("effort", f"{reduction}.")
        # A variant does not compute the steps' reports.
        yield from _generate_absent_gene_caveats(node, value, reruns[value.analysis.name])
        if not (claim.number and claim.number.value == 0):
            yield from _generate_empty_selection_caveats(node, rerun)
    if reads_features(value) and any(node.tags.predicts for node in nodes):
        for name, features in collect_missing_features(rerun).items():
            if name in cohort_names:
                yield Caveat("absent_features", describe_missing_features(name, features))
    if is_gene_list(claim):
        yield from _generate_unmatchable_list_caveats(claim, value, rerun)


def _generate_cohort_caveats(
    metadata: SampleMetadata, includes_samples: bool, includes_features: bool
) -> Iterator[Caveat]:
    from restudy.data.cohorts.assembly import HAS_VALUES_RULE
    from restudy.data.genes.annotation import UNMAPPED_NAMES_NOTE

    yield from (file_caveats := list(_generate_file_caveats(metadata.files)))
    for row in metadata.flow:
        if row.rule == HAS_VALUES_RULE and includes_samples and not file_caveats:
            yield Caveat(
                "absent_samples",
                f"{row.removed} of the {row.removed + row.remaining} samples of '{metadata.name}' "
                "have no values under their ids, and were excluded.",
            )
    if includes_features:
        notes = (note for note in metadata.notes if UNMAPPED_NAMES_NOTE in note)
        yield from (Caveat("unmapped_names", note) for note in notes)


def _generate_file_caveats(files: Iterable[FileRecord]) -> Iterator[Caveat]:
    for file in files:
        if file.fidelity == "partial":
            file_name = file.path.rpartition("/")[2]
            yield Caveat("partial", f"{file_name} is a partial copy. {file.note}".strip())


def _generate_choice_caveats(choices: Iterable[Choice]) -> Iterator[Caveat]:
    for choice in choices:
        if choice.basis in ("assumed", "partial", "substituted"):
            detail = f" ({choice.description})" if choice.description else ""
            yield Caveat(choice.basis, f"{choice.basis.capitalize()}{detail}. {choice.why}".strip())


def _generate_absent_gene_caveats(
    node: Node, value: AnalysisValue, rerun: Rerun
) -> Iterator[Caveat]:
    address = f"{node.id}.{_ABSENT_KEY}"
    absent_names = rerun.evaluations[0].step_values.get(address)
    if absent_names and isinstance(absent_names, list) and address != str(value.reference):
        examples = format_examples(absent_names, MAX_NAMED_FEATURES)
        yield Caveat("absent_features", f"The cohort lacks genes of '{node.id}': {examples}.")


def _generate_empty_selection_caveats(node: Node, rerun: Rerun) -> Iterator[Caveat]:
    seed_count = len(rerun.evaluations)
    empty_count = sum(each.selection_sizes.get(node.id) == 0 for each in rerun.evaluations)
    if node.tags.learns and 2 * empty_count > seed_count:
        seeds = f" on {empty_count} of {seed_count} seeds" if seed_count > 1 else ""
        yield Caveat("empty_selection", f"'{node.id}' selects no feature{seeds}.")


def _generate_unmatchable_list_caveats(
    claim: Claim, value: AnalysisValue, rerun: Rerun
) -> Iterator[Caveat]:
    """Yield a caveat if the published genes that the cohort lacks could account for a miss."""
    genes, values = rerun.inputs.load_gene_index(), rerun.get_values_by_seed(value.reference)
    comparison = compare_claim(claim, values, False, genes)
    if comparison.overlap is None or comparison.overlap == 1:
        return
    features = set(rerun.inputs.cohorts[value.analysis.cohort].features)
    features.update(name for names in values if isinstance(names, list) for name in names)
    keys = {normalize_list_name(claim, genes, name) for name in features}
    absent_names = [
        name
        for name in claim.published
        if normalize_list_name(claim, genes, claim.read_as.get(name, name)) not in keys
    ]
    best_overlap = min(1, comparison.overlap + len(absent_names) / len(claim.published))
    if absent_names and comparison.tolerance.accepts(best_overlap):
        examples = format_examples(absent_names, MAX_NAMED_FEATURES)
        yield Caveat("absent_features", f"The cohort lacks published genes: {examples}.")
