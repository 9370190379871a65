"""Finds the leaks upstream of a step's reported statistics, by dry runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from restudy.audit.cohort.auditor import CohortAuditor
from restudy.audit.leaks import Leak
from restudy.audit.outputs.output_plan import (
    OutputPlan,
    find_score_statistic,
    find_statistic,
    is_description,
)
from restudy.audit.protocol.leak_detection import find_leaks, trace_leaks
from restudy.audit.protocol.repair import ProtocolVariant, apply_repairs
from restudy.core.cell_values import to_comparison_key
from restudy.core.reference import ResultReference, select_scoring_nodes
from restudy.core.target import OUTCOME_COLUMN
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.tables.outcome_columns import find_outcome_keys, is_recoding
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.dataset.placeholders import build_dry_run_cohort
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.execution.context import RunContext
from restudy.engine.input_lineage import list_created_columns
from restudy.engine.protocol_run import ProtocolRun
from restudy.errors import DataError, StepError
from restudy.spec.study import Analysis
from restudy.steps.composite.base import contains_model
from restudy.steps.composite.splitters import PATIENT, CrossValidate, Split
from restudy.steps.protocol import ALL, CV, EXTERNAL, TEST, Node, Protocol, walk_nodes

ADDED_HOLDOUT_FRACTION = 0.5
"""Larger than a usual test partition, because a test of association needs patients too."""
_MAX_REFINEMENT_LEVEL_COUNT = 10
_MIN_SAMPLES_PER_LEVEL = 3
"""On average. A column with nearly distinct values determines the class by chance."""
_NESTED_REASON = "No rule repairs the output of a step inside a composite step."


@dataclass(frozen=True)
class OutputTracer:
    """Traces the steps of `analysis`, on up to `seed_count` seeds."""

    analysis: Analysis
    study_data: StudyData
    auditor: CohortAuditor
    seed_count: int

    @cached_property
    def dataset(self) -> AnalysisDataset:
        """The analysis's samples, with placeholder features."""
        data = self.study_data
        cohorts = [build_dry_run_cohort(data.cohorts[n].metadata) for n in self.analysis.cohorts]
        return AnalysisDataset.from_cohorts(
            "dry run", cohorts, data.declared_links, data.detected_links
        )

    def trace_reported_steps(self, claimed: Sequence[ResultReference]) -> tuple[OutputPlan, ...]:
        """Return a plan for each step that describes the outcome or has a claimed statistic."""
        plans = []
        for node in filter(self.reads_outcome, walk_nodes(self.analysis.steps)):
            keys = [r.key for r in claimed if r.step_id == node.id and find_statistic(node, r.key)]
            if keys or is_description(node):
                plans.append(self.trace_step(node, tuple(dict.fromkeys(keys))))
        return tuple(plans)

    def reads_outcome(self, node: Node) -> bool:
        """Return whether the statistics that `node` declares concern an outcome."""
        return self._reads_outcome_column(node) or self._reads_refinement(node)

    def _reads_refinement(self, node: Node) -> bool:
        """Return whether `node` has statistics on a column that refines a cohort's outcome."""
        return bool(node.step.get_statistics()) and any(
            _refines_outcome(self.study_data.cohorts[cohort_name].metadata, column)
            for cohort_name in self.analysis.cohorts
            for column in node.step.columns()
        )

    def _reads_outcome_column(self, node: Node) -> bool:
        # Without data, only the spec can name the outcome's columns.
        outcome_keys = find_outcome_keys(self.auditor.specs[self.analysis.cohort])

        def holds_outcome(name: str) -> bool:
            return (
                name in (OUTCOME_COLUMN, *node.step.outcome_columns())
                or to_comparison_key(name) in outcome_keys
                or self.dataset.is_outcome_column(name)
            )

        return bool(node.step.get_statistics()) and (
            (node.tags.uses_labels and not node.tags.groups_by_columns)
            or find_score_statistic(node) is not None
            or any(map(holds_outcome, node.step.columns()))
        )

    def trace_step(self, node: Node, claimed_keys: tuple[str, ...] = ()) -> OutputPlan:
        """Return the plan of `node`. Raise StepError if the steps before it cannot be executed."""
        steps = self.analysis.steps
        nodes = ResultReference("", step_id=node.id).get_lineage(steps)
        index = next(index for index, step in enumerate(steps) if step is nodes[-1])
        published_nodes = nodes = _drop_cross_validation(nodes)
        if any(each.tags.holdout and each.step.get_statistics() for each in nodes):
            # The choice of the best split needs the later steps too.
            published_nodes = _drop_cross_validation(
                (*steps[: index + 1], *select_scoring_nodes(steps[index + 1 :]))
            )
            if node.tags.holdout:
                nodes = select_scoring_nodes(published_nodes)
            elif not contains_model(nodes):
                nodes = tuple(_keep_every_split(each) for each in nodes)
        plan = OutputPlan(
            node=node,
            published_nodes=published_nodes,
            claimed_keys=claimed_keys,
            is_permutable=self._reads_outcome_column(node) or not self._reads_refinement(node),
        )
        if node is not steps[index]:
            return self._trace_nested_step(plan, nodes)
        if find_score_statistic(node):
            return self._trace_choice(plan, nodes)
        return self._trace_statistics(plan, nodes)

    def _trace_statistics(self, plan: OutputPlan, nodes: Protocol) -> OutputPlan:
        """Trace a step that computes statistics on the rows that it reads."""
        node = plan.node
        context = RunContext(self.dataset, is_dry_run=True)
        state = ProtocolRun.execute(context, nodes).states[0]
        reads_created_columns = bool(list_created_columns(node, state))
        plan = replace(plan, depends_on_features=reads_created_columns or node.tags.reads_features)
        # A leak in the data need not involve the one feature that a step describes.
        data_leaks = self._get_data_leaks(node, nodes, node.fit_on) if reads_created_columns else []
        plan = plan.with_leaks([*self._trace_partition(nodes, node.id), *data_leaks])
        nodes = self._move_to_holdout(nodes)
        # With the model's own leaks repaired too, the fits are those of the leak-free scores.
        has_scores = is_description(node) and TEST in nodes[-1].fit_on and contains_model(nodes)
        return self._add_repairs(plan, nodes, (node.id, TEST) if has_scores else (node.id,))

    def _trace_choice(self, plan: OutputPlan, nodes: Protocol) -> OutputPlan:
        """Trace a step that reports the scores of the alternatives that it chooses among."""
        node, statistic = plan.node, find_score_statistic(plan.node)
        assert statistic is not None
        if statistic.scored_on in (CV, ALL):
            # An outer cross-validation at this position has the lineage of the step's own folds.
            folds = CrossValidate(folds=2, together=getattr(node.step, "together", ""))
            leaks = self._trace_partition((*nodes[:-1], Node(node.id, folds), node), CV)
        else:
            leaks = self._trace_partition(nodes, statistic.scored_on)
        own_leak = Leak("model_choice", node.id, "fit", uses_labels=True)
        data_leaks = self._get_data_leaks(node, nodes, (statistic.scored_on,))
        plan = plan.with_leaks([*leaks, own_leak, *data_leaks])
        holdout = TEST if any(each.tags.holdout == TEST for each in nodes) else ALL
        return self._add_repairs(replace(plan, holdout=holdout), nodes, (holdout,))

    def _trace_nested_step(self, plan: OutputPlan, nodes: Protocol) -> OutputPlan:
        """Trace the input of the outermost composite step, which any use of labels in it joins."""
        node, outer = plan.node, nodes[-1]
        leaks = self._trace_partition(nodes, outer.id)
        if find_score_statistic(node):
            leaks.append(Leak("model_choice", node.id, "fit", uses_labels=True))
        if _follows_label_use(outer, node.id):
            leaks.append(Leak(outer.tags.leak, outer.id, "fit", uses_labels=True))
        return plan.with_leaks([leak.mark_unrepairable(_NESTED_REASON) for leak in leaks])

    def _trace_partition(self, nodes: Protocol, partition: str) -> list[Leak]:
        variant = ProtocolVariant(nodes, self.analysis.external, partition == CV)
        return trace_leaks(variant, [partition], self.dataset, self.seed_count)

    def _get_data_leaks(self, node: Node, nodes: Protocol, rows: Sequence[str]) -> list[Leak]:
        """`rows` names the partitions that the statistics are computed on."""
        leaks = self.auditor.get_analysis_leaks(replace(self.analysis, steps=nodes), [node.id])
        names = {node.id, *(self.analysis.external if EXTERNAL in rows else rows)}
        return [leak for leak in leaks if names.intersection(leak.partitions)]

    def _add_repairs(
        self, plan: OutputPlan, nodes: Protocol, partitions: tuple[str, ...]
    ) -> OutputPlan:
        """Add the variant of `nodes` whose `partitions` are leak-free, and mark what it retains."""
        if not plan.leaks:
            return plan
        variant = ProtocolVariant(nodes, self.analysis.external)
        data_leaks = [
            replace(leak, partitions=partitions) for leak in plan.leaks if leak.is_in_data
        ]
        try:
            leaks = find_leaks(variant, partitions, self.dataset, self.seed_count, data_leaks)
        except StepError as error:
            reason = f"Its repair fails: {error.__cause__ or error}"
            return plan.with_leaks([leak.mark_unrepairable(reason) for leak in plan.leaks])
        reasons = {leak.key: leak.unrepairable_reason for leak in leaks}
        marked = [leak.mark_unrepairable(reasons.get(leak.key, "")) for leak in plan.leaks]
        repaired = apply_repairs(variant, [leak for leak in leaks if leak.is_repairable])
        if not any(leak.is_repairable for leak in marked):
            return plan.with_leaks(marked)
        return replace(plan.with_leaks(marked), leak_free_variant=repaired)

    def _move_to_holdout(self, nodes: Protocol) -> Protocol:
        """Return `nodes` with the last reading held-out rows: the protocol's, or added ones."""
        *earlier_nodes, node = nodes
        if node.fit_on and set(node.fit_on) <= {EXTERNAL, *self.analysis.external}:
            return nodes
        splitter = next((n for n in self.analysis.steps if n.tags.holdout == TEST), None)
        published = self.analysis.split
        # One fold of many is too small to describe.
        if splitter is None or published is None or not published.holdout_fractions:
            together = published.together if published and published.together else PATIENT
            split = Split(test=ADDED_HOLDOUT_FRACTION, together=together)
            splitter = Node(splitter.id if splitter else split.name, split)
        splitter = _keep_every_split(splitter)
        if not any(each.id == splitter.id for each in earlier_nodes):
            earlier_nodes.append(splitter)
        earlier_nodes = [splitter if each.id == splitter.id else each for each in earlier_nodes]
        fit_on = (TEST,) if node.tags.accepts_fit_on else ()
        return (*earlier_nodes, replace(node, fit_on=fit_on))


