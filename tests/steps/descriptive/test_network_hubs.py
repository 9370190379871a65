"""Hubs of an interaction network."""

from types import SimpleNamespace

import numpy as np

from restudy.steps.base import GENE_INFO, Context
from restudy.steps.descriptive.network_hubs import Hubs
from tests.helpers.descriptive_inputs import make_samples

GENE_ALIASES = SimpleNamespace(
    match_names=lambda names, available: {"OLD": "G0"} if "OLD" in names else {}
)


def test_hubs_count_each_edge_among_the_features_once():
    pairs = [("G0", "B"), ("B", "G0"), ("G0", "C"), ("C", "C"), ("B", "X"), ("B", "Y")]
    context = Context(references={"links": pairs, GENE_INFO: GENE_ALIASES})
    samples = make_samples(np.empty((0, 4)), ["C", "B", "OLD", "D"])
    values = Hubs(network="links", top=2).describe(samples, context).values
    assert values == {
        "features": ["OLD", "B"],
        "edges": 2,
        "nodes": 3,
        "degree.OLD": 2,
        "degree.B": 1,
    }
