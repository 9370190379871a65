"""Injects defects into the data of a cohort, and counts how many the cohort checks detect.

    python -m benchmarks.planted_data [--trials N] [--seed N] [--data DIR [--clinical]]
        [--panels] [--checks NAME ...]

Each defect has a negative control that resembles it, in which nothing should be detected.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from tabulate import tabulate

from restudy.audit.cohort.confounding import find_confounders
from restudy.audit.cohort.duplicates import find_duplicates
from restudy.audit.cohort.target_leakage import detect_target_leakage
from restudy.core.target import ClassTarget
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec

FEATURE_ENCODINGS = ("copy", "noisy copy", "flipped", "recoded", "missingness")
TARGET_LEAKAGE_ENCODINGS = (*FEATURE_ENCODINGS, "characteristic")
REAL_COHORT_SPECS = {
    "GSE25066": {
        "geo": "GSE25066",
        "outcome": {"column": "pathologic_response_pcr_rd", "positive": "pCR"},
    },
    "GSE20194": {"geo": "GSE20194", "outcome": {"column": "er_status", "positive": "P"}},
    "TCGA-BRCA": {
        "table": {"features": "tcga-brca/counts.tsv.gz", "samples": "tcga-brca/samples.tsv"},
        "keep": {"sample_type": "Primary Tumor"},
        "outcome": {"column": "er_status_by_ihc", "positive": "Positive", "negative": "Negative"},
    },
    "Duke": {
        "table": {
            "features": "duke/Imaging_Features.csv.gz",
            "samples": {"file": "duke/Clinical_and_Other_Features.xlsx", "header_rows": 3},
        },
        "outcome": {"column": "ER", "positive": "1"},
    },
}
# Two records of one MRI scan: they have the same image position and scanner settings.
DUKE_DUPLICATE_PAIR = ("Breast_MRI_099", "Breast_MRI_705")


def make_string_array(items):
    """Return an object array of `items` as strings."""
    return np.array([str(item) for item in items], dtype=object)


def make_cohort(values, labels=None, *, name="cohort", scale="unknown", columns=None):
    """Return a cohort with one patient per row of `values`. By default, two labels alternate."""
    labels = np.arange(len(values)) % 2 if labels is None else np.asarray(labels, dtype=np.int64)
    ids = make_string_array(f"{name}-{row:04}-{name}" for row in range(len(values)))
    classes = tuple(f"class{label}" for label in range(max(2, labels.max(initial=0) + 1)))
    columns = {column: make_string_array(items) for column, items in (columns or {}).items()}
    features = make_string_array(f"f{index}" for index in range(values.shape[1]))
    metadata = SampleMetadata(name, ids, ids, ClassTarget(labels, classes), columns)
    return Cohort(metadata, features, values, scale)


def simulate_cohort(rng, kind="array", sample_count=120, feature_count=1000, class_count=2):
    """Return a cohort with subtypes, correlated features and an imperfectly predictable outcome.

    `kind` is array, counts or radiomic.
    """
    factors = rng.normal(size=(sample_count, 20))
    subtypes = rng.choice(4, sample_count, p=[0.5, 0.3, 0.15, 0.05])
    factors += rng.normal(size=(4, 20))[subtypes]
    loadings = rng.normal(size=(20, feature_count)) / np.arange(1, 21)[:, None] ** 0.7
    noise_scale = rng.uniform(0.5, 1) if kind == "radiomic" else rng.uniform(1.2, 2.5)
    noise = noise_scale * rng.standard_t(6, (sample_count, feature_count))
    values = (factors @ loadings + noise) / 3
    risk = factors[:, 0] / factors[:, 0].std() + rng.normal(size=sample_count)
    quantiles = (
        [rng.uniform(0.5, 0.75)] if class_count == 2 else np.arange(1, class_count) / class_count
    )
    labels = np.digitize(risk, np.quantile(risk, quantiles))
    if kind == "radiomic":
        values = np.exp(values * rng.uniform(0.1, 1, feature_count))
        values *= 10 ** rng.uniform(-4, 6, feature_count)
        values[rng.random(values.shape) < 0.01] = np.nan
        return make_cohort(values, labels)
    values = values * rng.lognormal(0, 0.3, feature_count) + rng.normal(7, 2, feature_count)
    if kind == "counts":
        depths = rng.lognormal(0, 0.4, (sample_count, 1))
        counts = rng.poisson(depths * 2 ** np.minimum(values, 25)).astype(float)
        return make_cohort(counts, labels, scale="counts")
    return make_cohort(values, labels, scale="log2")


def select_rows(cohort, row_indices, name=None):
    """Return the rows at `row_indices`, each with a new sample id and patient id."""
    original = cohort.metadata
    columns = {column: values[row_indices] for column, values in original.columns.items()}
    subset = make_cohort(cohort.values[row_indices], name=name or original.name, columns=columns)
    metadata = replace(
        subset.metadata,
        target=original.target.take(row_indices),
        clinical_columns=original.clinical_columns,
        files=original.files,
    )
    return Cohort(metadata, cohort.features, subset.values, cohort.scale)


def add_column(cohort, name, values):
    """Return `cohort` with one more characteristic."""
    columns = {**cohort.metadata.columns, name: make_string_array(values)}
    return replace(cohort, metadata=replace(cohort.metadata, columns=columns))


def add_feature(cohort, name, values):
    """Return `cohort` with one more feature."""
    features = make_string_array([*cohort.features, name])
    values = np.column_stack([cohort.values, values])
    return replace(cohort, features=features, values=values, key="")


def simulate_replicate_values(cohort, row_indices, noise, rng):
    """Return these rows, with `noise` as a fraction of each feature's spread between patients."""
    is_counts = cohort.scale == "counts"
    values = np.log1p(cohort.values) if is_counts else cohort.values
    low, high = np.quantile(np.where(np.isnan(values), values[0], values), [0.16, 0.84], axis=0)
    spread = np.nan_to_num(high - low) / 2
    errors = noise * spread * rng.normal(size=(len(row_indices), len(spread)))
    replicates = values[row_indices] + errors
    if is_counts:
        return rng.poisson(np.expm1(replicates).clip(0) * rng.uniform(0.5, 2)).astype(float)
    return replicates


