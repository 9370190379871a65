"""Parses the expanded YAML tree of one analysis, and of each of its variants."""

from collections import Counter
from dataclasses import replace

from restudy.errors import suggest_name
from restudy.spec.choice_annotations import (
    BASIS_KEYS,
    apply_alternative,
    extract_choices,
    iterate_alternatives,
)
from restudy.spec.parsing.model_validation import validate_model
from restudy.spec.parsing.protocol_validation import validate_protocol
from restudy.spec.parsing.step_parser import StepParser
from restudy.spec.parsing.workload import AlternativeLimiter
from restudy.spec.parsing.yaml_tree import YamlTree, build_spec_error
from restudy.spec.study import Analysis, AnalysisFile, AnalysisVariant, Study
from restudy.steps.protocol import ALL, CV, EXTERNAL, TEST, TRAIN, Node, Protocol, walk_nodes
from restudy.steps.selection.named_features import SharedFeatures


def parse_analysis(
    name: str, annotated_tree: YamlTree, study: Study, limiter: AlternativeLimiter | None = None
) -> Analysis:
    """Return the validated analysis. Only the cohorts and references of `study` are read.

    Its variants are built only with a `limiter`, which counts them.
    """
    tree, choices = extract_choices(annotated_tree)
    analysis_file = validate_model(AnalysisFile, tree, f"analyses.{name}", extra_keys=BASIS_KEYS)
    _validate_cohort_names(analysis_file, tree, study)
    parser = StepParser(list(choices))
    steps = parser.parse_protocol(tree["steps"], ("steps",))
    analysis = Analysis(
        name=str(name),
        steps=_insert_shared_features(steps, analysis_file.external),
        choices=tuple(parser.unassigned_choices),
        target_kind=study.cohorts[analysis_file.cohort].target_kind,
        **{key: value for key, value in analysis_file if key not in ("steps", "grid")},
    )
    validate_protocol(analysis, study.references)
    if limiter is None:
        return analysis
    limiter.count_copies(tree, choices)
    variants = []
    for choice, alternative, label in iterate_alternatives(choices):
        # An alternative to all of a step's settings replaces the step.
        path = parser.step_paths.get(choice.path, choice.path)
        variant_tree = apply_alternative(tree, path, alternative)
        variant = parse_analysis(name, variant_tree, study)
        variants.append(AnalysisVariant(choice, label, variant))
    return replace(analysis, variants=tuple(variants))


def _insert_shared_features(steps: Protocol, external_names: tuple[str, ...]) -> Protocol:
    """Put `shared_features` before the first step that is fitted on an external cohort's features.

    As a step, it leaves the values before it unchanged, and stays when the audit repairs that fit.
    """
    external_partitions = {EXTERNAL, *external_names} if external_names else set()
    for index, step_node in enumerate(steps):
        if isinstance(step_node.step, SharedFeatures):
            break
        if any(
            external_partitions.intersection(node.fit_on)
            for node in walk_nodes([step_node])
            if node.tags.role not in ("describe", "calibrate")
        ):
            return (*steps[:index], Node(SharedFeatures.name, SharedFeatures()), *steps[index:])
    return steps


def _validate_cohort_names(analysis_file: AnalysisFile, tree: YamlTree, study: Study) -> None:
    for name in (analysis_file.cohort, *analysis_file.external):
        if name not in study.cohorts:
            key = "cohort" if name == analysis_file.cohort else "external"
            hint = suggest_name(name, study.cohorts)
            raise build_spec_error(tree[key], f"unknown cohort '{name}'. {hint}")
    for name, count in Counter(analysis_file.external).items():
        if count > 1 or name in (analysis_file.cohort, TRAIN, TEST, CV, ALL, EXTERNAL):
            raise build_spec_error(
                tree["external"],
                f"the external cohort '{name}' is listed twice, is the training cohort, or has "
                "the name of a partition (train, test, cv, all, external). Give it a unique name.",
            )
