"""A repair by patient reaches the folds that `lasso` draws itself."""

import numpy as np

from benchmarks.in_memory_audit import build_study, detect_study_leaks
from benchmarks.planted_data import add_column, make_cohort
from restudy.steps.base import Context, Samples
from restudy.steps.selection.lasso import Lasso
from tests.helpers.protocol_generator import execute_variant


def test_repaired_lasso_does_not_memorize_repeated_patients():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    values = rng.normal(size=(30, 60))[patients] + rng.normal(0, 0.05, (120, 60))
    cohort = add_column(make_cohort(values, patients % 2), "MRN", patients)
    steps = [{"split": {"test": 0.2}}, {"lasso": {"strength": "1se", "folds": 5}}, "knn"]
    plan, study_data = detect_study_leaks(build_study(steps, [cohort]), [cohort])
    dataset = study_data.get_dataset(plan.analysis.cohorts)
    published_count, repaired_count = (
        sum(
            len(execute_variant(variant, dataset, seed=seed).states[0].selected_features)
            for seed in range(3)
        )
        for variant in (plan.published_variant, plan.leak_free_variant)
    )
    assert published_count > 5 * repaired_count


def test_grouping_changes_nothing_if_each_patient_has_one_sample():
    rng, labels = np.random.default_rng(1), np.arange(40) % 2
    values, features = rng.normal(size=(40, 6)) + labels[:, None], np.array([*"abcdef"], object)
    samples = Samples(values, features, ("a", "b"), labels, patients=rng.permutation(40))
    grouped = Lasso(together="patient").fit(samples, Context(3)).learned()
    ungrouped = Lasso().fit(Samples(values, features, ("a", "b"), labels), Context(3)).learned()
    assert grouped == ungrouped
