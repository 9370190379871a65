"""Normalisation and gene-wise tests at the size of a microarray series: 508 x 22,283."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from benchmarks.peers import compare_with_peers, measure_cpu_seconds, measure_r_seconds
from restudy.steps.base import Context, Samples
from restudy.steps.preprocessing.batch_correction import Combat, RemoveBatch
from restudy.steps.preprocessing.quantile_normalization import QuantileNormalize
from restudy.steps.selection.moderated_t import ModeratedT
from restudy.steps.selection.score_filters import TopFeatures


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    batch, labels, gene_count = rng.integers(2, size=508), rng.integers(2, size=508), 22_283
    values = rng.normal(size=(508, gene_count)) * rng.uniform(0.5, 1.5, (2, gene_count))[batch]
    values = (values + rng.normal(8, 1, (2, gene_count))[batch]).round(4)
    columns = {"batch": batch.astype(str).astype(object)}
    features = np.arange(gene_count).astype(str).astype(object)
    return Samples(values, features, ("no", "yes"), labels, columns, "log2")


def build_transform_call(step, series):
    return lambda: step.fit(series, Context()).apply(series)


def measure_r_package(package, code, series):
    inputs = {"x": series.values.T, "batch": series.columns["batch"], "y": series.labels}
    return {package: measure_r_seconds(code, packages=[package], round_count=1, **inputs)}


@pytest.mark.filterwarnings("ignore:the matrix subclass:PendingDeprecationWarning")
def test_combat_against_inmoose(benchmark, series):
    pycombat = pytest.importorskip("inmoose.pycombat")
    values_by_gene, batch = series.values.T.copy(), list(series.columns["batch"])
    peer_seconds = {
        "inmoose": measure_cpu_seconds(lambda: pycombat.pycombat_norm(values_by_gene, batch))
    }
    compare_with_peers(benchmark, build_transform_call(Combat(), series), peer_seconds)


@pytest.mark.parametrize(
    ("step", "package", "code"),
    [
        (Combat(), "sva", "ComBat(x, batch)"),
        (RemoveBatch(), "limma", "removeBatchEffect(x, batch)"),
        (QuantileNormalize(), "limma", "normalizeQuantiles(x)"),
    ],
    ids=["combat", "remove_batch", "quantile_normalize"],
)
def test_normalisation_against_r(benchmark, series, step, package, code):
    compare_with_peers(
        benchmark, build_transform_call(step, series), measure_r_package(package, code, series)
    )


def test_moderated_t_against_limma(benchmark, series):
    peer_seconds = measure_r_package(
        "limma", "topTable(eBayes(lmFit(x, cbind(1, y))), 2, Inf)", series
    )
    compare_with_peers(benchmark, lambda: ModeratedT().fit(series, Context()), peer_seconds)


def test_anova_against_scikit_learn(benchmark, series):
    peer_seconds = {
        "scikit-learn": measure_cpu_seconds(lambda: f_classif(series.values, series.labels))
    }
    compare_with_peers(benchmark, lambda: TopFeatures().fit(series, Context()), peer_seconds)
