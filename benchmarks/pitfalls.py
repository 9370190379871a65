"""Selection and upsampling before the split on GSE25066: the audit against plain scikit-learn.

python -m benchmarks.pitfalls DATA_DIR [--seeds N]
"""

import argparse
from collections import defaultdict

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from tabulate import tabulate

from benchmarks.in_memory_audit import build_study, run_in_memory
from benchmarks.planted_data import load_real_cohort

GENE_COUNT = 17
STEPS = [{"top_features": {"k": GENE_COUNT}}, "upsample", {"split": {"test": 0.2}}, "random_forest"]
STEPS_BEFORE_SPLIT = {
    "as_published": {"selection", "upsampling"},
    "shuffled": {"selection", "upsampling"},
    "leak_free": set(),
    "selection repaired": {"upsampling"},
    "upsampling repaired": {"selection"},
}
"""By protocol variant. The first three are named like the fields of `Audit`."""


def compute_test_auc(values, labels, steps_before_split, seed, tree_count):
    """Return the test AUC of one protocol variant on one seed, using scikit-learn only."""
    rng = np.random.default_rng(seed)

    def upsample_rows(rows):
        minority, majority = sorted((rows[labels[rows] == label] for label in (0, 1)), key=len)
        return np.concatenate([rows, rng.choice(minority, len(majority) - len(minority))])

    all_rows, upsamples_first = np.arange(len(labels)), "upsampling" in steps_before_split
    rows = upsample_rows(all_rows) if upsamples_first else all_rows
    train, test = train_test_split(rows, test_size=0.2, stratify=labels[rows], random_state=seed)
    selection_rows = all_rows if "selection" in steps_before_split else train
    selector = SelectKBest(k=GENE_COUNT).fit(values[selection_rows], labels[selection_rows])
    genes = selector.transform(values)
    train = train if upsamples_first else upsample_rows(train)
    forest = RandomForestClassifier(tree_count, random_state=seed).fit(genes[train], labels[train])
    return roc_auc_score(labels[test], forest.predict_proba(genes[test])[:, 1])


def compute_reference_aucs(values, labels, seed_count, tree_count=100):
    """Return the test AUC on each seed, by protocol variant."""
    aucs = defaultdict(list)
    for seed in range(seed_count):
        permuted_labels = np.random.default_rng([seed, 1]).permutation(labels)
        for variant, steps in STEPS_BEFORE_SPLIT.items():
            variant_labels = permuted_labels if variant == "shuffled" else labels
            aucs[variant].append(compute_test_auc(values, variant_labels, steps, seed, tree_count))
    return aucs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    cohort = load_real_cohort("GSE25066", options.data)
    audit = run_in_memory(build_study(STEPS, [cohort]), [cohort], options.seeds).audit["main"]
    reference = compute_reference_aucs(cohort.values, cohort.metadata.target.values, options.seeds)
    rows = [
        [variant, np.mean(aucs), getattr(audit, variant, {}).get("test.auc")]
        for variant, aucs in reference.items()
    ]
    print(tabulate(rows, ["variant", "scikit-learn", "restudy"], "github", floatfmt=".3f"))
    print("cohort", cohort.values.shape, "optimism", audit.price["test.auc"], audit.baselines)
    rows = [[f.kind, f.step, f.share, f.share_error] for f in audit.findings]
    headers = ["finding", "step", "Shapley value", "standard error"]
    print(tabulate(rows, headers, "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
