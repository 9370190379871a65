"""Evaluates one protocol on one seed, from a request to a result that can be cached."""

import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from restudy.core.folds import ScoredFold
from restudy.core.reference import INTERVAL_STATISTICS, REWEIGHTED, ResultReference
from restudy.core.seeds import derive_rng
from restudy.core.target import Target
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.dataset.stratum_weights import compute_stratum_weights
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_fit import EXHIBIT_LIST
from restudy.engine.model_inputs import find_missing_model_features
from restudy.engine.perturbation.experiment import measure_perturbation
from restudy.engine.protocol_run import ProtocolRun
from restudy.engine.result_cache import ResultCache
from restudy.errors import MissingPackageError, RestudyError, StepError, suggest_name
from restudy.results import Value
from restudy.stats.inference.classification import draw_bootstrap_weights
from restudy.steps.base import Learned
from restudy.steps.protocol import CV, Protocol, has_random_step, reads_samples

BOOTSTRAP_COUNT = 2000


class DatasetTransform(typing.Protocol):
    """A change to the dataset before a run, such as a resampling of its patients.

    Its `repr` enters the cache key, so it must be complete, as that of a dataclass of scalars is.
    """

    def apply(self, dataset: AnalysisDataset, seed: int) -> AnalysisDataset:
        """Return the changed dataset, with new keys for whatever changed."""


@dataclass(frozen=True, eq=False)
class EvaluationRequest:
    """A protocol, its cohorts, and the values to compute. The seed is given separately."""

    nodes: Protocol
    cohorts: tuple[str, ...]
    """The training cohort, then the external ones."""
    references: tuple[ResultReference, ...] = ()
    predictions: tuple[ResultReference, ...] = ()
    """The scores whose per-sample predictions are returned too."""
    full_report: bool = False
    """Also return every step's report, and each score's interval over patients."""
    permute_target: bool = False
    links_duplicates: bool = False
    """Whether steps treat the duplicates that the audit detected as one patient."""
    perturbed_partition: str = ""
    """If set, the result holds only the perturbation test of this partition."""
    selection_sizes: Mapping[str, int] = field(default_factory=dict)
    """By step id, the number of features to select, whatever the step's thresholds give."""
    dataset_transform: DatasetTransform | None = None
    """Applied after `permute_target`."""
    rebalances_folds: bool = False
    """Whether outer folds whose predictions are pooled train on equal counts of each stratum."""

    def depends_on_seed(self, study_data: StudyData) -> bool:
        """Return whether two seeds can give different results."""
        resamples = self.permute_target or self.dataset_transform is not None
        resamples |= any(each.statistic for each in self.references)
        simulates = study_data.has_simulation(self.cohorts) and reads_samples(self.nodes)
        return resamples or simulates or has_random_step(self.nodes)


@dataclass
class EvaluationResult:
    """The answer to a request. It holds only JSON types and arrays, so that it can be cached."""

    values: dict[str, Value] = field(default_factory=dict)
    """By the address of each requested reference; None where undefined. If a step resamples, each
    score is also given under its `REWEIGHTED` address."""
    predictions: dict[str, list[list[Any]]] = field(default_factory=dict)
    """By address, each fold's sample indices, encoded target values and prediction values."""
    intervals: dict[str, list[float]] = field(default_factory=dict)
    """By address, the 95% bootstrap interval over patients."""
    step_values: dict[str, Value] = field(default_factory=dict)
    """Every value that a step reports, by STEP.KEY."""
    exhibits: list[Any] = field(default_factory=list)
    """Pairs of a step's id and a serialized figure or table."""
    notes: list[str] = field(default_factory=list)
    missing_reasons: dict[str, str] = field(default_factory=dict)
    """By address or step id, why it has no value."""
    selection_sizes: dict[str, int] = field(default_factory=dict)
    """By step id, the features selected in the first fold, or 0 if any fold selected none."""
    selected_features: list[str] | None = None
    missing_features: dict[str, list[str]] = field(default_factory=dict)
    """By external cohort, the features that it lacks and that the model of any fold reads."""
    has_rebalanced_folds: bool = False
    """Whether the request's `rebalances_folds` applied to any splitter."""
    perturbation: dict[str, Any] = field(default_factory=dict)
    """The fields of the PerturbationResult of `perturbed_partition`."""
    error: str = ""
    """The message of the error that ended the run, if any."""

    def get_number(self, reference: ResultReference) -> float:
        """Return a requested value, or NaN if it is not a number."""
        value = self.values.get(str(reference))
        return value if isinstance(value, int | float) else math.nan

    def get_scored_folds(self, address: str, target: Target) -> list[ScoredFold]:
        """Return a score's requested predictions. `target` gives only their coding."""
        return [
            ScoredFold(indices, target.decode_values(outcomes), target.create_prediction(values))
            for indices, outcomes, values in self.predictions[address]
        ]


