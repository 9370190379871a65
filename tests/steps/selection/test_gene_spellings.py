from dataclasses import replace

import numpy as np
import pytest

from restudy.steps.base import Context
from restudy.steps.descriptive.gene_symbols import match_gene_symbols
from restudy.steps.selection.moderated_t import ModeratedT
from restudy.steps.selection.named_features import DropFeatures, Genes, KeepFeatures
from tests.steps.microarray_inputs import fit_step, make_samples


@pytest.fixture(params=["HLA.A", "hla-a", "HLA-A|3105", "ENSG00000206503.13_HLA-A"])
def samples(request):
    values = [[5, 1], [6, 2], [4, 2.5], [5, 4], [7, 5], [4, 5.5]]
    features = np.array(["HLA-B", request.param], dtype=object)
    return replace(make_samples(values, [0, 0, 0, 1, 1, 1]), features=features)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Genes(symbols=["HLA-A"]), 1),
        (KeepFeatures(names=["HLA-A"]), 1),
        (DropFeatures(names=["HLA-A"]), 0),
    ],
)
def test_a_gene_is_selected_in_any_spelling(samples, step, expected):
    selection = fit_step(step, samples)
    assert list(selection.ranking[: selection.count]) == [expected]


def test_a_gene_is_reported_in_any_spelling(samples):
    report = fit_step(ModeratedT(report_genes=["HLA-A"]), samples).report
    assert report.values["log2_fold_change.HLA-A"] == pytest.approx(3)


def test_a_gene_set_matches_any_spelling(samples):
    matches = match_gene_symbols(samples.features, {"HLA-A", "TP53"}, Context())
    assert matches == {"HLA-A": samples.features[1]}