def corrupt_clinical_columns(metadata, first_row, rng):
    """From `first_row` on, blank 10% of the clinical cells, and give 10% a random row's value."""
    columns = dict(metadata.columns)
    for name in metadata.clinical_columns:
        draws = np.where(
            np.arange(len(metadata.ids)) >= first_row, rng.random(len(metadata.ids)), 1
        )
        cells = np.where(draws < 0.2, rng.permutation(columns[name]), columns[name])
        columns[name] = make_string_array(np.where(draws < 0.1, "", cells))
    return replace(metadata, columns=columns)


def inject_replicates(cohort, rng, patient_count=3, noise=None):
    """Add one or two replicates of some patients. Return the cohort and the pairs of sample ids."""
    sample_count = len(cohort.values)
    noise = rng.uniform(0, 0.4) if noise is None else noise
    patient_rows = rng.choice(sample_count, patient_count, replace=False)
    replicated_rows = np.repeat(patient_rows, rng.integers(1, 3, patient_count))
    row_indices = np.concatenate([np.arange(sample_count), replicated_rows])
    replicates = simulate_replicate_values(cohort, replicated_rows, noise, rng)
    values = np.vstack([cohort.values, replicates])
    metadata = select_rows(cohort, row_indices).metadata
    metadata = corrupt_clinical_columns(metadata, sample_count, rng)
    extended = Cohort(metadata, cohort.features, values, cohort.scale)
    groups = (extended.metadata.ids[row_indices == row] for row in patient_rows)
    return extended, {pair for group in groups for pair in combinations(group, 2)}


