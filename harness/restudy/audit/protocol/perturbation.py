"""The perturbation test, which measures what reached a prediction without reading the lineage.

It runs on the variant that gives each partition's leak-free score, so any change is a new leak.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from restudy.audit.leaks import Leak, describe_partitions
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.repair import apply_repairs
from restudy.engine.budget import Effort, apply_compute_budget
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.evaluation import EvaluationRequest
from restudy.engine.perturbation.experiment import PerturbationResult
from restudy.engine.scheduling.jobs import JobGenerator
from restudy.engine.scheduling.workers import Job
from restudy.results import LeakKind
from restudy.steps.protocol import walk_nodes

_SEED = 0
_FEATURE_REASON = (
    "The perturbation test found that, through this step, a patient's prediction changes with the "
    "features of other scored patients. Applying the step to one sample at a time would be another "
    "method, so it has no repair."
)
_OUTCOME_REASON = (
    "The perturbation test found that, through this step, the predictions change with the scored "
    "patients' outcomes. No rule repairs it."
)


@dataclass(frozen=True)
class PerturbationOutcome:
    """The result of the perturbation test of one analysis."""

    plan: AuditPlan
    """The tested plan, with the leaks that the test found after its own."""
    tested_partitions: tuple[str, ...] = ()
    not_examined: tuple[str, ...] = ()
    """One sentence for each partition that was not tested, with the reason."""


def run_perturbation_test(
    plan: AuditPlan, study_data: StudyData, effort: Effort
) -> JobGenerator[PerturbationOutcome]:
    """Test each scored partition of `plan`, whose leaks must have been detected.

    The test is repeated after each new repair, and a leak that it finds again is unrepairable.
    """
    skip_reasons = dict.fromkeys(_find_unrepairable_partitions(plan), "a leak there has no repair.")
    tested_names: set[str] = set()
    while names := [n for n in plan.partitions if n not in _find_unrepairable_partitions(plan)]:
        results = yield [Job(_build_request(plan, name, effort), _SEED) for name in names]
        leaks = plan.leaks
        for name, result in zip(names, results, strict=True):
            change = PerturbationResult(**result.perturbation)
            skip_reasons[name] = result.error or _describe_inconclusive_change(change)
            if change.changes_predictions:
                tested_names.add(name)
                leaks = _merge_leak(leaks, _build_leak(plan, name, change))
        if leaks == plan.leaks:
            break
        plan = replace(plan, leaks=leaks)
    tested_names |= {name for name, reason in skip_reasons.items() if not reason}
    return PerturbationOutcome(
        plan,
        tuple(name for name in plan.partitions if name in tested_names),
        tuple(
            f"The perturbation test has no result for {describe_partitions([name])}: {reason}"
            for name in plan.partitions
            if (reason := skip_reasons[name])
        ),
    )


def _find_unrepairable_partitions(plan: AuditPlan) -> set[str]:
    return {name for leak in plan.leaks if not leak.is_repairable for name in leak.partitions}


def _build_request(plan: AuditPlan, partition_name: str, effort: Effort) -> EvaluationRequest:
    leaks = [leak for leak in plan.leaks if partition_name in leak.partitions]
    variant = apply_repairs(plan.published_variant, leaks)
    return EvaluationRequest(
        apply_compute_budget(variant.nodes, effort)[0],
        plan.analysis.cohorts,
        links_duplicates=variant.links_duplicates,
        perturbed_partition=variant.resolve_partition(partition_name),
    )


def _describe_inconclusive_change(change: PerturbationResult) -> str:
    if change.changes_predictions or not change.step_id:
        return ""
    return (
        f"the output of '{change.step_id}' depends on other scored patients, but no prediction "
        "changed on this seed."
    )


def _build_leak(plan: AuditPlan, partition_name: str, change: PerturbationResult) -> Leak:
    """Return the leak for `change`. It is repairable if a repair exists and was not yet tried."""
    nodes = (*walk_nodes(plan.analysis.steps), *walk_nodes(plan.leak_free_variant.nodes))
    tags = next(node.tags for node in nodes if node.id == change.step_id)
    if change.reads_outcomes:
        leak = Leak(tags.leak, change.step_id, "fit", (partition_name,), uses_labels=True)
    else:
        kind: LeakKind = tags.leak if tags.role == "calibrate" else "preprocessing"
        leak = Leak(kind, change.step_id, "apply", (partition_name,))
    is_tried = any(old.key == leak.key and partition_name in old.partitions for old in plan.leaks)
    # Only a step that declares itself transductive has a variant for single samples.
    if not is_tried and (change.reads_outcomes or tags.transductive):
        return leak
    return leak.mark_unrepairable(_OUTCOME_REASON if change.reads_outcomes else _FEATURE_REASON)


def _merge_leak(leaks: Sequence[Leak], leak: Leak) -> tuple[Leak, ...]:
    """Add `leak` to `leaks`, or extend the one with its key."""

    def extend_leak(old: Leak) -> Leak:
        partitions = tuple(dict.fromkeys((*old.partitions, *leak.partitions)))
        return replace(old, partitions=partitions).mark_unrepairable(leak.unrepairable_reason)

    if all(old.key != leak.key for old in leaks):
        return (*leaks, leak)
    return tuple(extend_leak(old) if old.key == leak.key else old for old in leaks)
