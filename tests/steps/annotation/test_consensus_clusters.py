"""Consensus clusters, against ConsensusClusterPlus."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from restudy.errors import StepError
from restudy.stats.learners import hierarchical_clustering
from restudy.steps.annotation.consensus_clusters import ConsensusClusters
from restudy.steps.base import Context
from tests.helpers.descriptive_inputs import R_REFERENCE, make_samples

ORACLE = R_REFERENCE["clusters"]

VALUES = np.array(ORACLE["values"])

TRUE_CLUSTERS = np.repeat([0, 1, 2], [12, 10, 8])


def simulate_clusters(clusters, seed):
    centres = np.random.default_rng(0).normal(size=(3, 80))
    return make_samples(
        centres[clusters] + np.random.default_rng(seed).normal(0, 0.5, (len(clusters), 80))
    )


def test_consensus_matches_consensus_cluster_plus_within_sampling_error():
    subsamples = np.random.default_rng(0).random((1500, 30)).argsort(axis=1)[:, :24]
    distances = hierarchical_clustering.compute_distances(VALUES, VALUES, "pearson")
    (matrix,) = hierarchical_clustering.compute_consensus_matrices(
        distances, subsamples, np.array([3]), "average"
    )
    np.testing.assert_allclose(matrix, ORACLE["consensus"], atol=0.07)
    fitted = ConsensusClusters(k=3, resamples=300).fit(make_samples(VALUES), Context())
    assert adjusted_rand_score(fitted.apply(make_samples(VALUES)), ORACLE["consensus_class"]) == 1


@pytest.mark.parametrize("rule", ["area", "pac"])
def test_planted_clusters_are_recovered_and_assigned_to_new_samples(rule):
    fitted = ConsensusClusters(rule=rule, resamples=100).fit(
        simulate_clusters(TRUE_CLUSTERS, 1), Context()
    )
    reported = fitted.learned().values
    assert [reported[key] for key in ("k", "best_k", "size.1", "size.3")] == [3, 3, 12, 8]
    assert list(fitted.apply(simulate_clusters([2, 0, 1], 2))) == ["3", "1", "2"]


def test_a_fixed_k_is_used_and_fitted_samples_keep_their_cluster():
    noise = make_samples(np.random.default_rng(0).normal(size=(60, 5)))
    fitted = ConsensusClusters(k=4, max_k=2, resamples=50, linkage="single").fit(noise, Context())
    reported = fitted.learned().values
    assert (reported["k"], reported["best_k"]) == (4, 2)
    assert all((fitted.apply(noise) == name).sum() == reported[f"size.{name}"] for name in "1234")


@pytest.mark.parametrize(
    ("shape", "message"), [((30, 0), "0 such"), ((5, 4), "max_k"), ((9000, 1), "can cluster")]
)
def test_invalid_sizes_raise_an_error(shape, message):
    with pytest.raises(StepError, match=message):
        ConsensusClusters().fit(make_samples(np.ones(shape)), Context())