def inject_overlap(cohort, rng, patient_count=3, noise=None):
    """Split `cohort` into two that share some patients, the second as if from another platform.

    Return both, and the pairs of sample ids. `patient_count=0` gives the control.
    """
    order = rng.permutation(len(cohort.values))
    first_size = len(order) // 2
    second_rows = np.concatenate([order[:patient_count], order[first_size:]])
    first = select_rows(cohort, order[:first_size], "first")
    second_metadata = replace(select_rows(cohort, second_rows, "second").metadata, files=())
    second_metadata = corrupt_clinical_columns(second_metadata, 0, rng)
    noise = rng.uniform(0.1, 0.6) if noise is None else noise
    values = simulate_replicate_values(cohort, second_rows, noise, rng)
    values = np.log2(values + 1) if cohort.scale == "counts" else values
    feature_count = values.shape[1]
    values = values * rng.uniform(0.3, 2, feature_count) + rng.normal(0, 2, feature_count)
    selected = rng.permutation(feature_count)[: int(feature_count * rng.uniform(0.5, 0.9))]
    second = Cohort(second_metadata, cohort.features[selected], values[:, selected])
    pairs = zip(
        first.metadata.ids[:patient_count], second_metadata.ids[:patient_count], strict=True
    )
    return first, second, set(pairs)


def inject_confounding(cohort, rng, strength=None, column="batch"):
    """Put the fraction `strength` of the samples in batches of their class; 0 is the control."""
    target = cohort.metadata.target
    labels, class_count = target.values, len(target.classes)
    strength = rng.uniform(0.5, 1) if strength is None else strength
    batches_per_class = rng.integers(1, 5)
    is_confounded = rng.permutation(len(labels)) < strength * len(labels)
    batch_classes = np.where(is_confounded, labels, rng.permutation(labels))
    batches = batch_classes + class_count * rng.integers(batches_per_class, size=len(labels))
    return add_column(cohort, column, [f"b{batch}" for batch in batches])


def inject_target_leakage(cohort, rng, encoding="noisy copy", name="planted", is_control=False):
    """Add the outcome in one of TARGET_LEAKAGE_ENCODINGS; for a control, a weak predictor of it."""
    target = cohort.metadata.target
    labels, sample_count, class_count = target.values, len(target), len(target.classes)
    if is_control:
        labels = np.where(rng.random(sample_count) < 0.4, labels, rng.permutation(labels))
    is_flipped = rng.permutation(sample_count) < int(rng.uniform(0, 0.05) * sample_count)
    flipped = np.where(is_flipped, (labels + 1) % class_count, labels)
    if encoding == "characteristic":
        return add_column(cohort, name, [f"grade {label}" for label in flipped])
    values_by_encoding = {
        "copy": labels,
        "noisy copy": labels + rng.normal(0, rng.uniform(0.02, 0.3), sample_count),
        "flipped": flipped,
        "recoded": rng.permutation(class_count)[labels] * 37.5 + 2,
        "missingness": np.where(flipped == 0, np.nan, rng.normal(5, 1, sample_count)),
    }
    return add_feature(cohort, name, values_by_encoding[encoding])


def find_duplicate_id_pairs(*cohorts):
    """Return the pairs of sample ids that `find_duplicates` detects."""
    return {(pair.first[1], pair.second[1]) for pair in find_duplicates(cohorts)}


def run_replicate_trial(cohort, rng):
    """Like each of TRIALS, return the detected and injected counts, and any false positive."""
    with_replicates, injected = inject_replicates(cohort, rng)
    detected = find_duplicate_id_pairs(with_replicates)
    has_false_positive = bool(detected - injected or find_duplicate_id_pairs(cohort))
    return len(detected & injected), len(injected), has_false_positive


def run_overlap_trial(cohort, rng):
    """Test the detection of patients that two cohorts share."""
    *cohorts, injected = inject_overlap(cohort, rng)
    *controls, _ = inject_overlap(cohort, rng, patient_count=0)
    detected = find_duplicate_id_pairs(*cohorts)
    has_false_positive = bool(detected - injected or find_duplicate_id_pairs(*controls))
    return len(detected & injected), len(injected), has_false_positive


def run_confounding_trial(cohort, rng):
    """Test the detection of a batch that is associated with the outcome."""
    confounders = find_confounders(inject_confounding(cohort, rng).metadata)
    false_positives = find_confounders(inject_confounding(cohort, rng, strength=0).metadata)
    is_detected = any(confounder.column == "batch" for confounder in confounders)
    return is_detected, 1, bool(false_positives)


