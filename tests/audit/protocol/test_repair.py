import numpy as np
import pytest
from hypothesis import example, given, settings

from benchmarks.in_memory_audit import build_study, detect_study_leaks
from benchmarks.planted_data import add_column, make_cohort
from restudy.audit.protocol.leak_detection import trace_leaks
from restudy.audit.protocol.repair import apply_repairs
from restudy.steps.composite.splitters import Splitter
from restudy.steps.protocol import walk_nodes
from tests.helpers.protocol_generator import PROTOCOL_CASES, ProtocolCase, execute_variant

SPLIT = {"split": {"test": 0.3}}
SELECTOR = {"top_features": {"k": 3}}
OUT_OF_FOLD_CALIBRATOR = {"isotonic": {"fit_on": "out_of_fold"}}
STACK = {"stack": {"members": {"near": [{"knn": {"k": 1}}]}}}


def prepare_case(case):
    plan, study_data = case.detect_leaks()
    return plan, study_data.get_dataset(plan.analysis.cohorts, 0)


@settings(max_examples=20)
@given(PROTOCOL_CASES)
@example(ProtocolCase(["linear", "threshold", SPLIT]))
@example(ProtocolCase(["downsample", "knn", OUT_OF_FOLD_CALIBRATOR, SPLIT]))
def test_repairing_a_subset_of_leaks_preserves_the_others(case):
    plan, dataset = prepare_case(case)
    # Without a holdout, the other leaks cannot be traced.
    scoring_leaks = [leak for leak in plan.repairable_leaks if leak.route == "scoring"]
    # A remaining leak can mask duplicates, or a step nested in a composite step.
    maskable_keys = {leak.key for leak in plan.leaks if leak.route == "patient" or "/" in leak.step}
    other_leaks = [leak for leak in plan.repairable_leaks if leak not in scoring_leaks]
    for subset in [*([leak] for leak in other_leaks[:3]), other_leaks[1:]]:
        variant = apply_repairs(plan.published_variant, [*scoring_leaks, *subset])
        remaining = trace_leaks(variant, plan.partitions, dataset)
        remaining_keys = {leak.key for leak in remaining if leak.route != "patient"}
        remaining_keys -= {leak.key for leak in plan.leaks if not leak.is_repairable}
        unrepaired_keys = {leak.key for leak in other_leaks if leak not in subset}
        assert unrepaired_keys - maskable_keys <= remaining_keys <= unrepaired_keys


@pytest.mark.parametrize(
    "steps",
    [
        ["standardize", SELECTOR, SPLIT, "knn"],
        ["standardize", SELECTOR, "upsample", SPLIT, "knn"],
        ["standardize", "upsample", SELECTOR, SPLIT, "knn"],
        ["standardize", SELECTOR, "cross_validate", "knn"],
    ],
)
def test_unrepaired_step_has_the_same_fit_after_the_split_is_moved(steps):
    """ANOVA ignores scaling, so repairing `standardize` must not change the selection."""
    plan, dataset = prepare_case(ProtocolCase(steps))
    assert plan.leaks[0].step == "standardize"
    published = execute_variant(plan.published_variant, dataset)
    repaired = execute_variant(apply_repairs(plan.published_variant, plan.leaks[:1]), dataset)
    for before, after in zip(published.states, repaired.states, strict=True):
        assert list(before.selected_features) == list(after.selected_features)


def test_variants_hold_out_the_same_patients():
    steps = ["standardize", SELECTOR, {"split": {"folds": 3}}, "knn"]
    plan, dataset = prepare_case(ProtocolCase(steps))

    def get_holdouts(leaks, seed):
        run = execute_variant(apply_repairs(plan.published_variant, leaks), dataset, seed=seed)
        return [fold.sample_indices.tolist() for fold in run.get_scored_folds("test")]

    for leaks in (plan.leaks, plan.leaks[:1], plan.leaks[1:]):
        assert get_holdouts(leaks, 0) == get_holdouts((), 0) != get_holdouts(leaks, 1)


def test_repaired_upsampling_keeps_copies_in_one_fold_of_a_later_stack():
    """One nearest neighbour returns a row's label if it was trained on a copy of that row."""
    plan, dataset = prepare_case(ProtocolCase(["upsample", SPLIT, STACK, "linear"]))

    def compute_accuracy_on_copies(variant):
        train = execute_variant(variant, dataset).states[0].train
        is_copy = train.copy_indices > 0
        labels = dataset.target.values[train.sample_indices[is_copy]]
        return np.mean(train.matrix.get_values()[is_copy, 0] == labels)

    assert compute_accuracy_on_copies(plan.leak_free_variant) < 0.7
    assert compute_accuracy_on_copies(plan.published_variant) > 0.7


@pytest.mark.parametrize(("resampler", "is_dropped"), [("upsample", True), ("downsample", False)])
def test_calibrator_is_dropped_if_no_training_score_is_leak_free(resampler, is_dropped):
    steps = [resampler, STACK, "linear", {"isotonic": {"fit_on": "other"}}]
    plan, _ = ProtocolCase(steps, external=True).detect_leaks()
    (finding,) = plan.build_findings(include_patients=True)
    assert finding.repairable
    assert all(node.id != "isotonic" for node in plan.leak_free_variant.nodes) == is_dropped
    assert finding.remedy.startswith("Score without it") == is_dropped


@pytest.mark.parametrize("outer_steps", [[SPLIT], ["cross_validate"], []])
def test_repair_by_patient_groups_the_inner_folds_at_every_depth(outer_steps):
    search = {"tune": {"steps": [{"knn": {"k": {"try": [1, 3]}}}]}}
    steps = [*outer_steps, {"stack": {"members": {"searched": [search]}}}, search]
    cohort = make_cohort(np.random.default_rng(0).normal(size=(60, 3)))
    cohort = add_column(cohort, "MRN", np.arange(60) % 20)
    plan, _ = detect_study_leaks(build_study(steps, [cohort]), [cohort])
    splitters = [
        node.step
        for node in walk_nodes(plan.leak_free_variant.nodes)
        if isinstance(node.step, Splitter)
    ]
    assert [splitter.together for splitter in splitters] == ["patient"] * 4