def _refines_outcome(metadata: SampleMetadata, column: str) -> bool:
    """Return whether each of the few values of `column` determines the class, as RCB does pCR.

    Samples with an empty cell are ignored. A column that is absent or ambiguous refines nothing.
    """
    with suppress(DataError):
        if column in metadata.columns:
            cells = metadata.columns[column]
            is_present = cells != ""
            levels, codes = np.unique(cells[is_present], return_inverse=True)
            max_count = min(_MAX_REFINEMENT_LEVEL_COUNT, len(codes) // _MIN_SAMPLES_PER_LEVEL)
            classes = metadata.target.strata[is_present].astype(str).astype(object)
            return 1 < len(levels) <= max_count and is_recoding(classes, codes)
    return False


def _drop_cross_validation(nodes: Protocol) -> Protocol:
    """Steps report on the whole training partition, so its folds change no report."""
    return tuple(node for node in nodes if node.tags.holdout != CV)


def _keep_every_split(node: Node) -> Node:
    return node.with_step(node.step.repair_leak()) if node.tags.holdout else node


def _follows_label_use(parent: Node, step_id: str) -> bool:
    """Return whether a step nested in `parent` follows a search or a fit on labels within it."""
    for branch in parent.branches.values():
        earlier = list(takewhile(lambda node: step_id not in node.step_ids, branch))
        if len(earlier) < len(branch):
            return (
                find_score_statistic(parent) is not None
                or any(node.tags.uses_labels for node in select_scoring_nodes(earlier))
                or _follows_label_use(branch[len(earlier)], step_id)
            )
    return False