def run_target_leakage_trial(cohort, rng):
    """Test the detection of the outcome in a random encoding."""
    encoding = rng.choice(TARGET_LEAKAGE_ENCODINGS)
    columns = ["planted"] if encoding == "characteristic" else []
    leaky = inject_target_leakage(cohort, rng, encoding)
    control = inject_target_leakage(cohort, rng, encoding, is_control=True)
    detected = {leakage.feature for leakage in detect_target_leakage(leaky, columns)}
    has_false_positive = bool(detect_target_leakage(control, columns) or detected - {"planted"})
    return "planted" in detected, 1, has_false_positive


TRIALS = {
    "replicates": run_replicate_trial,
    "overlap": run_overlap_trial,
    "confounding": run_confounding_trial,
    "target leakage": run_target_leakage_trial,
}


def generate_simulated_cohorts(rng, count_per_kind):
    """Yield a description and a simulated cohort of random size, for each kind in turn."""
    for _ in range(count_per_kind):
        for kind, typical_feature_count in (("array", 1500), ("counts", 1500), ("radiomic", 200)):
            sample_count = rng.integers(60, 240)
            feature_count = int(typical_feature_count * rng.uniform(0.3, 1.5))
            class_count = rng.choice([2, 2, 3])
            cohort = simulate_cohort(rng, kind, sample_count, feature_count, class_count)
            yield f"simulated {kind}", cohort


def load_real_cohort(name, data_directory):
    """Load one of REAL_COHORT_SPECS, offline."""
    locator = FileLocator((Path(data_directory),), offline=True)
    return load_cohort(name, {name: CohortSpec.model_validate(REAL_COHORT_SPECS[name])}, locator)


def sample_real_cohorts(data_directory, rng, count_per_cohort, has_clinical_columns=False):
    """Yield the name and random subsets of each real cohort, without its ids or other columns."""
    for name in REAL_COHORT_SPECS:
        cohort = load_real_cohort(name, data_directory)
        selected = rng.permutation(len(cohort.features))[:6000]
        names = cohort.metadata.clinical_columns if has_clinical_columns else ()
        columns = {column: cohort.metadata.columns[column] for column in names}
        metadata = replace(cohort.metadata, columns=columns, clinical_columns=names)
        cohort = Cohort(
            metadata, cohort.features[selected], cohort.values[:, selected], cohort.scale
        )
        row_indices = np.flatnonzero(metadata.ids != DUKE_DUPLICATE_PAIR[1])
        for _ in range(count_per_cohort):
            yield name, select_rows(cohort, rng.permutation(row_indices)[: rng.integers(60, 240)])


def select_random_panel(cohort, rng):
    """Return `cohort` with 40 to 200 random features, of those that are mostly non-zero."""
    candidates = np.flatnonzero((cohort.values != 0).mean(axis=0) > 0.5)
    selected = rng.permutation(candidates)[: rng.integers(40, 201)]
    return replace(cohort, features=cohort.features[selected], values=cohort.values[:, selected])


def format_rate(count, total):
    """Return a text such as "3/4 (75.0%)"."""
    return f"{count}/{total} ({count / total:.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40, help="trials per kind of cohort")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", help="a data directory, to use real cohorts")
    parser.add_argument("--clinical", action="store_true", help="keep the real clinical columns")
    parser.add_argument("--panels", action="store_true", help="keep 40 to 200 random features")
    parser.add_argument("--checks", nargs="+", choices=TRIALS, default=list(TRIALS))
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.data:
        cohorts = sample_real_cohorts(options.data, rng, options.trials, options.clinical)
    else:
        cohorts = generate_simulated_cohorts(rng, options.trials)
    if options.panels:
        cohorts = ((source, select_random_panel(cohort, rng)) for source, cohort in cohorts)
    totals = defaultdict(lambda: np.zeros(4, dtype=int))
    for source, cohort in cohorts:
        for check in options.checks:
            counts = [*TRIALS[check](cohort, rng), 1]
            totals[check, source] += counts
            totals[check, "total"] += counts
    rows = [
        [*key, format_rate(detected, injected), format_rate(false_positives, trial_count)]
        for key, (detected, injected, false_positives, trial_count) in sorted(totals.items())
    ]
    print(tabulate(rows, ["check", "cohorts", "detected", "false positives"], "github"))


if __name__ == "__main__":
    main()
