"""Matches that could not have missed, and the caveats that the data give a claim."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from restudy.data.download.file_locator import FileLocator
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import parse_study
from tests.helpers import geo_files
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

GENES = "{genes: {symbols: [g0, g1]}}"
SPLIT = "{split: {test: 0.3}}"


@pytest.fixture
def data_directory(tmp_path):
    write_tables(tmp_path)
    return tmp_path


def evaluate_claim(directory, steps, of, published, cohort=TABLE_COHORT):
    claims = f"claims: [{{id: c, of: {of}, published: {published}}}]"
    text = build_spec_text(f"[{steps}]", cohort, extra_yaml=claims)
    return run_spec_text(text, directory).claims[0]


@pytest.mark.parametrize(
    ("steps", "of", "published", "verdict"),
    [
        ("{pca: {components: 7}}", "pca.count", 7, "not_checked"),
        ("{top_features: {k: 6}}", "top_features.count", 6, "not_checked"),
        ("{top_features: {k: 6}}", "top_features.count", 7, "differs"),
        ("{top_features: {k: 99}}", "top_features.count", 40, "reproduced"),
        ("{top_features: {k: 5}}", "top_features.features", "[g0, g1, g2, g3, g4]", "reproduced"),
        (GENES, "genes.features", "[g0, g1]", "not_checked"),
        (GENES, "genes.count", 2, "not_checked"),
        (
            f"{GENES}, {{top_features: {{k: 5}}}}",
            "top_features.features",
            "[g0, g1]",
            "not_checked",
        ),
        (f"{GENES}, per_feature_logistic", "per_feature_logistic.count", 2, "reproduced"),
        ("knn, {threshold: {cut: 0.3}}", "threshold.cut", 0.3, "not_checked"),
        ("{tune: {steps: [{knn: {k: {try: [3]}}}]}}", "tune.knn.k", 3, "not_checked"),
        ("upsample, knn", "train.prevalence", "50%", "not_checked"),
        (f"{SPLIT}, knn", "test.n", 27, "reproduced"),
    ],
)
def test_an_input_of_the_rerun_is_not_reproduced(data_directory, steps, of, published, verdict):
    assert evaluate_claim(data_directory, steps, f"a.{of}", published).verdict == verdict


def test_a_count_of_components_can_be_checked_through_the_variance(data_directory):
    expected = PCA(0.8).fit(pd.read_csv(data_directory / "expr.csv", index_col=0)).n_components_
    claim = evaluate_claim(data_directory, "{pca: {variance: 0.8}}", "a.pca.count", expected)
    assert claim.verdict == "reproduced"


@pytest.mark.parametrize(
    ("why", "verdict"),
    [("The paper has 90.", "not_checked"), ("Table 90 has 190 and 0.90.", "reproduced")],
)
def test_a_value_that_a_setting_was_inferred_from_is_not_reproduced(data_directory, why, verdict):
    cohort = f"{TABLE_COHORT}\n    keep: {{age: {{min: 18}}, basis: inferred, why: {why}}}"
    claim = evaluate_claim(data_directory, "knn", "cohorts.main.samples", 90, cohort)
    assert (claim.verdict, claim.obtained) == (verdict, 90)


def test_a_substituted_model_decides_only_the_values_that_read_it(data_directory):
    steps = "{knn: {k: 1, basis: substituted, why: It is proprietary.}}"
    assert evaluate_claim(data_directory, steps, "a.all.npv", "100%").verdict == "inconclusive"
    size = evaluate_claim(data_directory, steps, "a.all.n", 90)
    assert (size.verdict, size.qualified) == ("reproduced", False)


@pytest.mark.parametrize(
    ("basis", "match_verdict", "is_qualified"),
    [("partial", "reproduced", True), ("substituted", "inconclusive", False)],
)
def test_a_subset_of_the_cohort_qualifies_a_match_that_a_substitute_cannot_give(
    data_directory, basis, match_verdict, is_qualified
):
    cohort = f"{TABLE_COHORT}\n    keep: {{age: {{min: 18}}, basis: {basis}, why: No children.}}"
    match, miss = (
        evaluate_claim(data_directory, "{knn: {k: 1}}", "a.all.accuracy", published, cohort)
        for published in ("100%", "60%")
    )
    assert (match.verdict, match.qualified) == (match_verdict, is_qualified)
    assert (miss.verdict, miss.inconclusive_causes) == ("inconclusive", [basis])


def test_a_choice_of_scale_is_no_caveat_of_a_sample_count(data_directory):
    cohort = f"{TABLE_COHORT}\n    scale: {{value: log2, basis: assumed}}"
    assert evaluate_claim(data_directory, "knn", "a.all.auc", 0.1, cohort).verdict == "inconclusive"
    claim = evaluate_claim(data_directory, "knn", "cohorts.main.samples", 91, cohort)
    assert claim.verdict == "differs"


def test_an_empty_selection_confirms_only_that_it_is_empty(data_directory):
    steps = "{moderated_t: {min_log2_fold_change: 9}}, logistic"
    score = evaluate_claim(data_directory, steps, "a.all.auc", "0.51")
    assert (score.verdict, score.inconclusive_causes) == ("inconclusive", ["empty_selection"])
    assert evaluate_claim(data_directory, steps, "a.moderated_t.count", 0).verdict == "reproduced"
    assert evaluate_claim(data_directory, steps, "a.moderated_t.count", 9).verdict == "differs"


@pytest.mark.parametrize(("symbols", "verdict"), [("G0", "differs"), ("g0, TP53", "inconclusive")])
def test_a_miss_without_a_gene_of_the_signature_is_inconclusive(data_directory, symbols, verdict):
    steps = f"{{genes: {{symbols: [{symbols}]}}}}, linear"
    assert evaluate_claim(data_directory, steps, "a.all.auc", "0.99").verdict == verdict


@pytest.mark.parametrize(
    ("published", "verdict"),
    [("[BRCA1, BRCA2, TP53]", "inconclusive"), ("[g20, g21, TP53]", "differs")],
)
def test_absent_published_genes_excuse_a_miss_if_they_explain_it(
    data_directory, published, verdict
):
    claim = evaluate_claim(data_directory, "top_features", "a.top_features.features", published)
    assert claim.verdict == verdict


def test_a_miss_on_samples_that_do_not_join_is_inconclusive(data_directory):
    features = pd.read_csv(data_directory / "expr.csv", index_col=0)
    features.index = [*features.index[:50], *(f"other{index}" for index in range(40))]
    features.to_csv(data_directory / "expr.csv")
    for address in ("cohorts.main.samples", "a.all.n"):
        claim = evaluate_claim(data_directory, "knn", address, 90)
        assert claim.inconclusive_causes == ["absent_samples"]
        assert "40 of the 90" in claim.doubts[0]


def test_a_miss_without_gene_info_is_inconclusive(tmp_path):
    samples = {
        sample: {"response": "pCR" if index % 2 else "RD"}
        for index, sample in enumerate(geo_files.make_accessions(8))
    }
    values = np.random.default_rng(0).normal(8, 1, (3, 8)).round(3)
    geo = geo_files.GeoDirectory(tmp_path)
    geo.write_series("GSE1", samples, ["1_at", "2_at", "3_at"], values)
    geo.write_platform("GPL96", {"1_at": ("", "1"), "2_at": ("", "1"), "3_at": ("", "2")})
    claims = """claims: [{id: genes, of: cohorts.main.features, published: 2},
      {id: samples, of: cohorts.main.samples, published: 9}]"""
    cohort = "{geo: GSE1, outcome: {column: response, positive: pCR}}"
    study = parse_study(build_spec_text("[knn]", cohort, extra_yaml=claims))
    results = run_study(study, FileLocator((tmp_path,), offline=True), RunSettings(audit=False))
    assert [claim.verdict for claim in results.claims] == ["inconclusive", "differs"]


@pytest.mark.parametrize(
    ("rules", "is_reported"),
    [
        ("outcome: {column: grade, positive: good, negative: poor}", True),
        ("outcome: {column: grade, positive: good}, keep: {grade: [good, poor]}", True),
        ("outcome: {column: grade, positive: good}, drop: [{grade: fair}]", True),
        (
            "outcome: {column: best, positive: a}, "
            "derive: {best: {cases: {a: {grade: good}, b: {grade: poor}}}}",
            True,
        ),
        ("outcome: {column: grade, positive: good}, keep: {age: {min: 50}}", False),
    ],
)
def test_samples_left_out_by_their_outcome_are_reported(data_directory, rules, is_reported):
    clinical = pd.read_csv(data_directory / "clinical.csv")
    clinical["grade"] = ["good", "fair", "poor"] * 29 + ["good", "", "poor"]
    clinical.to_csv(data_directory / "clinical.csv", index=False)
    cohort = f"{{table: {{features: expr.csv, samples: clinical.csv}}, {rules}}}"
    caveats = run_spec_text(build_spec_text("[knn]", cohort), data_directory).analyses["a"].caveats
    assert ["left out by their outcome" in caveat for caveat in caveats] == [True] * is_reported
