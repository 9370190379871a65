"""The engine's results, printed as a paper would, have no conflict; corrupted ones have one."""

import random
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Decimal

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from restudy.core.metrics.registry import get_metric, get_metrics
from restudy.core.reference import ResultReference
from restudy.core.target import ClassTarget
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.evaluation import EvaluationRequest, evaluate_protocol
from restudy.engine.result_cache import ResultCache
from restudy.spec.schema.claims import Claim
from tests.helpers.published_values import (
    BINARY_OUTCOME,
    ROUNDING_MODES,
    build_study,
    check_values,
    format_decimal,
)

RESAMPLERS = ["upsample", "downsample", {"match": {"column": "sex"}}, "drop_shared"]
SEEDS = st.integers(0, 2**32)


@dataclass
class Experiment:
    steps: list
    outcome: dict
    cohorts: dict

    def compute_scores(self, seed):
        """Return every metric that is defined, on every partition and subgroup, by address."""
        analysis = build_study(self.steps, self.outcome).analyses["m"]
        references = tuple(
            ResultReference.for_score(partition, metric.name, subgroup)
            for partition in analysis.partitions
            for subgroup in ("", "young")
            for metric in get_metrics().values()
            if analysis.target_kind in metric.targets and metric.name not in ("auc", "pr_auc")
        )
        request = EvaluationRequest(analysis.steps, analysis.cohorts, references)
        result = evaluate_protocol(request, seed, StudyData(self.cohorts), ResultCache())
        assume(not result.error)
        values = {f"m.{reference}": result.values[str(reference)] for reference in references}
        return {address: value for address, value in values.items() if value is not None}

    def count_cohorts(self):
        counts = {}
        for name, cohort in self.cohorts.items():
            counts[f"cohorts.{name}.samples"] = len(cohort.values)
            for label, count in cohort.metadata.target.count_strata().items():
                counts[f"cohorts.{name}.outcome.{label}"] = count
        return counts


def simulate_cohort(name, classes, rng):
    labels = rng.permutation(np.repeat(range(len(classes)), rng.integers(7, 40, len(classes))))
    size = len(labels)
    ids = np.array([f"{name}{index:03}" for index in range(size)], dtype=object)
    patients = np.array([f"p{index}" for index in rng.integers(0, 2 * size, size)], dtype=object)
    columns = {
        "site": rng.choice(list("abcdefg"), size, p=[0.4, *[0.1] * 6]).astype(object),
        "sex": rng.choice(list("fm"), size).astype(object),
    }
    subgroups = {"young": rng.random(size) < 0.4}
    metadata = SampleMetadata(name, ids, patients, ClassTarget(labels, classes), columns, subgroups)
    values = rng.standard_normal((size, 2)) + labels[:, None] * rng.random()
    return Cohort(metadata, np.array(["g1", "g2"], dtype=object), values, key=name)


def draw_splitter_options(rng):
    return rng.choice(
        [{}, {}, {}, {"stratified": False}, {"together": "patient"}, {"together": "site"},
         {"balance": ["site"]}]
    ) | rng.choice([{}, {}, {"repeats": 2}])  # fmt: skip


def draw_steps(rng, cohort_size):
    def draw_resamplers(step_id):
        step = rng.choice([*RESAMPLERS[:2], *RESAMPLERS, *[None] * 8])
        if step is None:
            return []
        ((name, options),) = (step if isinstance(step, dict) else {step: {}}).items()
        return [{name: {**options, "id": step_id}}]

    steps = draw_resamplers("first")
    if rng.random() < 0.85:
        fractions = rng.sample([0.15, 0.2, 0.25, 0.3, 1 / 3, 0.5], 2)
        folds = rng.choices([2, 3, 5, 9, cohort_size], [3, 3, 3, 2, 1])[0]
        holdout = rng.choice(
            [{"test": fractions[0]}] * 2 + [{"test": fractions}, {"folds": folds}] * 1
        )
        keep = {"keep": "best", "metric": "accuracy"} if rng.random() < 0.3 else {}
        steps += [
            {"split": holdout | keep | draw_splitter_options(rng)},
            *draw_resamplers("second"),
        ]
        if holdout == {"folds": cohort_size}:
            return steps
    if rng.random() < 0.3:
        options = {"folds": rng.choice([2, 3])} | draw_splitter_options(rng)
        steps += [{"cross_validate": options}, *draw_resamplers("third")]
    return steps


