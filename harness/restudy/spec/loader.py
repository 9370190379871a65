"""Loads a study file into a `Study`."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from restudy import limits
from restudy.errors import SpecError, suggest_name
from restudy.spec.addresses import COHORTS, resolve_address, resolve_analysis_value
from restudy.spec.choice_annotations import apply_alternative, extract_choices, iterate_alternatives
from restudy.spec.parsing.analysis_parser import parse_analysis
from restudy.spec.parsing.expansion import TemplateExpander
from restudy.spec.parsing.model_validation import validate_model
from restudy.spec.parsing.workload import AlternativeLimiter, validate_fit_count
from restudy.spec.parsing.yaml_tree import YamlTree, build_mapping, build_spec_error, parse_yaml
from restudy.spec.schema.claim_groups import expand_claims
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.shipped import find_study
from restudy.spec.study import Analysis, AnalysisVariant, Study, StudyFile
from restudy.steps.protocol import Choice
from restudy.text import decode_text

VARIANT_SEPARATOR = "~"
"""Separates a cohort's name from the number of one of its variants."""


@dataclass(frozen=True)
class _CohortVariant:
    """A cohort under one alternative of one choice."""

    name: str
    spec: CohortSpec
    choice: Choice
    label: str


def load_study(study: str | Path) -> Study:
    """Load the study with this path or shipped id. Raise SpecError, naming the file, if invalid."""
    path = find_study(study)
    try:
        with path.open("rb") as file:
            content = file.read(limits.MAX_SPEC_BYTES + 1)
        if len(content) > limits.MAX_SPEC_BYTES:
            raise SpecError(f"the file exceeds the limit of {limits.MAX_SPEC_BYTES:,} bytes.")
        file_name = path.name if path == Path(study) else ""
        return replace(parse_study(decode_text(content), path.parent), file_name=file_name)
    except (SpecError, OSError) as error:
        raise SpecError(f"{path}: {error}") from None


def parse_study(text: str, spec_directory: Path = Path()) -> Study:
    """Parse and validate the YAML `text` of a study file that is in `spec_directory`."""
    tree, cohort_choices = _extract_cohort_choices(parse_yaml(text))
    non_null_items = ((key, value) for key, value in tree.items() if value is not None)
    study_file = validate_model(StudyFile, build_mapping(tree, non_null_items), "")
    limiter = AlternativeLimiter()
    for name, choices in cohort_choices.items():
        limiter.count_copies(tree["cohorts"][name], choices)
    cohort_variants = {
        name: list(_build_cohort_variants(name, tree["cohorts"][name], choices))
        for name, choices in cohort_choices.items()
    }
    try:
        claims = expand_claims(study_file.claims, study_file.tables, study_file.sums)
    except ValueError as error:
        raise SpecError(str(error)) from None
    study = Study(
        id=study_file.id,
        paper=study_file.paper,
        main=study_file.main,
        seeds=study_file.seeds,
        cohorts=study_file.cohorts,
        cohort_choices=cohort_choices,
        variant_cohorts={
            variant.name: variant.spec
            for variants in cohort_variants.values()
            for variant in variants
        },
        same_patients=study_file.same_patients,
        references=study_file.references,
        claims=claims,
        sums=study_file.sums,
        acceptances=study_file.accept,
        base_directory=spec_directory / study_file.folder,
        sha256=hashlib.sha256(text.encode()).hexdigest(),
    )
    study = replace(study, analyses=_parse_analyses(tree, study, cohort_variants, limiter))
    validate_fit_count(study)
    _validate_claim_addresses(study, tree)
    _validate_analysis_references(study, tree)
    _validate_acceptances(study, tree)
    return study


def _extract_cohort_choices(tree: YamlTree) -> tuple[YamlTree, dict[str, tuple[Choice, ...]]]:
    """Return the study's tree without the annotations in its cohorts, and each cohort's choices."""
    annotated_cohorts = tree.get("cohorts")
    if not isinstance(annotated_cohorts, dict):
        return tree, {}
    cohorts = build_mapping(annotated_cohorts, ())
    choices_by_cohort = {}
    for name, cohort in annotated_cohorts.items():
        cohorts[name], choices = extract_choices(cohort)
        choices_by_cohort[str(name)] = tuple(choices)
    return build_mapping(tree, [*tree.items(), ("cohorts", cohorts)]), choices_by_cohort


