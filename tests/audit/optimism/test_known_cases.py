"""Cases whose answer is known from theory, or from scikit-learn alone."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.in_memory_audit import build_study, run_in_memory
from benchmarks.pitfalls import STEPS, compute_reference_aucs
from benchmarks.planted_data import load_real_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study, parse_study

NOISE_SPEC = """
id: noise
paper: {title: Nothing to find}
cohorts:
  noise: {simulate: {samples: 80, features: 300}}
analyses:
  main: {cohort: noise, steps: %s}
"""


def run_audit(study, seed_count):
    results = run_study(study, FileLocator((), offline=True), RunSettings(seeds=seed_count))
    return results.audit["main"]


@pytest.mark.parametrize(
    "steps",
    [
        "[top_features, {split: {folds: 2}}, linear]",
        "[{pca: {components: 20}}, linear]",
        "[{split: {folds: 2}}, {random_features: {k: 9}}, linear, {isotonic: {fit_on: test}}]",
    ],
)
def test_leak_free_score_is_at_chance_on_noise(steps):
    audit = run_audit(parse_study(NOISE_SPEC % steps), seed_count=50)
    assert audit.as_published[audit.headline] > 0.55
    assert audit.leak_free[audit.headline] == pytest.approx(0.5, abs=0.03)


def test_textbook_selection_before_cross_validation():
    audit = run_audit(load_study("hastie2009"), seed_count=15)
    assert [finding.kind for finding in audit.findings] == ["selection"]
    assert audit.as_published["test.error"] < 0.1
    assert audit.shuffled["test.error"] < 0.1
    assert audit.leak_free["test.error"] == pytest.approx(0.5, abs=0.07)


def test_selection_and_upsampling_on_real_data_agree_with_scikit_learn(real_data):
    """Five seeds and a tenth of the genes, to be quick: benchmarks.pitfalls is the full case."""
    cohort = load_real_cohort("GSE25066", real_data)
    cohort = replace(cohort, features=cohort.features[::10], values=cohort.values[:, ::10])
    audit = run_in_memory(build_study(STEPS, [cohort]), [cohort], seeds=5).audit["main"]
    reference_aucs = compute_reference_aucs(
        cohort.values, cohort.metadata.target.values, seed_count=5, tree_count=30
    )
    assert [finding.kind for finding in audit.findings] == ["selection", "resampling"]
    assert all(finding.share is not None for finding in audit.findings)
    for variant, tolerance in (("as_published", 0.03), ("shuffled", 0.03), ("leak_free", 0.08)):
        expected = pytest.approx(np.mean(reference_aucs[variant]), abs=tolerance)
        assert getattr(audit, variant)["test.auc"] == expected
