"""Small studies on arrays, for tests of the engine."""

import numpy as np
import pandas as pd

from restudy.data.download.file_locator import FileLocator
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import parse_study

TABLE_COHORT = """
    table: {features: expr.csv, samples: clinical.csv}
    outcome: {column: response, positive: pCR}"""


def build_spec_text(
    steps, cohort="{simulate: {samples: 60, features: 30}}", analysis="", extra_yaml=""
):
    """Return a spec with the cohort `main` and the analysis `a`. Each argument is YAML text."""
    return f"""id: small
paper: {{title: Small}}
cohorts:
  main: {cohort}
analyses:
  a:
    cohort: main
    steps: {steps}
    {analysis}
{extra_yaml}"""


def write_tables(directory, seed=0):
    """Write the files of TABLE_COHORT, and return the values, (90, 40), and the labels.

    The first five features are associated with the outcome.
    """
    sample_count, feature_count = 90, 40
    rng = np.random.default_rng(seed)
    labels = (np.arange(sample_count) % 3 == 0).astype(int)
    values = rng.standard_normal((sample_count, feature_count))
    values[:, :5] += 0.8 * labels[:, None]
    ids = pd.Index([f"s{index:03}" for index in range(sample_count)], name="id")
    features = [f"g{index}" for index in range(feature_count)]
    pd.DataFrame(values, ids, features).to_csv(directory / "expr.csv")
    clinical = {
        "response": np.where(labels, "pCR", "RD"),
        "age": rng.integers(30, 80, sample_count),
        "room": rng.choice(list("abcdefgh"), sample_count),
    }
    pd.DataFrame(clinical, ids).to_csv(directory / "clinical.csv")
    return values, labels


def run_spec_text(text, base_directory=None, **settings):
    """Run a spec offline, by default on three seeds and without the audit."""
    study = parse_study(text, base_directory) if base_directory else parse_study(text)
    locator = FileLocator((), study.base_directory, offline=True)
    return run_study(study, locator, RunSettings(**{"seeds": 3, "audit": False, **settings}))
