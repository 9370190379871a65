"""The steps, cohorts and choices of a spec that one claimed value reads."""

from restudy.spec.addresses import AnalysisValue, CohortFact
from restudy.spec.study import Study
from restudy.steps.preprocessing.shared_patients import DropShared
from restudy.steps.protocol import EXTERNAL, Choice, Node, Protocol, walk_nodes
from restudy.steps.selection.named_features import SharedFeatures

_ROW_ROLES = ("split", "resample")
_VALUE_KEYS = frozenset({"genes", "scale", "convert_to", "counts", "supplement"})
"""The keys of a cohort, or of one of its series, that determine only its feature values."""
_AUDIT_KEYS = ("clinical", "batches", "after_outcome")
"""The keys of a cohort that only the audit reads."""


def reads_features(value: CohortFact | AnalysisValue) -> bool:
    """Return whether `value` depends on more than the identity and characteristics of samples."""
    if isinstance(value, CohortFact):
        return value.fact == "features"
    reference, lineage = value.reference, value.lineage
    if reference.is_score and reference.metric.direction is not None:
        return True
    if not reference.is_score and lineage[-1].tags.role not in _ROW_ROLES:
        return True
    if reference.partition in value.analysis.external:
        return False
    created_columns = {node.short_id for node in lineage if node.tags.role == "annotate"}
    return any(
        node.input_columns & created_columns or getattr(node.step, "keep", "") == "best"
        for node in lineage
        if node.tags.role in _ROW_ROLES
    )


def select_nodes_read(value: AnalysisValue) -> Protocol:
    """Return the lineage; for a partition's size or prevalence, the steps that set its rows."""
    if reads_features(value):
        return value.lineage
    if value.reference.partition in value.analysis.external:
        return ()
    return tuple(node for node in value.lineage if node.tags.role in _ROW_ROLES)


def list_cohorts_read(value: AnalysisValue) -> list[str]:
    """Return the training cohort, then each external one that is scored or that a step reads."""
    analysis, partition = value.analysis, value.reference.partition
    if partition in analysis.external and not reads_features(value):
        return [partition]
    names = {partition}.union(*map(_list_partitions_read, walk_nodes(select_nodes_read(value))))
    return [analysis.cohort, *(name for name in analysis.external if names & {name, EXTERNAL})]


def _list_partitions_read(node: Node) -> tuple[str, ...]:
    if isinstance(node.step, DropShared | SharedFeatures):
        return (EXTERNAL,)
    scored_on = getattr(node.step, "scored_on", ())
    return (*node.fit_on, *([scored_on] if isinstance(scored_on, str) else scored_on))


def list_choices_read(study: Study, value: CohortFact | AnalysisValue) -> list[Choice]:
    """Return the choices that `value` depends on: its cohorts', its analysis's and its steps'."""
    if isinstance(value, CohortFact):
        return _list_cohort_choices(study, value.cohort, {value.subgroup}, reads_features(value))
    analysis, cohort_names = value.analysis, list_cohorts_read(value)
    nodes = list(walk_nodes(select_nodes_read(value)))
    subgroups = {value.reference.subgroup, *(node.subgroup for node in nodes)}
    reads_external = cohort_names != [analysis.cohort]
    return [
        *(
            choice
            for name in cohort_names
            for choice in _list_cohort_choices(study, name, subgroups, reads_features(value))
        ),
        *(choice for choice in analysis.choices if reads_external or EXTERNAL not in choice.path),
        *(choice for node in nodes for choice in node.choices),
    ]


def _list_cohort_choices(
    study: Study, cohort_name: str, subgroups: set[str], includes_features: bool
) -> list[Choice]:
    def is_read(choice: Choice) -> bool:
        match choice.path:
            case ("subgroups", name, *_):
                return name in subgroups
            case ("subgroups",):
                return any(subgroups)
            case ("geo", int(), key, *_) | (key, *_):
                return key not in _AUDIT_KEYS and (includes_features or key not in _VALUE_KEYS)
        return True

    return list(filter(is_read, study.cohort_choices[cohort_name]))
