"""Reads a protocol's leaks from the engine's lineage, and determines which can be repaired."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from restudy.audit.leaks import Leak, LeakKey
from restudy.audit.protocol.repair import ProtocolVariant, apply_repairs, find_final_model_index
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.execution.context import RunContext
from restudy.engine.protocol_run import ProtocolRun
from restudy.errors import StepExecutionError
from restudy.steps.protocol import Protocol, walk_nodes

_UNREPAIRABLE_ROUTE_REASONS = {
    "history": "A choice made outside the run cannot be repaired in it.",
    "unseen_group": "Leaving the batch uncorrected would change the method, so this is not priced.",
}
_NO_RULE_REASON = "No rule repairs it without changing the design of the study."

type _TraceFunction = Callable[[Sequence[Leak]], dict[LeakKey, Leak]]
"""Takes the leaks to repair, and returns the leaks that remain."""


def find_leaks(
    variant: ProtocolVariant,
    partitions: Sequence[str],
    dataset: AnalysisDataset,
    seed_count: int,
    data_leaks: Sequence[Leak],
) -> list[Leak]:
    """Return the protocol's leaks and then `data_leaks`, with the unrepairable ones marked.

    One leak can mask another, so this repairs the known leaks and traces again, to a fixed point.
    """

    def trace_remaining(repaired: Sequence[Leak]) -> dict[LeakKey, Leak]:
        leaks = trace_leaks(apply_repairs(variant, repaired), partitions, dataset, seed_count)
        return {leak.key: leak for leak in leaks}

    detected = trace_remaining(())
    # Scoring the training patients masks every other leak, also one in a second partition.
    if scoring_leaks := [leak for leak in detected.values() if leak.route == "scoring"]:
        detected |= trace_remaining(scoring_leaks)
    unrepairable_reasons: dict[LeakKey, str] = {}
    while True:
        leaks = [
            leak.mark_unrepairable(
                _UNREPAIRABLE_ROUTE_REASONS.get(leak.route, unrepairable_reasons.get(leak.key, ""))
            )
            for leak in (*detected.values(), *data_leaks)
        ]
        if not (repairable := [leak for leak in leaks if leak.is_repairable]):
            return leaks
        try:
            remaining = trace_remaining(repairable)
        except StepExecutionError:
            key, reason = _find_first_failing_repair(repairable, trace_remaining)
            unrepairable_reasons[key] = reason
            continue
        if unmasked := {key: leak for key, leak in remaining.items() if key not in detected}:
            detected |= unmasked
        elif widened := _extend_to_remaining_partitions(detected, remaining):
            detected |= widened
        elif persistent_keys := [leak.key for leak in repairable if leak.key in remaining]:
            unrepairable_reasons |= dict.fromkeys(persistent_keys, _NO_RULE_REASON)
        elif extended := _extend_to_masked_partition(repairable, partitions, trace_remaining):
            detected |= extended
        else:
            return leaks


def trace_leaks(
    variant: ProtocolVariant,
    partitions: Sequence[str],
    dataset: AnalysisDataset,
    seed_count: int = 1,
) -> list[Leak]:
    """Return the leaks that dry runs of `variant` show, each as on the first seed that has it.

    The seed decides only whether a split separates a patient's samples, so a dataset without
    duplicates takes one run.
    """
    has_duplicates = len(np.unique(dataset.patients)) < len(dataset.patients)
    splitter_ids = [node.id for node in variant.nodes if node.tags.role == "split"]
    leaks: dict[LeakKey, Leak] = {}
    for seed in range(seed_count if has_duplicates else 1):
        context = RunContext(
            dataset,
            seed,
            links_duplicates=variant.links_duplicates,
            cross_validates=variant.scores_cross_validation,
            is_dry_run=True,
        )
        for leak in extract_leaks(ProtocolRun.execute(context, variant.nodes), variant, partitions):
            leaks.setdefault(leak.key, leak)
        if all(("duplicates", step_id, "") in leaks for step_id in splitter_ids):
            break
    return list(leaks.values())


def extract_leaks(
    run: ProtocolRun, variant: ProtocolVariant, partitions: Sequence[str]
) -> list[Leak]:
    """Merge the overlaps of `run`, over folds and `partitions`, into one leak per key."""
    ranking_model_ids = _find_ranking_model_ids(variant.nodes)
    adapting_ids = {n.id for n in walk_nodes(variant.nodes) if n.step.adapt_to_unseen_groups()}
    leaks: dict[LeakKey, Leak] = {}
    affected_samples: dict[LeakKey, set[int]] = defaultdict(set)
    for partition in partitions:
        for overlap in run.find_overlaps(variant.resolve_partition(partition)):
            kind, step_id = overlap.kind, overlap.step_id
            if overlap.route == "scoring":
                step_id = variant.nodes[find_final_model_index(variant.nodes)].id
            elif kind == "no_holdout" and step_id in ranking_model_ids:
                kind = "selection"
            leak = Leak(kind, step_id, overlap.route, uses_labels=overlap.uses_labels)
            if overlap.route == "apply" and step_id in adapting_ids:
                leak = replace(leak, route="unseen_group")
            leak = leaks.setdefault(leak.key, leak)
            if partition not in leak.partitions:
                leaks[leak.key] = replace(leak, partitions=(*leak.partitions, partition))
            affected_samples[leak.key].update(overlap.sample_indices.tolist())
    return [
        replace(leak, patients=_get_first_sample_ids(run.context.dataset, affected_samples[key]))
        for key, leak in leaks.items()
    ]


def _get_first_sample_ids(
    dataset: AnalysisDataset, sample_indices: Iterable[int]
) -> tuple[str, ...]:
    """Return the id of each patient's first sample among `sample_indices`, in dataset order."""
    sorted_indices = np.array(sorted(sample_indices), dtype=np.int64)
    first_occurrences = np.unique(dataset.patients[sorted_indices], return_index=True)[1]
    return tuple(dataset.sample_ids[sorted_indices[np.sort(first_occurrences)]])


