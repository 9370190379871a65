"""`tune` and `best_of`: score each candidate protocol, and continue with the best."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from restudy import limits
from restudy.core.metrics.registry import get_metric
from restudy.core.seeds import derive_seed
from restudy.core.tags import OutcomeStatistic, StepTags
from restudy.errors import SpecError, StepExecutionError, suggest_name
from restudy.results import Value
from restudy.steps.base import Learned
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.candidates import (
    OneOf,
    Parameters,
    ParameterSource,
    build_candidate,
    count_grid_candidates,
    format_parameter_name,
    generate_grid,
    get_setting,
    resolve_parameter,
)
from restudy.steps.composite.executor import CandidateScorer, NestedExecutor
from restudy.steps.composite.optuna_sampling import sample_with_optuna
from restudy.steps.composite.splitters import FoldSplitter, MetricChooser
from restudy.steps.protocol import (
    ALL,
    CV,
    TRAIN,
    Node,
    rewrite_protocol,
    update_settings,
    walk_nodes,
)
from restudy.text import format_flow_style

type TrialResult = tuple[Parameters, float]
"""A candidate's parameters and its score, NaN if it failed."""


@dataclass
class _TrialLog:
    """Scores candidates. As in caret and scikit-learn, one that cannot be fitted is skipped."""

    node: Node
    score_candidate: CandidateScorer
    share_fits: bool
    trials: list[TrialResult] = field(default_factory=list)
    error_count: int = 0
    last_error: StepExecutionError | None = None

    def run_trial(self, get_parameter: ParameterSource) -> float:
        parameters: dict[str, Any] = {}

        def record_parameter(node: Node, setting: str) -> Any:
            name = format_parameter_name(node, setting)
            return parameters.setdefault(name, get_parameter(node, setting))

        candidate = build_candidate(self.node, record_parameter, self.share_fits)
        try:
            score = self.score_candidate(candidate)
        except StepExecutionError as error:
            self.error_count += 1
            self.last_error, score = error, math.nan
        self.trials.append((parameters, score))
        return score


def _look_up_parameter(parameters: Parameters, node: Node, setting: str) -> Any:
    return parameters[format_parameter_name(node, setting)]


