"""The simulated input of `check_step`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from restudy.core.prediction import PREDICTION_COLUMNS, ClassPrediction
from restudy.core.target import OUTCOME_COLUMN
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Resampler, Samples, Step
from restudy.steps.preprocessing.response_score import SCORE_FEATURE

SAMPLE_COUNT = 60
DEFAULT_FEATURES = (*(f"G{index}" for index in range(40)), SCORE_FEATURE)
INFORMATIVE_FEATURE_COUNT = INCOMPLETE_FEATURE_COUNT = 4
DEFAULT_LEVELS = ("0", "1")
"""For a column of unknown meaning. They are valid as numbers, as groups and as events."""


@dataclass(frozen=True)
class SampleSimulator:
    """Simulates samples that suit `step`. See `check_step` for the other fields."""

    step: Step
    columns: Mapping[str, Sequence[object]] = field(default_factory=dict)
    features: Sequence[str] = ()
    max_feature_count: int | None = None
    reads_scores: bool = False

    def simulate_samples(
        self, classes: tuple[str, ...], batches: Sequence[str], rng: np.random.Generator
    ) -> Samples:
        """Return SAMPLE_COUNT labelled samples, with every column that the step names."""
        # Unequal class sizes, so that a resampler has an effect.
        labels = rng.permutation(SAMPLE_COUNT) % (len(classes) + 1) % len(classes)
        columns = self._simulate_columns(labels, classes, batches, rng)
        if self.step.role == "calibrate":
            scores = _simulate_prediction(labels, classes, rng).values
            return Samples(scores, _to_texts(classes), classes, labels, columns)
        if self.reads_scores:
            members = {name: _simulate_prediction(labels, classes, rng) for name in ("a", "b")}
            scores = np.hstack([member.to_features() for member in members.values()])
            names = [n for name, member in members.items() for n in member.get_feature_names(name)]
            return Samples(scores, _to_texts(names), classes, labels, columns)
        features = _to_texts(list(dict.fromkeys((*self.features, *DEFAULT_FEATURES))))
        features = features[: self.max_feature_count]
        counts = _simulate_counts(labels, len(features), rng)
        scale = self._choose_scale()
        values = _convert_counts(counts, scale, rng)
        if self.step.accepts_missing and not self.step.get_tags().requires_model:
            incomplete = values[:, -INCOMPLETE_FEATURE_COUNT:]
            incomplete[rng.random(incomplete.shape) < 0.1] = np.nan
        samples = Samples(values, features, classes, labels, columns, scale)
        if not self.step.reads_counts:
            return samples
        counts = values if scale == "counts" else counts
        return replace(samples, counts=replace(samples, values=counts, scale="counts"))

    def _choose_scale(self) -> str:
        scales = self.step.scales or ("log2",)
        return next(scale for scale in ("counts", "log2", *scales) if scale in scales)

    def _simulate_columns(
        self,
        labels: Ints,
        classes: tuple[str, ...],
        batches: Sequence[str],
        rng: np.random.Generator,
    ) -> dict[str, Texts]:
        prediction = _simulate_prediction(labels, classes, rng)
        columns = {name: prediction.to_column(name) for name in PREDICTION_COLUMNS}
        columns[OUTCOME_COLUMN] = _to_texts(classes)[labels]
        levels_by_column: dict[str, Sequence[object]] = {
            **{name: DEFAULT_LEVELS for name in self.step.columns() if name not in columns},
            "batch": batches,
            "age": rng.uniform(30, 80, SAMPLE_COUNT).tolist(),
            **self.columns,
        }
        for name, levels in levels_by_column.items():
            columns[name] = rng.permutation(np.resize(_to_texts(levels), SAMPLE_COUNT))
        return columns


def build_step_input(step: Step, samples: Samples, row_indices: Ints, *, is_fit: bool) -> Samples:
    """Return what the engine would pass to `step`, but in writable copies that expose a change."""
    if is_fit and not step.learns:
        row_indices = row_indices[:0]
    feature_indices = np.arange(0 if isinstance(step, Resampler) else len(samples.features))
    return replace(
        samples,
        values=samples.values[np.ix_(row_indices, feature_indices)],
        features=samples.features[feature_indices],
        given_labels=samples.labels[row_indices] if is_fit and step.uses_labels else None,
        columns={name: samples.columns[name][row_indices] for name in step.columns()},
        counts=samples.counts
        and build_step_input(step, samples.counts, row_indices, is_fit=is_fit),
    )


def _to_texts(items: Sequence[object]) -> Texts:
    return np.array([str(item) for item in items], dtype=object)


def _simulate_prediction(
    labels: Ints, classes: tuple[str, ...], rng: np.random.Generator
) -> ClassPrediction:
    scores = rng.random((len(labels), len(classes))) + np.eye(len(classes))[labels] / 3
    return ClassPrediction(scores / scores.sum(axis=1, keepdims=True), classes)


def _simulate_counts(labels: Ints, gene_count: int, rng: np.random.Generator) -> Floats:
    """Return negative binomial counts, shape (samples, genes). The first genes follow the label."""
    gene_means = np.resize([200.0, 30.0, 1000.0, 8.0, 80.0, 3000.0, 400.0], gene_count)
    means = rng.lognormal(0, 0.3, (len(labels), 1)) * gene_means
    means[:, :INFORMATIVE_FEATURE_COUNT] *= 2.0 ** labels[:, None]
    dispersions = (0.25 + 3 / gene_means) * rng.lognormal(0, 0.4, gene_count)
    counts = rng.poisson(rng.gamma(1 / dispersions, means * dispersions))
    return np.asarray(counts, dtype=np.float64)


def _convert_counts(counts: Floats, scale: str, rng: np.random.Generator) -> Floats:
    if scale == "counts":
        return counts
    # Jitter removes ties, which a step may legitimately resolve by the order of rows.
    values = counts + rng.uniform(1, 2, counts.shape)
    if scale == "linear":
        return values
    logs = np.log2(values)
    centred: Floats = (logs - logs.mean(axis=0)) / 2
    return centred