def evaluate_protocol(
    request: EvaluationRequest, seed: int, study_data: StudyData, cache: ResultCache
) -> EvaluationResult:
    """Run `request` on one seed. An error that the input causes is returned in `error`."""
    try:
        dataset = study_data.get_dataset(request.cohorts, seed, cache)
        if request.permute_target:
            dataset = dataset.permute_target(seed)
        if request.dataset_transform:
            dataset = request.dataset_transform.apply(dataset, seed)
        context = RunContext(
            dataset,
            seed,
            cache,
            study_data.references,
            request.selection_sizes,
            request.links_duplicates,
            cross_validates=any(reference.partition == CV for reference in request.references),
            rebalances_folds=request.rebalances_folds,
        )
        if request.perturbed_partition:
            change = measure_perturbation(context, request.nodes, request.perturbed_partition)
            return EvaluationResult(perturbation=vars(change))
        run = ProtocolRun.execute(context, request.nodes)
        result = _summarize_selections(run)
        cohorts = [study_data.cohorts[name] for name in request.cohorts]
        result.missing_features = find_missing_model_features(run.states, cohorts)
        result.has_rebalanced_folds = bool(context.rebalanced_step_ids)
        _add_scores(result, request, run)
        _add_step_reports(result, request, run.states[0].reports)
    except MissingPackageError:
        raise
    except RestudyError as error:
        return EvaluationResult(error=str(error))
    return result


def _summarize_selections(run: ProtocolRun) -> EvaluationResult:
    features, sizes = run.states[0].selected_features, dict(run.states[0].selection_sizes)
    for state in run.states:
        sizes |= {step_id: 0 for step_id, size in state.selection_sizes.items() if not size}
    selected_features = None if features is None else list(features)
    return EvaluationResult(selection_sizes=sizes, selected_features=selected_features)


def _add_scores(result: EvaluationResult, request: EvaluationRequest, run: ProtocolRun) -> None:
    get_folds = cache(run.get_scored_folds)
    resamples = any(node.tags.role == "resample" for node in request.nodes)
    for score in filter(lambda reference: reference.is_score, request.references):
        folds, is_count = get_folds(score.partition, score.subgroup), score.metric.is_count
        if score.statistic:
            # A paper's own interval resamples its rows, copies included.
            value = _compute_bootstrap_statistics(run, score, folds, False)[score.statistic]
        else:
            value = float(run.compute_score(score, folds)[0])
        is_integer = is_count and value.is_integer()
        result.values[str(score)] = int(value) if is_integer else _to_json_value(value)
        if resamples and not score.statistic and score.metric.is_performance:
            weights = compute_stratum_weights(folds, run.context.dataset)
            reweighted = float(run.compute_score(score, folds, weights)[0])
            result.values[str(replace(score, statistic=REWEIGHTED))] = _to_json_value(reweighted)
        if request.full_report and not score.statistic and not is_count:
            statistics = _compute_bootstrap_statistics(run, score, folds, True)
            if not math.isnan(statistics["low"]):
                result.intervals[str(score)] = [statistics["low"], statistics["high"]]
    for score in request.predictions:
        result.predictions[str(score)] = [
            [fold.sample_indices, fold.target.encode_values(), fold.prediction.values]
            for fold in get_folds(score.partition, score.subgroup)
        ]


def _compute_bootstrap_statistics(
    run: ProtocolRun, score: ResultReference, folds: list[ScoredFold], by_patient: bool
) -> dict[str, float]:
    """Return each of INTERVAL_STATISTICS, with the fitted models held fixed."""
    undefined = dict.fromkeys(INTERVAL_STATISTICS, math.nan)
    sample_indices = np.concatenate([fold.sample_indices for fold in folds])
    if not len(sample_indices):
        return undefined
    patients = run.context.dataset.patients[sample_indices]
    units = patients if by_patient else np.arange(len(sample_indices))
    rng = derive_rng(run.context.seed, "bootstrap")
    weights = draw_bootstrap_weights(units, BOOTSTRAP_COUNT, rng)
    fold_ends = np.cumsum([len(fold.sample_indices) for fold in folds])[:-1]
    draws = run.compute_score(score, folds, np.split(weights, fold_ends, axis=1))
    if len(draws := draws[~np.isnan(draws)]) < 2:
        return undefined
    low, high = np.percentile(draws, [2.5, 97.5])
    return {"low": float(low), "high": float(high), "sd": float(draws.std(ddof=1))}


def _add_step_reports(
    result: EvaluationResult,
    request: EvaluationRequest,
    reports: Mapping[str, Callable[[], Learned]],
) -> None:
    def build_report(step_id: str) -> Learned:
        try:
            return reports.get(step_id, Learned)()
        except StepError as error:
            if not isinstance(error.__cause__, StepError):
                raise
            # A description that is undefined on this seed does not invalidate the scores.
            result.missing_reasons[step_id] = str(error)
            return Learned(notes=[str(error.__cause__)])

    for reference in filter(lambda reference: not reference.is_score, request.references):
        step_id, key = reference.step_id, reference.key
        values = build_report(step_id).values
        result.values[str(reference)] = _to_json_value(values.get(key))
        if key not in values:
            hint = suggest_name(key, values) if values else ""
            reason = f"'{step_id}' reported no '{key}'. {hint}".strip()
            result.missing_reasons[str(reference)] = result.missing_reasons.get(step_id, reason)
    for step_id in reports if request.full_report else ():
        report = build_report(step_id)
        for key, value in report.values.items():
            result.step_values[f"{step_id}.{key}"] = _to_json_value(value)
        exhibits = EXHIBIT_LIST.dump_python([*report.exhibits], mode="json")
        result.exhibits += [[step_id, exhibit] for exhibit in exhibits]
        result.notes += [f"{step_id}: {note}" for note in report.notes]


def _to_json_value(value: Any) -> Value:
    converted: Value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(converted, float) and not math.isfinite(converted) else converted