def _find_ranking_model_ids(nodes: Protocol) -> set[str]:
    """Return the ids of the models, at any depth, that only rank features for a selector."""
    branches = (branch for node in walk_nodes(nodes) for branch in node.branches.values())
    return {
        model.id
        for protocol in (nodes, *branches)
        for model, next_node in pairwise(protocol)
        if next_node.tags.ranks_by_model
    }


def _extend_to_remaining_partitions(
    detected: dict[LeakKey, Leak], remaining: dict[LeakKey, Leak]
) -> dict[LeakKey, Leak]:
    """Return the detected leaks that affect further partitions once the others are repaired."""
    extended = {}
    for key, leak in remaining.items():
        known = detected[key]
        if added := [name for name in leak.partitions if name not in known.partitions]:
            extended[key] = replace(known, partitions=(*known.partitions, *added))
    return extended


def _extend_to_masked_partition(
    leaks: Sequence[Leak], partitions: Sequence[str], trace_remaining: _TraceFunction
) -> dict[LeakKey, Leak]:
    """Find the first partition whose known leaks mask others of `leaks`.

    Return the masked leaks with that partition added, or nothing if no partition masks any.
    """

    def find_remaining_keys(repaired: Sequence[Leak], partition: str) -> set[LeakKey]:
        remaining = trace_remaining(repaired)
        return {key for key, leak in remaining.items() if partition in leak.partitions}

    for partition in partitions:
        known = [leak for leak in leaks if partition in leak.partitions]
        others = [leak for leak in leaks if partition not in leak.partitions]
        if not (known and others and (remaining_keys := find_remaining_keys(known, partition))):
            continue
        if not (masked := [leak for leak in others if leak.key in remaining_keys]):
            # A leak can also remain under another key: a fit on an external cohort that shares
            # patients with the test partition shows there as the splitter's duplicates.
            masked, unrepairable_keys = others, find_remaining_keys(leaks, partition)
            for leak in reversed(others):
                fewer = [other for other in masked if other is not leak]
                if find_remaining_keys([*known, *fewer], partition) <= unrepairable_keys:
                    masked = fewer
        if masked:
            return {
                leak.key: replace(leak, partitions=(*leak.partitions, partition)) for leak in masked
            }
    return {}


def _find_first_failing_repair(
    leaks: Sequence[Leak], trace_remaining: _TraceFunction
) -> tuple[LeakKey, str]:
    """Add one repair at a time. Return the key of the first that fails, and the reason."""
    for repair_count, leak in enumerate(leaks, start=1):
        try:
            trace_remaining(leaks[:repair_count])
        except StepExecutionError as error:
            return leak.key, f"Its repair fails: {error.__cause__}"
    raise AssertionError("the repairs failed together, so the last attempt must fail")