class Search(CompositeStep, FoldSplitter, MetricChooser):
    """A step that chooses one candidate protocol by its score. A tie goes to the first tried."""

    role = "block"
    leak = "model_choice"
    allows_search_spaces = True

    scored_on: str = "cv"
    """Where candidates are scored: `cv` (folds of the training partition), `all` (folds of the
    whole cohort), `train`, `test` or an external cohort."""
    search: Literal["grid", "optuna"] = "grid"
    """Try every candidate, or sample them with Optuna's TPE."""
    trials: int = Field(100, ge=1, le=limits.MAX_CANDIDATES)
    """How many candidates Optuna tries."""

    effort_floors: ClassVar[Mapping[str, int]] = {"repeats": 1, "trials": 20}

    @property
    def random(self) -> bool:
        return self.scored_on in (CV, ALL) or self.search == "optuna"

    def get_effort_floors(self) -> Mapping[str, int]:
        return self.effort_floors if self.search == "optuna" else FoldSplitter.effort_floors

    def get_tags(self) -> StepTags:
        return replace(
            super().get_tags(),
            predicts=True,
            reads_holdout=self.scored_on != CV,
            runs_once=self.search == "optuna",
        )

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        best, mean = self.build_statistics(self.scored_on)
        return {"score": best, "best.*": best, "mean.*": mean}

    def validate_node(self, node: Node, partition_names: Sequence[str]) -> None:
        super().validate_node(node, partition_names)
        valid_names = list(dict.fromkeys([CV, ALL, *partition_names]))
        if self.scored_on not in valid_names:
            hint = suggest_name(self.scored_on, valid_names)
            raise SpecError(f"there is no partition '{self.scored_on}' here. {hint}")
        if self.search != "grid":
            return
        branch_sizes = [count_grid_candidates(branch) for branch in node.branches.values()]
        if min(branch_sizes) == 0:
            raise SpecError("a range needs `search: optuna`; a grid takes `try: [...]`.")
        if sum(branch_sizes) > limits.MAX_CANDIDATES:
            raise SpecError(
                f"{sum(branch_sizes):,} candidates are past the limit of {limits.MAX_CANDIDATES:,}."
            )

    def repair_leak(self) -> Self:
        return self if self.scored_on == TRAIN else self.model_copy(update={"scored_on": CV})

    def describe_leak(self, step_id: str, scored_partitions: str) -> tuple[str, str]:
        return (
            f"'{step_id}' chooses among models with the help of the patients scored in "
            f"{scored_partitions}.",
            "Choose by cross-validation inside the training partition.",
        )

    def execute(self, executor: NestedExecutor) -> None:
        metric = get_metric(self.metric)
        trials = executor.run_search(self.scored_on, metric, partial(self._run_trials, executor))
        best_trial = trials[metric.find_best_index(score for _, score in trials)]
        get_parameter = partial(_look_up_parameter, best_trial[0])
        executor.continue_with(build_candidate(executor.node, get_parameter, share_fits=False))
        executor.set_report(partial(self._build_report, executor.node, trials, best_trial))

    def _run_trials(self, executor: NestedExecutor, scorer: CandidateScorer) -> list[TrialResult]:
        node, is_dry_run = executor.node, executor.is_dry_run
        log = _TrialLog(node, scorer, share_fits=self.search == "grid" and not is_dry_run)
        if self.search == "optuna" and not is_dry_run:
            seed = derive_seed(executor.seed, node.id, "optuna")
            sample_with_optuna(log.run_trial, self.trials, get_metric(self.metric).sign > 0, seed)
        else:
            for parameters in generate_grid(node, is_dry_run):
                log.run_trial(partial(_look_up_parameter, parameters))
        if log.last_error and log.error_count == len(log.trials):
            raise log.last_error
        return log.trials

    def _build_report(
        self, search_node: Node, trials: list[TrialResult], best_trial: TrialResult
    ) -> Learned:
        best_parameters, best_score = best_trial
        values: dict[str, Value] = {"score": best_score, "candidates": len(trials)}
        nodes = {node.id: node for node in walk_nodes([search_node])}
        for name, parameter in best_parameters.items():
            step_id, _, setting = name.partition(".")
            node = nodes[step_id]
            if setting:
                values[f"{node.short_id}.{setting}"] = _report_setting(node, setting, parameter)
            elif len(node.branches) > 1:
                values["option" if node is search_node else f"{node.short_id}.option"] = parameter
                values.update(self._summarize_branches(node, trials))
        failed_count = sum(math.isnan(score) for _, score in trials)
        note = (
            f"{failed_count} of the {len(trials)} candidates of '{search_node.id}' gave no score."
        )
        return Learned(values, notes=[note] if failed_count else [])

    def _summarize_branches(
        self, node: Node, trials: list[TrialResult]
    ) -> Iterator[tuple[str, float]]:
        for label in node.branches:
            scores = [
                score
                for parameters, score in trials
                if parameters.get(node.id) == label and not math.isnan(score)
            ]
            if scores:
                yield f"best.{label}", scores[get_metric(self.metric).find_best_index(scores)]
                yield f"mean.{label}", fmean(scores)


def restrict_search(search_node: Node, key: str) -> Node:
    """Return the search over the candidates that its reported `key` summarizes."""
    label = key.partition(".")[2]

    def select_option(node: Node) -> Node:
        is_choice = node.id == search_node.id or isinstance(node.step, OneOf)
        if is_choice and label in node.branches:
            return replace(node, branches={label: node.branches[label]})
        return node

    return rewrite_protocol((search_node,), partial(map, select_option))[0]


def has_single_candidate(node: Node) -> bool:
    """Return whether `node` is a search with nothing to choose."""
    return [*map(count_grid_candidates, node.branches.values())] == [1]


def _report_setting(node: Node, setting: str, parameter: Any) -> Value:
    step = update_settings(node.step, {setting: resolve_parameter(node, setting, parameter)})
    value = get_setting(step, setting)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return format_flow_style(value)


class Tune(Search):
    """Chooses settings for its `steps`, written `{try: [...]}` or `{from: A, to: B, log: true}`."""

    name = "tune"
    branches_key = "steps"
    has_single_branch = True


class BestOf(Search):
    """Runs each of its `options` and continues with the one that scores best."""

    name = "best_of"
    branches_key = "options"
