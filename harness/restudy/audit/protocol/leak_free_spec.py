"""Serializes a study's leak-free protocols as a spec, leak_free.yaml."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from restudy.audit.outputs.output_plan import is_description
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.repair import ProtocolVariant
from restudy.engine.dataset.analysis_dataset import PatientLinks
from restudy.paths import get_relative_path
from restudy.results import Results
from restudy.spec.serialization import dump_protocol, dump_yaml
from restudy.spec.study import Analysis, Study
from restudy.steps.protocol import walk_nodes

_HEADER = "# Derived by restudy: each analysis, with every repairable leak repaired.\n"


def build_leak_free_spec(
    study: Study, plans: Sequence[AuditPlan], detected_links: PatientLinks
) -> str:
    """Return the YAML of a study of the repaired analyses, or "" if no leak is repairable.

    `detected_links` are the duplicates that the audit detected. They become `same_patients` if a
    repair depends on them.
    """
    repaired = [each for plan in plans for each in _generate_repaired_analyses(study, plan)]
    if not repaired:
        return ""
    cohort_names = _find_required_cohorts(study, (analysis for analysis, _ in repaired))
    reference_names = {
        name
        for _, variant in repaired
        for node in walk_nodes(variant.nodes)
        for name in node.step.references()
    }
    patient_groups = [list(group) for group in study.same_patients]
    if any(variant.links_duplicates for _, variant in repaired):
        patient_groups += [["/".join(sample) for sample in group] for group in detected_links]
    spec = {
        "id": f"{study.id}-leak-free",
        "paper": {"title": f"Leak-free protocol of: {study.paper.title}"},
        "seeds": study.seeds,
        "cohorts": _dump_models(study.cohorts, cohort_names),
        "same_patients": [
            group
            for group in patient_groups
            if all(sample.partition("/")[0] in cohort_names for sample in group)
        ],
        "references": _dump_models(study.references, reference_names),
        "analyses": {
            analysis.name: _dump_analysis(analysis, variant) for analysis, variant in repaired
        },
    }
    return _HEADER + dump_yaml({key: value for key, value in spec.items() if value})


def rebase_leak_free_spec(
    results: Results, spec_directory: Path, output_directory: Path
) -> Results:
    """Return `results` with a leak-free spec that runs from its report in `output_directory`.

    If any input file is in `spec_directory`, that spec gets a `folder` key that points there.
    """
    files = [file for cohort in results.cohorts.values() for file in cohort.files]
    files += results.provenance.references
    has_local_file = any((spec_directory / file.path).is_file() for file in files)
    if not (results.leak_free_spec and has_local_file):
        return results
    relative_path = get_relative_path(output_directory / results.id, spec_directory)
    # The header is one line, whose wording depends on the version that stored the results.
    header, _, body = results.leak_free_spec.partition("\n")
    spec = f"{header}\nfolder: {json.dumps(relative_path, ensure_ascii=False)}\n{body}"
    return results.model_copy(update={"leak_free_spec": spec})


def _generate_repaired_analyses(
    study: Study, plan: AuditPlan
) -> Iterator[tuple[Analysis, ProtocolVariant]]:
    """Yield the repaired protocol, then one named ANALYSIS-STEP for each repaired step output."""
    analysis = plan.analysis
    if plan.repairable_leaks:
        yield analysis, plan.leak_free_variant
    for output in plan.outputs:
        # Refitting a model on the holdout gives its statistics, but not a protocol to publish.
        is_protocol = is_description(output.node) or output.holdout
        if is_protocol and output.reported_leaks and output.leak_free_variant:
            name = f"{analysis.name}-{output.node.id}"
            while name in study.analyses:
                name += "_"
            yield replace(analysis, name=name), output.leak_free_variant


def _find_required_cohorts(study: Study, analyses: Iterable[Analysis]) -> set[str]:
    """Return the cohorts of `analyses`, closed under `without_patients_of`."""
    names = {name for analysis in analyses for name in analysis.cohorts}
    for _ in study.cohorts:
        names |= {other for name in names for other in study.cohorts[name].without_patients_of}
    return names


def _dump_models(models: Mapping[str, BaseModel], names: Set[str]) -> dict[str, Any]:
    return {
        name: model.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        for name, model in models.items()
        if name in names
    }


def _dump_analysis(analysis: Analysis, variant: ProtocolVariant) -> dict[str, Any]:
    external = {"external": list(analysis.external)} if analysis.external else {}
    return {"cohort": analysis.cohort, **external, "steps": dump_protocol(variant.nodes)}
