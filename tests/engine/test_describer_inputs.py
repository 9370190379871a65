"""What a description receives beside its own rows: the training rows, and censored patients."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from tests.helpers.in_memory_studies import build_spec_text, run_spec_text

COHORT = """
    table: {features: genes.csv, samples: patients.csv}
    outcome: {column: relapse, positive: 1, time: months, horizon: 36}"""
SURVIVAL = "time: months, event: relapse"


@pytest.fixture
def patients(tmp_path):
    """Follow-up that often ends before the horizon, and a gene that delays relapse."""
    rng = np.random.default_rng(0)
    gene = rng.normal(size=120)
    relapse_time, follow_up = rng.exponential(60 * np.exp(gene)), rng.uniform(1, 70, 120)
    frame = pd.DataFrame(
        {
            "months": np.minimum(relapse_time, follow_up).round(3),
            "relapse": (relapse_time <= follow_up).astype(int),
            "arm": "one",
        },
        pd.Index([f"p{index:03}" for index in range(120)], name="id"),
    )
    frame.to_csv(tmp_path / "patients.csv")
    genes = pd.DataFrame({"protective": gene, "other": rng.normal(size=120)}, frame.index)
    genes.to_csv(tmp_path / "genes.csv")
    return frame.assign(gene=gene, is_labelled=(frame.relapse == 1) | (frame.months >= 36))


def run_steps(steps, directory):
    return run_spec_text(build_spec_text(steps, COHORT), directory, seeds=1).analyses["a"].learned


def test_survival_includes_the_patients_censored_before_the_horizon(patients, tmp_path):
    steps = f"""[{{survival: {{by: arm, {SURVIVAL}}}}}, {{median_split: {{feature: protective}}}},
        {{survival: {{id: by_gene, by: median_split, {SURVIVAL}}}}}]"""
    learned = run_steps(steps, tmp_path)
    assert patients.is_labelled.sum() < 100
    expected = 1 - SurvfuncRight(patients.months, patients.relapse).surv_prob[-1]
    assert learned["survival.event_share_at_end.one"] == pytest.approx(expected)
    is_high = patients.gene > patients.gene[patients.is_labelled].median()
    expected_p = survdiff(patients.months, patients.relapse, is_high)[1]
    assert (learned["by_gene.n"], learned["by_gene.p"]) == (120, pytest.approx(expected_p))


def test_split_divides_the_censored_patients_in_proportion(patients, tmp_path):
    steps = f"""[{{split: {{test: 0.25}}}}, linear, {{survival: {{by: predicted, {SURVIVAL}}}}},
        {{survival: {{id: held_out, fit_on: test, by: predicted, {SURVIVAL}}}}}]"""
    learned = run_steps(steps, tmp_path)
    assert learned["survival.n"] + learned["held_out.n"] == 120
    assert learned["held_out.n"] == pytest.approx(30, abs=1)


@pytest.mark.parametrize("gene", ["protective", "other"])
def test_auc_of_a_gene_equals_that_of_a_model_trained_on_it(gene, patients, tmp_path):
    steps = f"""[{{keep_features: {{names: [{gene}]}}}}, {{split: {{test: 0.5}}}}, linear,
        {{delong: {{fit_on: test}}}}]"""
    learned = run_steps(steps, tmp_path)
    assert learned[f"delong.auc.{gene}"] == pytest.approx(learned["delong.auc"])
    assert learned[f"delong.p.{gene}"] == 1
