"""Identifies a run's inputs by the content that it used, for `restudy diff`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.content_digest import compute_digest, compute_values_digest, normalize_cells
from restudy.data.genes.reference_files import ReferenceFile
from restudy.data.tables.sample_columns import find_matching_name
from restudy.errors import DataError
from restudy.results import UNAVAILABLE, Fingerprint
from restudy.runner.claim_index import ClaimIndex
from restudy.runner.inputs import StudyInputs, is_gene_list, list_reference_names
from restudy.spec.addresses import CohortFact
from restudy.spec.study import Analysis
from restudy.steps.base import GENE_INFO
from restudy.steps.protocol import walk_nodes


def fingerprint_cohorts(
    inputs: StudyInputs, claim_index: ClaimIndex, is_audited: bool
) -> dict[str, Fingerprint]:
    """Return each cohort's fingerprint. If `is_audited`, it covers the audit's columns too."""
    return {
        name: _fingerprint_cohort(inputs, name, claim_index.get_cohort_facts(name), is_audited)
        for name in inputs.study.cohorts
    }


def _fingerprint_cohort(
    inputs: StudyInputs, name: str, facts: Sequence[CohortFact], is_audited: bool
) -> Fingerprint:
    if simulation := inputs.study.cohorts[name].simulate:
        # The values depend on NumPy's generator. A change in them is drift, not another input.
        return {"simulation": compute_digest([simulation.samples, simulation.features])}
    if (metadata := inputs.get_metadata(name)) is None:
        return {"samples": UNAVAILABLE}
    sample_sets = [metadata]
    # On a partial copy, claims also count the samples that have no values.
    if facts and len((counted := inputs.get_counted_samples(name)).ids) != len(metadata.ids):
        sample_sets.append(counted)
    targets = [samples.target for samples in sample_sets]
    fingerprint = {
        "samples": compute_digest([list(samples.ids) for samples in sample_sets]),
        "outcome": compute_digest([[target.classes, target.values.tolist()] for target in targets]),
        "patients": compute_digest([_encode_patients(samples) for samples in sample_sets]),
    }
    if cohort := inputs.cohorts.get(name):
        fingerprint["features"] = compute_digest(sorted(cohort.features))
        fingerprint["values"] = compute_values_digest(cohort)
    elif name in inputs.missing_cohorts:
        fingerprint["values"] = UNAVAILABLE
    for subgroup in sorted(metadata.subgroups):
        masks = [samples.subgroups[subgroup].tolist() for samples in sample_sets]
        fingerprint[f"subgroup '{subgroup}'"] = compute_digest(masks)
    used_names = [
        *_generate_analysis_columns(inputs, name, is_audited),
        *(c for fact in facts for c in metadata.columns if f"{fact.detail}.".startswith(f"{c}.")),
    ]
    matches = {find_matching_name(used_name, metadata.columns) for used_name in used_names}
    for column in sorted(filter(None, matches)):
        with suppress(DataError):  # An ambiguous column fails the step that reads it, if that runs.
            cells = [normalize_cells(samples.columns[column]) for samples in sample_sets]
            fingerprint[f"characteristic '{column}'"] = compute_digest(cells)
    return fingerprint


def _encode_patients(metadata: SampleMetadata) -> list[int]:
    """Return each sample's patient index, by first appearance, so that ids do not matter."""
    indices: dict[str, int] = {}
    return [indices.setdefault(patient, len(indices)) for patient in metadata.patients]


def _generate_analysis_columns(
    inputs: StudyInputs, cohort_name: str, is_audited: bool
) -> Iterator[str]:
    """Yield the columns of the cohort that a step or the audit reads."""
    for analysis in inputs.study.analyses.values():
        if cohort_name in analysis.cohorts and not inputs.get_skip_reason(analysis):
            for node in analysis.steps:
                yield from node.input_columns
            if is_audited and analysis.predicts and analysis.audit.price:
                yield from inputs.cohorts[analysis.cohort].metadata.clinical_columns
    if is_audited:
        yield from inputs.study.cohorts[cohort_name].batches


def fingerprint_references(inputs: StudyInputs) -> dict[str, Fingerprint]:
    """Return the fingerprint of each reference that a claim, or a step with data, reads."""
    analyses = [a for a in inputs.study.analyses.values() if {*a.cohorts} <= inputs.cohorts.keys()]
    used_names = {name for analysis in analyses for name in list_reference_names(analysis.steps)}
    fingerprints = {
        name: {"content": _digest_reference(inputs.references.get(name))}
        for name in sorted(used_names - {GENE_INFO})
    }
    # NCBI edits gene_info daily, so only the lookups of the names in the spec count. The key
    # identifies those names: a spec that lists other genes has no digest to compare with.
    if gene_names := sorted(set(_generate_gene_names(inputs, analyses))):
        digest = UNAVAILABLE
        if genes := inputs.load_gene_index():
            digest = compute_digest([genes.get_entrez_id(name) for name in gene_names])
        key = f"ids of the spec's genes ({compute_digest(gene_names)[:6]})"
        fingerprints[GENE_INFO] = {key: digest}
    return fingerprints


def _digest_reference(reference: ReferenceFile | None) -> str:
    if reference is None:
        return UNAVAILABLE
    if reference.kind == "gene_sets":
        return compute_digest({term: sorted(genes) for term, genes in reference.load().items()})
    if reference.kind == "network":
        return compute_digest(sorted({tuple(sorted(edge)) for edge in reference.load()}))
    return reference.record.sha256  # What an installed step reads from it is unknown.


def _generate_gene_names(inputs: StudyInputs, analyses: Sequence[Analysis]) -> Iterator[str]:
    """Yield the names in gene-list claims, and the settings of steps that name no feature."""
    for claim in filter(is_gene_list, inputs.study.claims):
        yield from (*claim.published, *claim.read_as.values())
    for analysis in analyses:
        features = set(inputs.cohorts[analysis.cohort].features)
        for node in walk_nodes(analysis.steps):
            if GENE_INFO not in node.step.references():
                continue
            for setting in node.step.model_dump(mode="json").values():
                items = setting if isinstance(setting, list) else [setting]
                yield from (i for i in items if isinstance(i, str) and i not in features)