def create_experiment(seed, steps=None, class_count=None):
    rng = random.Random(seed)
    classes = ("no", "yes", "maybe")[: class_count or rng.choice([2, 2, 2, 3])]
    outcome = BINARY_OUTCOME if len(classes) == 2 else {"classes": classes}
    cohorts = {
        name: simulate_cohort(name, classes, np.random.default_rng([seed, index]))
        for index, name in enumerate("ce")
    }
    return Experiment(steps or draw_steps(rng, len(cohorts["c"].values)), outcome, cohorts)


def print_value(address, value, rng):
    exact, rounding = Decimal(f"{value:.12f}"), rng.choice(ROUNDING_MODES)
    if get_metric(address.rpartition(".")[2]).is_count:
        return format_decimal(exact, 0, rounding)
    is_percentage = rng.random() < 0.3
    return format_decimal(exact, rng.randint(1, 5) - is_percentage, rounding, is_percentage)


@settings(max_examples=20)
@given(SEEDS)
def test_true_results_give_no_conflict(seed):
    experiment, rng = create_experiment(seed), random.Random(seed + 1)
    scores = experiment.compute_scores(seed)
    claims = []
    if rng.random() < 0.25:
        for address, other in experiment.compute_scores(seed + 1).items():
            if address in scores and rng.random() < 0.5:
                option = rng.choice(["mean_of", "best_of"])
                pair = (scores[address], other)
                text = print_value(
                    address, np.mean(pair) if option == "mean_of" else max(pair), rng
                )
                claims.append(Claim(id=f"{address}-2", of=address, published=text, **{option: 2}))
    for score_fraction, count_fraction in [(1, 1), (0.7, 0), (0.4, 0.4)]:
        values = {
            address: count
            for address, count in experiment.count_cohorts().items()
            if rng.random() < 0.85
        }
        for address, value in scores.items():
            is_count = get_metric(address.rpartition(".")[2]).is_count
            if rng.random() < (count_fraction if is_count else score_fraction):
                values[address] = print_value(address, value, rng)
        result = check_values(values, experiment.steps, experiment.outcome, claims)
        unexpected = [item.message for item in result.contradictions if item.check != "majority"]
        assert (unexpected, result.coverage.incomplete) == ([], []), experiment.steps


@settings(max_examples=15)
@given(
    SEEDS,
    st.sampled_from(
        [
            ("test", ["downsample", {"split": {"test": 0.3}}]),
            ("test", ["upsample", {"split": {"test": [0.2, 0.4], "keep": "best"}}]),
            ("train", [{"split": {"test": 0.3}}, "upsample"]),
            ("all", [{"split": {"test": 0.3, "repeats": 2}}]),
            ("e", [{"split": {"folds": 3}}]),
        ]
    ),
    st.sampled_from(["accuracy", "sensitivity", "specificity", "balanced_accuracy", "n"]),
)
def test_corrupted_result_gives_a_conflict(seed, protocol, metric_name):
    partition, steps = protocol
    experiment = create_experiment(seed, steps, class_count=2)
    scores = experiment.compute_scores(seed)
    corrupted = f"m.{partition}.{metric_name}"
    values = experiment.count_cohorts()
    for name in ("accuracy", "sensitivity", "specificity", "balanced_accuracy"):
        value = scores[address := f"m.{partition}.{name}"]
        if address == corrupted:
            value += 0.0137 if value < 0.5 else -0.0137
        values[address] = format_decimal(Decimal(value), 6, ROUND_HALF_EVEN)
    if metric_name == "n":
        values[corrupted] = round(scores[corrupted]) + 50
    contradictions = check_values(values, steps).contradictions
    assert any(corrupted in item.claims and item.severity == "conflict" for item in contradictions)
