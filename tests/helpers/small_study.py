"""A leaky study on generated noise in two tables, small enough to run in many tests."""

import numpy as np
import pandas as pd

SPEC_TEXT = """\
id: small
paper: {title: Five genes}
seeds: 2
cohorts:
  patients:
    table: {features: expr.csv, samples: clinical.csv}
    keep: {biopsy: core}
    outcome: {column: response, positive: pCR, negative: RD}
analyses:
  main:
    cohort: patients
    figures: []
    steps:
      - top_features: {k: 5}
      - split: {test: 0.3}
      - knn: {k: 3}
claims:
  - {id: patients, of: cohorts.patients.samples, published: 40}
  - {id: auc, of: main.test.auc, published: ">0.6"}
"""


def write_small_study(directory, seed=0):
    """Write the spec and its tables of 40 samples and 300 genes. Return the spec's path."""
    directory.mkdir(parents=True, exist_ok=True)
    sample_ids = pd.Index([f"S{n:02}" for n in range(40)], name="sample")
    values = np.random.default_rng(seed).normal(8, 1, (300, 40)).round(3)
    genes = pd.Index([f"G{n}" for n in range(300)], name="gene")
    pd.DataFrame(values, genes, sample_ids).to_csv(directory / "expr.csv")
    clinical = {"biopsy": "core", "arm": ["A", "A", "B", "B"] * 10, "response": ["pCR", "RD"] * 20}
    pd.DataFrame(clinical, sample_ids).to_csv(directory / "clinical.csv")
    (directory / "small.yaml").write_text(SPEC_TEXT)
    return directory / "small.yaml"


def permute_labels(directory):
    """Permute the outcome in the study's sample table."""
    clinical = pd.read_csv(directory / "clinical.csv")
    clinical["response"] = np.random.default_rng(0).permutation(clinical["response"])
    clinical.to_csv(directory / "clinical.csv", index=False)


def replace_in_file(path, old, new):
    """Replace every occurrence of `old`, of which there must be at least one."""
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def read_directory_contents(directory):
    """Return the bytes of every file below `directory`, by path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
