"""The shipped study, on a generated series from a loopback server and on the real one."""

from dataclasses import replace

import numpy as np
import pytest

from restudy.data.download.file_locator import FileLocator
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study
from tests.helpers import geo_files
from tests.studies.reduced_study import load_reduced_study

SUBTYPES = ["LumA", "Normal", "Basal", "LumB", "Her2"]
REPLACEMENTS = {
    "trials: 100": "trials: 2",
    "folds: 10": "folds: 2",
    "folds: 5": "folds: 2",
    "shap: {top: 2}": "shap: {top: 2, background: 1, max_samples: 2}",
}


def test_the_full_study_runs_on_downloaded_files(tmp_path):
    labels, probes = np.arange(60) % 5, [f"{200000 + i}_at" for i in range(22_283)]
    rng = np.random.default_rng(0)
    values = rng.normal(8, 1, (len(probes), 5))[:, labels] + rng.normal(size=(len(probes), 60))
    samples = {
        sample: {"pam50_class": SUBTYPES[label]}
        for sample, label in zip(geo_files.make_accessions(60), labels, strict=True)
    }
    geo_files.GeoDirectory(tmp_path / "ncbi").write_series(
        "GSE25066", samples, probes, values.round(3)
    )
    study = load_reduced_study("valentin2025", tmp_path, REPLACEMENTS)

    with geo_files.serve_geo_directory(tmp_path / "ncbi"):
        results = run_study(study, FileLocator(), RunSettings(seeds=1, audit=False))

    claims = {claim.id: claim for claim in results.claims}
    assert [name for name, claim in claims.items() if claim.obtained is None] == ["hardest-class"]
    assert (claims["features"].verdict, claims["samples"].verdict) == ("not_checked", "differs")
    assert claims["components"].obtained < 60
    assert claims["clusters-euclidean"].obtained == claims["clusters-pearson"].obtained == 5
    assert claims["accuracy-logistic-tuned"].obtained == 1
    assert set(claims["shap-logistic"].obtained) < {"PC1", "PC2", "PC3", "PC4"}
    assert "cv.accuracy" in results.analyses["default-svm"].scores


def test_shapley_values_sum_to_the_optimism_on_the_real_series(real_data):
    study = load_study(find_study("valentin2025"))
    main = study.analyses[study.main]
    without_explainer = replace(main, steps=main.steps[:-1], variants=())
    claims = tuple(c for c in study.claims if c.id in ("samples", "accuracy-logistic-tuned"))
    study = replace(study, analyses={study.main: without_explainer}, claims=claims)
    results = run_study(study, FileLocator((real_data,), offline=True), RunSettings(seeds=1))

    assert results.claims[0].obtained == 508
    audit = results.audit[study.main]
    findings = {finding.step: finding for finding in audit.findings}
    assert findings["pca"].kind == "preprocessing"
    assert findings["pca"].share + findings["standardize"].share == pytest.approx(
        audit.as_published["test.accuracy"] - audit.leak_free["test.accuracy"]
    )
    assert not findings["pam50_class"].repairable
