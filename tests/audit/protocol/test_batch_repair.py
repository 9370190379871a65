"""The repair of a batch correction still corrects each batch that the published one did."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.in_memory_audit import build_study, detect_study_leaks
from benchmarks.planted_data import make_cohort
from tests.helpers.protocol_generator import execute_variant

SPLIT = {"split": {"test": 0.3}}


def build_cohorts(scale="log2"):
    """Return the cohorts `own` and `other`. The second has a large offset in each feature.

    Their library sizes are about equal, since ComBat-seq preserves those.
    """
    rng, labels, cohorts = np.random.default_rng(0), np.arange(40) % 2, []
    for name, offset in (("own", 0), ("other", np.log2([0.15] * 4 + [1.6] * 8))):
        values = rng.normal(6, 0.5, (40, 12)) + np.outer(labels, np.arange(12) < 4) + offset
        columns = {"cohort": [name] * 40, "site": [f"{name}{row // 10}" for row in range(40)]}
        cohort = make_cohort(values, labels, name=name, columns=columns)
        counts = np.exp2(values).round()
        cohorts.append(replace(cohort, values=counts if scale == "counts" else values, scale=scale))
    return cohorts


def detect_leaks(steps, cohorts):
    return detect_study_leaks(build_study(steps, cohorts), cohorts)


def summarize_leaks(plan):
    return [(leak.route, leak.partitions, leak.is_repairable) for leak in plan.leaks]


@pytest.mark.parametrize("step_name", ["combat", "remove_batch", "combat_seq"])
def test_an_external_cohort_is_moved_to_the_frozen_training_cohort(step_name):
    if step_name == "combat_seq":
        pytest.importorskip("inmoose")
    cohorts = build_cohorts("counts" if step_name == "combat_seq" else "log2")
    correction = {step_name: {"batch": "cohort", "fit_on": ["train", "other"]}}
    plan, study_data = detect_leaks([correction, "standardize", "knn"], cohorts)
    assert summarize_leaks(plan) == [("fit", ("other",), True), ("unseen_group", ("other",), False)]
    assert "transductive" in plan.build_findings(include_patients=False)[1].message
    dataset = study_data.get_dataset(plan.analysis.cohorts)
    accuracies = []
    uncorrected = replace(plan.published_variant, nodes=plan.published_variant.nodes[-2:])
    for variant in (plan.published_variant, plan.leak_free_variant, uncorrected):
        (fold,) = execute_variant(variant, dataset).get_scored_folds("other")
        accuracies.append(np.mean(fold.prediction.values.argmax(axis=1) == fold.target.values))
    assert accuracies[0] > accuracies[2] + 0.15
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.06)


def test_a_cohort_that_the_paper_left_uncorrected_stays_so():
    plan, _ = detect_leaks([{"combat": {"batch": "site"}}, SPLIT, "knn"], build_cohorts())
    assert summarize_leaks(plan) == [("fit", ("test",), True)]
    assert plan.leak_free_variant.nodes[1].step.unseen == "keep"


def test_batches_that_a_split_holds_out_whole_are_still_corrected():
    split = {"split": {"test": 0.3, "together": "site"}}
    plan, _ = detect_leaks([{"combat": {"batch": "site"}}, split, "knn"], build_cohorts()[:1])
    assert summarize_leaks(plan) == [("fit", ("test",), True), ("unseen_group", ("test",), False)]
    assert plan.leak_free_variant.nodes[1].step.unseen == "estimate"


def test_a_published_estimate_of_an_unseen_batch_is_reported_and_not_removed():
    correction = {"combat": {"batch": "cohort", "unseen": "estimate"}}
    plan, _ = detect_leaks([correction, "knn"], build_cohorts())
    assert summarize_leaks(plan) == [("unseen_group", ("other",), False)]
    assert plan.leak_free_variant == plan.published_variant


def test_an_unseen_batch_affects_each_partition_that_a_repair_leaves_it_in():
    correction = {"remove_batch": {"batch": "site", "unseen": "estimate"}}
    plan, _ = detect_leaks(
        [correction, {"split": {"test": 0.3, "together": "site"}}, "knn"], build_cohorts()
    )
    assert summarize_leaks(plan) == [
        ("fit", ("test",), True),
        ("unseen_group", ("other", "test"), False),
    ]