def _build_cohort_variants(
    name: str, tree: YamlTree, choices: Sequence[Choice]
) -> Iterator[_CohortVariant]:
    for number, (choice, alternative, label) in enumerate(iterate_alternatives(choices), start=1):
        variant_tree = apply_alternative(tree, choice.path, alternative)
        spec = validate_model(CohortSpec, variant_tree, f"cohorts.{name}")
        yield _CohortVariant(f"{name}{VARIANT_SEPARATOR}{number}", spec, choice, label)


def _parse_analyses(
    tree: YamlTree,
    study: Study,
    cohort_variants: Mapping[str, Sequence[_CohortVariant]],
    limiter: AlternativeLimiter,
) -> dict[str, Analysis]:
    analyses: dict[str, Analysis] = {}
    expander = TemplateExpander(tree.get("protocols") or {})
    for key, template in (tree.get("analyses") or {}).items():
        for name, analysis_tree in expander.expand_analyses(key, template):
            if name in analyses or name == COHORTS or "." in name:
                raise build_spec_error(
                    key, f"the analysis name '{name}' is already in use, or contains a dot."
                )
            if len(analyses) == limits.MAX_ANALYSES:
                raise build_spec_error(
                    key, f"the study exceeds the limit of {limits.MAX_ANALYSES} analyses."
                )
            analysis = parse_analysis(name, analysis_tree, study, limiter)
            limiter.count_copies(key, study.cohort_choices[analysis.cohort])
            analyses[name] = _add_cohort_variants(analysis, cohort_variants[analysis.cohort])
    return analyses


def _add_cohort_variants(analysis: Analysis, cohorts: Sequence[_CohortVariant]) -> Analysis:
    variants = [
        AnalysisVariant(
            cohort.choice, cohort.label, replace(analysis, cohort=cohort.name, variants=())
        )
        for cohort in cohorts
    ]
    return replace(analysis, variants=(*analysis.variants, *variants))


def _validate_claim_addresses(study: Study, tree: YamlTree) -> None:
    claim_trees = {claim.get("id"): claim for claim in tree.get("claims") or ()}
    for claim in study.claims:
        addresses = [claim.stand_in] if claim.not_checked else [claim.of, claim.stand_in]
        for address in filter(None, addresses):
            try:
                resolve_address(study, address)
            except SpecError as error:
                claim_tree = claim_trees.get(claim.id, tree.get("tables"))
                message = f"in the claim '{claim.id}' ({address}): {error}"
                raise build_spec_error(claim_tree, message) from None


def _validate_acceptances(study: Study, tree: YamlTree) -> None:
    entry_keys = set()
    for acceptance, entry_tree in zip(study.acceptances, tree.get("accept") or (), strict=True):
        for name in acceptance.analysis:
            if name not in study.analyses:
                hint = suggest_name(name, study.analyses)
                raise build_spec_error(entry_tree, f"in accept: unknown analysis '{name}'. {hint}")
            key = (name, acceptance.finding, acceptance.step, acceptance.message)
            if key in entry_keys:
                raise build_spec_error(
                    entry_tree,
                    f"in accept: {acceptance.finding} at {acceptance.step} in {name} is accepted "
                    "twice. Keep one entry.",
                )
            entry_keys.add(key)


def _validate_analysis_references(study: Study, tree: YamlTree) -> None:
    """Validate `main`, and each analysis's `stand_in_for` and `audit.score`."""
    if study.main and study.main not in study.analyses:
        hint = suggest_name(study.main, study.analyses)
        raise build_spec_error(tree["main"], f"unknown analysis '{study.main}'. {hint}")
    for analysis in study.analyses.values():
        for name in analysis.stand_in_for:
            if name not in study.analyses:
                hint = suggest_name(name, study.analyses)
                raise SpecError(
                    f"`stand_in_for` of '{analysis.name}' has the unknown analysis '{name}'. {hint}"
                )
        address = analysis.audit.score
        if address and not resolve_analysis_value(study, analysis, address).reference.is_score:
            raise SpecError(
                f"the audit of '{analysis.name}' needs a score, such as test.auc, got '{address}'."
            )
