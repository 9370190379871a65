"""Hierarchical clusters, against R."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, silhouette_score

from restudy.stats.learners import hierarchical_clustering
from restudy.steps.base import Context
from restudy.steps.descriptive.sample_clusters import HierarchicalClusters
from tests.helpers.descriptive_inputs import R_REFERENCE, make_samples

ORACLE = R_REFERENCE["clusters"]
VALUES = np.array(ORACLE["values"])
TRUE_CLUSTERS = np.repeat([0, 1, 2], [12, 10, 8])


@pytest.mark.parametrize(("distance", "linkage"), [("euclidean", "ward"), ("pearson", "complete")])
def test_the_tree_and_its_cut_match_r(distance, linkage):
    expected = ORACLE[f"{distance}_{linkage}"]
    clusters = np.array(expected["clusters"])
    step = HierarchicalClusters(distance=distance, linkage=linkage)
    report = step.describe(make_samples(VALUES, labels=TRUE_CLUSTERS), Context())
    heights = np.array(report.exhibits[0].linkage)[:, 2]
    np.testing.assert_allclose(heights, expected["heights"], atol=1e-4)
    metric = {"pearson": "correlation"}.get(distance, distance)
    assert report.values == pytest.approx(
        {
            "clusters": clusters.max(),
            "purity": sum(np.bincount(TRUE_CLUSTERS[clusters == c]).max() for c in set(clusters))
            / 30,
            "silhouette": silhouette_score(VALUES, clusters, metric=metric),
            "adjusted_rand": adjusted_rand_score(TRUE_CLUSTERS, clusters),
        }
    )


@given(st.permutations(range(30)))
def test_tied_distances_are_independent_of_row_order(order):
    values, step = (VALUES[:, :4] > 0), HierarchicalClusters()
    permuted = step.describe(make_samples(values[order], labels=TRUE_CLUSTERS[order]), Context())
    assert permuted == step.describe(make_samples(values, labels=TRUE_CLUSTERS), Context())


@pytest.mark.parametrize("distance", ["euclidean", "pearson"])
def test_identical_samples_are_one_cluster(distance):
    step = HierarchicalClusters(distance=distance)
    reported = step.describe(make_samples(np.full((9, 3), 0.1)), Context()).values
    assert (reported["clusters"], reported["silhouette"]) == (1, None)


def test_features_with_missing_values_are_excluded():
    step = HierarchicalClusters()
    report = step.describe(make_samples(np.c_[VALUES, np.r_[np.nan, np.arange(29.0)]]), Context())
    assert report.values == pytest.approx(step.describe(make_samples(VALUES), Context()).values)
    assert report.notes


@given(st.integers(2, 40))
def test_cut_gives_the_requested_cluster_count_despite_ties(size):
    counts = np.arange(1, size + 1)
    assignments = hierarchical_clustering.cut_linkage(
        hierarchical_clustering.compute_linkage(1 - np.eye(size), "single"), counts
    )
    assert [set(row) for row in assignments] == [set(range(count)) for count in counts]
