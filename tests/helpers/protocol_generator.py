"""Random protocols, with and without leaks, and small cohorts to run them on."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from hypothesis import strategies as st

from benchmarks.in_memory_audit import build_study, detect_study_leaks
from benchmarks.planted_data import make_cohort, make_string_array
from restudy.engine.execution.context import RunContext
from restudy.engine.protocol_run import ProtocolRun
from restudy.engine.result_cache import ResultCache

FOLDS = {"folds": 2}
PREPROCESSING = (
    [{"standardize": {}}],
    [{"top_features": {"k": 5}}],
    [{"most_variable": {"k": 6}}],
    [{"remove_batch": {}}],
    [{"remove_batch": {"unseen": "estimate"}}],
    [{"random_features": {"k": 6}}],
    [{"linear": {}}, {"top_important": {"k": 5}}],
)
MODELS = ({"linear": {}}, {"knn": {"k": 7}})
OUT_OF_FOLD_CALIBRATION = {"isotonic": {"fit_on": "out_of_fold"}}


def make_small_cohort(name="own", sample_count=60, seed=0, patients=None):
    """Return a cohort in two batches, with too few features to detect duplicates by value.

    `patients` maps row indices to patient ids. Every other sample is a distinct patient.
    """
    rng = np.random.default_rng(seed)
    labels = (np.arange(sample_count) % 5 < 2).astype(int)
    values = rng.normal(size=(sample_count, 8)) + 0.6 * np.outer(labels, np.arange(8) < 3)
    columns = {"batch": [f"{name}{row // 5 % 2}" for row in range(sample_count)]}
    cohort = make_cohort(values, labels, name=name, columns=columns)
    patient_ids = make_string_array(
        (patients or {}).get(row, sample_id) for row, sample_id in enumerate(cohort.metadata.ids)
    )
    return replace(cohort, metadata=replace(cohort.metadata, patients=patient_ids))


def make_small_cohorts(external=False, has_duplicates=False, overlap=False):
    """Return the training cohort `own` and, with `external`, the cohort `other`.

    With `has_duplicates`, 20 patients have two samples. With `overlap`, 4 are in both cohorts.
    """
    duplicated = {row: f"twice {row % 20}" for row in range(40)} if has_duplicates else {}
    shared = {row: f"shared {row}" for row in range(4)} if overlap else {}
    shared_in_training = {row + 50: patient_id for row, patient_id in shared.items()}
    training = make_small_cohort(patients=duplicated | shared_in_training)
    return [training, make_small_cohort("other", 30, 1, shared)] if external else [training]


@dataclass(frozen=True)
class ProtocolCase:
    """A protocol, the arguments of `make_small_cohorts`, and the scores that claims read."""

    steps: list
    external: bool = False
    has_duplicates: bool = False
    overlap: bool = False
    claimed_scores: tuple = ()

    @property
    def cohorts(self):
        return make_small_cohorts(self.external, self.has_duplicates, self.overlap)

    @property
    def study(self):
        return build_study(self.steps, self.cohorts, self.claimed_scores)

    def detect_leaks(self):
        """Return the AuditPlan with its leaks, and the StudyData."""
        return detect_study_leaks(self.study, self.cohorts)

    def build_plan_and_dataset(self):
        """Return the AuditPlan with its leaks, and the AnalysisDataset."""
        plan, study_data = self.detect_leaks()
        return plan, study_data.get_dataset(plan.analysis.cohorts)


def execute_variant(variant, dataset, cache=None, seed=0):
    """Return the ProtocolRun of a ProtocolVariant."""
    context = RunContext(
        dataset,
        seed,
        cache or ResultCache(),
        links_duplicates=variant.links_duplicates,
        cross_validates=variant.scores_cross_validation,
    )
    return ProtocolRun.execute(context, variant.nodes)


@dataclass
class _StepGenerator:
    """Draws lists of steps. `depth` limits how deeply composite steps nest."""

    rng: np.random.Generator
    leak_probability: float
    holdout_names: list
    """The held-out partitions that exist after the steps drawn so far."""

    def choose_option(self, *options):
        return options[self.rng.integers(len(options))]

    def should_leak(self):
        return self.rng.random() < self.leak_probability

    def draw_fit_on(self, step, is_composite=False):
        """Return `step`, with `leak_probability` fitted on a held-out partition."""
        ((name, settings),) = step.items()
        if name in ("top_important", "random_features") or not self.should_leak():
            return step
        holdout = self.choose_option("all", *self.holdout_names)
        with_train = ["train", holdout]
        fit_on = with_train if is_composite else self.choose_option([holdout], with_train)
        return {name: {**settings, "fit_on": fit_on}}

    def draw_composite(self, name, settings):
        return self.draw_fit_on({name: settings}, is_composite=True)

    def draw_preprocessing(self, depth):
        nested_kind = "intersect" if depth else "plain"
        kind = self.choose_option("plain", "plain", "plain", "resample", nested_kind)
        if kind == "resample":
            return [self.choose_option("upsample", "downsample")]
        if kind == "intersect":
            selection = self.draw_fit_on({"top_features": {"k": 7}})
            members = {"a": [selection], "b": self.draw_preprocessing(0)}
            return [self.draw_composite("intersect", {"members": members})]
        return [self.draw_fit_on(step) for step in self.choose_option(*PREPROCESSING)]

    def draw_branch(self, depth):
        preprocessing = self.draw_preprocessing(0) if self.rng.random() < 0.5 else []
        return [*preprocessing, *self.draw_model(depth)]

    def draw_model(self, depth):
        kinds = ("plain", "plain", "tune", "best_of", "stack", "cascade")
        kind = self.choose_option(*kinds) if depth else "plain"
        if kind == "plain":
            return [self.draw_fit_on(self.choose_option(*MODELS))]
        branches = {"a": self.draw_branch(depth - 1), "b": self.draw_branch(0)}
        if kind == "stack":
            return [self.draw_composite(kind, {"members": branches, **FOLDS}), *self.draw_model(0)]
        if kind == "cascade":
            stages = {"a": branches["a"], "b": self.draw_model(0)}
            return [self.draw_composite(kind, {"stages": stages})]
        leaky_names = ["all", *(name for name in self.holdout_names if name != "cv")]
        scored_on = self.choose_option(*leaky_names) if self.should_leak() else "cv"
        settings = {"scored_on": scored_on, **FOLDS}
        if kind == "tune":
            searched_model = {"knn": {"k": {"try": [3, 7]}}}
            settings["steps"] = [*self.draw_preprocessing(0), self.draw_fit_on(searched_model)]
        else:
            settings["options"] = branches
        return [self.draw_composite(kind, settings)]

    def draw_calibration(self):
        step = {self.choose_option("isotonic", "threshold"): {}}
        return [self.choose_option(self.draw_fit_on(step), OUT_OF_FOLD_CALIBRATION)]

    def draw_splitter(self, holdout_name):
        """Return an unstratified splitter, so that changing a label does not change the split."""
        settings = {"stratified": False} | ({} if self.should_leak() else {"together": "patient"})
        if self.should_leak():
            sizes = {"test": 0.3, "repeats": 2, "keep": "best"}
        else:
            sizes = self.choose_option({"test": 0.3}, {"test": 0.3}, FOLDS)
        self.holdout_names.append(holdout_name)
        if holdout_name == "test":
            return {"split": settings | sizes}
        return {"cross_validate": settings | FOLDS}


def generate_case(seed):
    """Return a random ProtocolCase: preprocessing, a model and a calibration, with splitters."""
    rng = np.random.default_rng(seed)
    external, has_duplicates, overlap = (rng.random(3) < (0.5, 0.3, 0.4)).tolist()
    generator = _StepGenerator(rng, rng.choice([0, 0.15, 0.4]), ["other"] * external)
    holdouts = generator.choose_option(["test"], ["test"], ["test"], ["cv"], ["test", "cv"], [])
    draw_functions = [partial(generator.draw_preprocessing, 1)] * rng.integers(4)
    draw_functions += [lambda: generator.draw_model(generator.choose_option(1, 1, 2))]
    draw_functions += [generator.draw_calibration] * (rng.random() < 0.35)
    last_index = len(draw_functions) if generator.leak_probability else 0
    splitter_indices = np.sort(rng.integers(last_index + 1, size=len(holdouts)))
    steps = []
    for index, draw_steps in enumerate([*draw_functions, list]):
        steps += [
            generator.draw_splitter(holdout_name)
            for holdout_name, splitter_index in zip(holdouts, splitter_indices, strict=True)
            if splitter_index == index
        ]
        drawn_steps = draw_steps()
        # `fit_on: out_of_fold` must directly follow a model, and not a splitter.
        is_invalid = index in splitter_indices and drawn_steps == [OUT_OF_FOLD_CALIBRATION]
        steps += ["isotonic"] if is_invalid else drawn_steps
    claimed_scores = ["cv.auc"] * ("cv" in holdouts) + ["all.auc"] * (rng.random() < 0.1)
    return ProtocolCase(steps, external, has_duplicates, external and overlap, (*claimed_scores,))


PROTOCOL_CASES = st.integers(0, 2**32).map(generate_case)
