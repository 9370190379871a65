"""Injects each kind of leak, alone and in pairs, and counts how many the audit detects.

    python -m benchmarks.planted_leaks [--rounds N] [--seed N] [--data DIR | --noise]

Every leaky study has a negative control: the same steps without the leak, on data with a harmless
analogue of each injected defect.
"""

import argparse
import math
from collections import defaultdict
from itertools import combinations

import numpy as np
from tabulate import tabulate

from benchmarks import planted_data
from benchmarks.in_memory_audit import build_study, detect_study_leaks
from restudy.audit.leaks import TAXONOMY
from restudy.engine.evaluation import EvaluationRequest, evaluate_protocol
from restudy.engine.result_cache import ResultCache

LEAK_KINDS = tuple(TAXONOMY)
DATA_LEAK_KINDS = ("duplicates", "confounding", "illegitimate_feature")
LEAK_COMBINATIONS = [*combinations(LEAK_KINDS, 1), *combinations(LEAK_KINDS, 2)]
STEPS_BY_LEAK_KIND = {
    "preprocessing": [{"standardize": {}}, {"pca": {"components": 5}}, {"impute": {}}],
    "selection": [
        {"top_features": {"k": 10}},
        {"lasso": {}},
        {"intersect": {"members": [["top_features"], ["lasso"]]}},
    ],
    "resampling": [{"upsample": {}}, {"downsample": {}}],
    "model_choice": [
        {"tune": {"steps": [{"knn": {"k": {"try": [3, 7]}}}]}},
        {"best_of": {"options": [["knn"], ["logistic"]]}},
    ],
    "calibration": [{"isotonic": {}}, {"threshold": {}}],
}
SPLIT_SETTINGS = [{"test": 0.3}, {"folds": 5}, {"test": 0.2, "repeats": 3}]


def generate_protocol_pair(kinds, rng):
    """Return steps with the leaks `kinds`, by their order or `fit_on`, and the control's steps."""

    def choose_option(*options):
        return options[rng.integers(len(options))]

    split = {"split": choose_option(*SPLIT_SETTINGS)}
    before_split, after_split, control = [], [], [split]
    for kind, steps in STEPS_BY_LEAK_KIND.items():
        step = choose_option(*steps)
        ((name, settings),) = step.items()
        control.append(step)
        can_precede_split = kind in ("preprocessing", "selection")
        if kind not in kinds:
            after_split.append(step)
        elif kind == "resampling" or (can_precede_split and choose_option(False, True)):
            before_split.append(step)
        elif kind == "model_choice":
            after_split.append({name: {**settings, "scored_on": choose_option("test", "all")}})
        else:
            after_split.append({name: {**settings, "fit_on": "all"}})
    if "no_holdout" not in kinds:
        return [*before_split, split, *after_split], control
    if kinds == ("no_holdout",) and choose_option(False, True):
        return ["logistic"], control
    *earlier_steps, calibrator = after_split
    leaky_model = {"logistic": {"fit_on": "all"}}
    return [*before_split, split, *earlier_steps, leaky_model, calibrator], control


def generate_cohort_pair(kinds, cohort, rng):
    """Return `cohort` with the data leaks among `kinds`, and the control's cohort."""
    leaky = control = cohort
    if "duplicates" in kinds:
        leaky = planted_data.inject_replicates(leaky, rng)[0]
    if "confounding" in kinds:
        leaky = planted_data.inject_confounding(leaky, rng)
        control = planted_data.inject_confounding(control, rng, strength=0)
    if "illegitimate_feature" in kinds:
        encoding = rng.choice(planted_data.FEATURE_ENCODINGS)
        leaky = planted_data.inject_target_leakage(leaky, rng, encoding)
        control = planted_data.inject_target_leakage(control, rng, encoding, is_control=True)
    return leaky, control


def detect_leak_kinds(steps, cohort):
    """Return the kinds of leak that the audit detects."""
    plan, _ = detect_study_leaks(build_study(steps, [cohort]), [cohort], seed_count=10)
    return {leak.kind for leak in plan.leaks}


def run_trial(kinds, cohort, rng):
    """Return the kinds detected in a study with the leaks `kinds`, and those in its control."""
    protocols = generate_protocol_pair(kinds, rng)
    cohorts = generate_cohort_pair(kinds, cohort, rng)
    return tuple(map(detect_leak_kinds, protocols, cohorts, strict=True))


def compute_noise_aucs(kinds, rng):
    """Return the AUC as published and the leak-free AUC, on a new cohort of pure noise."""
    cohort = planted_data.make_cohort(rng.normal(size=(150, 100)), rng.permutation(150) < 50)
    steps, _ = generate_protocol_pair(kinds, rng)
    plan, study_data = detect_study_leaks(build_study(steps, [cohort]), [cohort])
    aucs = []
    for variant in (plan.published_variant, plan.leak_free_variant):
        score = variant.resolve_score(plan.primary_score)
        request = EvaluationRequest(
            variant.nodes,
            plan.analysis.cohorts,
            (score,),
            links_duplicates=variant.links_duplicates,
        )
        result = evaluate_protocol(request, int(rng.integers(2**31)), study_data, ResultCache())
        aucs.append(result.get_number(score))
    return aucs


def build_noise_table(rng, round_count):
    """Return a table of the mean AUCs on noise, for each leak in the protocol and all together."""
    protocol_kinds = tuple(kind for kind in LEAK_KINDS if kind not in DATA_LEAK_KINDS)
    rows = []
    for kinds in (*combinations(protocol_kinds, 1), protocol_kinds):
        aucs = np.array([compute_noise_aucs(kinds, rng) for _ in range(round_count)])
        standard_errors = aucs.std(axis=0, ddof=1) / np.sqrt(round_count)
        cells = map("{:.3f} ± {:.3f}".format, aucs.mean(axis=0), standard_errors, strict=True)
        rows.append([kinds[0] if len(kinds) == 1 else "all together", *cells])
    return tabulate(rows, ["injected", "AUC as published", "leak-free AUC"], "github")


def build_detection_table(rng, round_count, data_directory):
    """Return a table of detections and false positives, on real cohorts if given a directory."""
    trials = LEAK_COMBINATIONS * round_count
    if data_directory:
        subset_count = math.ceil(len(trials) / len(planted_data.REAL_COHORT_SPECS))
        cohorts = planted_data.sample_real_cohorts(data_directory, rng, subset_count)
    else:
        cohorts = planted_data.generate_simulated_cohorts(rng, len(trials))
    columns = ("detected alone", "detected in a pair", "false, with another leak", "false, control")
    alone, in_pair, not_injected, control = columns
    counts = defaultdict(lambda: np.zeros(2, dtype=int))
    for trial_index, (_, cohort) in zip(rng.permutation(len(trials)), cohorts, strict=False):
        kinds = trials[trial_index]
        detected, detected_in_control = run_trial(kinds, cohort, rng)
        injected = alone if len(kinds) == 1 else in_pair
        for kind in LEAK_KINDS:
            counts[kind, injected if kind in kinds else not_injected] += (kind in detected, 1)
            counts[kind, control] += (kind in detected_in_control, 1)
    rows = [
        [kind, *("{}/{}".format(*counts[kind, column]) for column in columns)]
        for kind in LEAK_KINDS
    ]
    return tabulate(rows, ["kind", *columns], "github")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="trials per combination of leaks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", help="a data directory, to use real cohorts")
    parser.add_argument("--noise", action="store_true", help="score the protocols on pure noise")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.noise:
        print(build_noise_table(rng, options.rounds))
    else:
        print(build_detection_table(rng, options.rounds, options.data))


if __name__ == "__main__":
    main()
