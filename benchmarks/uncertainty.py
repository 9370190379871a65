"""Measures the coverage of the leak-free AUC's interval, and the size of its permutation test.

    python -m benchmarks.uncertainty [--cohorts N] [--seed N] [--shift X]

Each cohort is drawn anew. Without `--shift` its features are noise, and the true AUC is 0.5. With
it, the true AUC is that of the same protocol on 2,000 more patients, scored as an external cohort.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from tabulate import tabulate

from benchmarks.in_memory_audit import build_inputs, build_study, detect_study_leaks
from benchmarks.planted_data import make_cohort
from restudy.audit.optimism.uncertainty import estimate_uncertainty
from restudy.audit.optimism.variant_runs import VariantRuns
from restudy.core.reference import ResultReference
from restudy.engine.evaluation import EvaluationRequest
from restudy.engine.scheduling.jobs import run_jobs
from restudy.engine.scheduling.workers import Job, WorkerPool

INFORMATIVE_FEATURE_COUNT = 3
REFERENCE_PATIENT_COUNT = 2000
HOLDOUT, FOLDS = {"split": {"test": 0.3}}, {"split": {"folds": 5}}
SELECTOR = {"top_features": {"k": 10}}


@dataclass(frozen=True)
class Design:
    steps: list
    patient_count: int
    feature_count: int
    seed_count: int
    prevalence: float = 0.5
    samples_per_patient: int = 1
    is_external: bool = False


DESIGNS = {
    "holdout": Design([HOLDOUT, "logistic"], 80, 20, 20, prevalence=0.3),
    "holdout, selection before it": Design([SELECTOR, HOLDOUT, "logistic"], 100, 200, 20),
    "holdout, repeats, knn": Design([{"split": {"test": 0.2, "repeats": 3}}, "knn"], 60, 10, 4),
    "holdout, 3 samples per patient": Design(
        [{"split": {"test": 0.3, "together": "patient"}}, "logistic"],
        40, 20, 10, samples_per_patient=3,
    ),
    "5 folds": Design(["standardize", FOLDS, "logistic"], 40, 20, 10),
    "5 folds, selection": Design([FOLDS, SELECTOR, "linear"], 60, 200, 5, prevalence=0.4),
    "leave-one-out": Design([{"split": {"folds": 24}}, "logistic"], 24, 5, 2),
    "external cohort": Design(["logistic"], 60, 20, 1, is_external=True),
}  # fmt: skip


def simulate_design_cohort(design, shift, rng, name="cohort", patient_count=None):
    """Return a cohort whose positives are `shift` higher in the informative features."""
    patient_count = patient_count or design.patient_count
    labels = rng.permutation(patient_count) < design.prevalence * patient_count
    values = rng.normal(size=(patient_count, design.feature_count))
    values[:, :INFORMATIVE_FEATURE_COUNT] += shift * labels[:, None]
    patients = np.repeat(np.arange(patient_count), design.samples_per_patient)
    values = values[patients] + rng.normal(0, 0.3, (len(patients), design.feature_count))
    cohort = make_cohort(values, labels[patients], name=name)
    patient_ids = cohort.metadata.ids[patients * design.samples_per_patient]
    return replace(cohort, metadata=replace(cohort.metadata, patients=patient_ids))


def compute_leak_free_auc(design, cohorts):
    """Return the audit's plan, and the leak-free AUC with its `Uncertainty`."""
    plan, study_data = detect_study_leaks(build_study(design.steps, cohorts), cohorts)
    runs, score = VariantRuns(plan, design.seed_count, "default"), plan.primary_score
    key, pool = runs.get_leak_free_key(score), WorkerPool(study_data)
    run_jobs([runs.evaluate_runs(runs.add_variant(key, plan.leak_free_variant))], pool)
    (uncertainties,) = run_jobs([estimate_uncertainty(runs, study_data)], pool)
    return plan, np.nanmean(runs.get_values(key, score)), uncertainties[str(score)]


def compute_true_auc(design, plan, cohort, shift, rng):
    """Return the mean AUC on new patients of the models that the leak-free protocol fits."""
    reference = simulate_design_cohort(design, shift, rng, "reference", REFERENCE_PATIENT_COUNT)
    inputs = build_inputs(build_study(design.steps, [cohort, reference]), [cohort, reference])
    score = ResultReference.for_score("reference", "auc")
    request = EvaluationRequest(
        plan.leak_free_variant.nodes, ("cohort", "reference"), (score,), rebalances_folds=True
    )
    jobs = [Job(request, seed) for seed in range(design.seed_count)]
    results = WorkerPool(inputs.build_study_data([])).evaluate_jobs(jobs)
    return np.mean([result.get_number(score) for result in results])


def run_trial(design, shift, rng):
    """Return the estimate, the truth, the interval's width, and whether it covers and p < 0.05."""
    names = ("cohort", "validation") if design.is_external else ("cohort",)
    cohorts = [simulate_design_cohort(design, shift, rng, name) for name in names]
    plan, estimate, uncertainty = compute_leak_free_auc(design, cohorts)
    truth = compute_true_auc(design, plan, cohorts[0], shift, rng) if shift else 0.5
    low, high = uncertainty.confidence_interval
    return estimate, truth, high - low, low <= truth <= high, uncertainty.permutation_p < 0.05


def summarize_trials(name, trials):
    trials = np.array(trials)
    return [name, len(trials), *trials[:, :3].mean(axis=0), *map(int, trials[:, 3:].sum(axis=0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200, help="divided among the designs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shift", type=float, default=0, help="in standard deviations")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    trials_by_design = {
        name: [
            run_trial(design, options.shift, rng)
            for _ in range(index, options.cohorts, len(DESIGNS))
        ]
        for index, (name, design) in enumerate(DESIGNS.items())
    }
    trials_by_design["all"] = [trial for trials in trials_by_design.values() for trial in trials]
    rows = [summarize_trials(name, trials) for name, trials in trials_by_design.items() if trials]
    headers = ["design", "cohorts", "leak-free AUC", "true AUC", "width", "covered", "p < 0.05"]
    print(tabulate(rows, headers, "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
