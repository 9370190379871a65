"""Bootstrap intervals and consensus clustering against their R packages."""

import numpy as np

from benchmarks.peers import compare_with_peers, measure_r_seconds
from restudy.core.metrics.registry import get_metric
from restudy.core.target import ClassTarget
from restudy.stats.inference.classification import draw_bootstrap_weights
from restudy.steps.annotation.consensus_clusters import ConsensusClusters
from restudy.steps.base import Context, Samples


def test_bootstrap_auc(benchmark):
    rng = np.random.default_rng(0)
    labels = (rng.random(218) < 0.37).astype(np.int64)
    positive_scores = 1 / (1 + np.exp(-rng.normal(labels)))
    target = ClassTarget(labels, ("no", "yes"))
    prediction = target.create_prediction(np.c_[1 - positive_scores, positive_scores])
    r_seconds = measure_r_seconds(
        "ci.auc(roc(labels, scores, levels = 0:1, direction = '<'), method = 'bootstrap',"
        " boot.n = 2000, progress = 'none')",
        packages=["pROC"],
        labels=labels,
        scores=positive_scores,
    )

    def compute_interval():
        weights = draw_bootstrap_weights(np.arange(len(labels)), 2000, rng)
        return np.quantile(get_metric("auc").compute(target, prediction, weights), [0.025, 0.975])

    compare_with_peers(benchmark, compute_interval, {"pROC": r_seconds})


def test_consensus_clusters(benchmark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(193, 1500)) + rng.normal(0, 0.3, (3, 1500))[np.arange(193) % 3]
    r_seconds = measure_r_seconds(
        "ConsensusClusterPlus(values, maxK = 6, reps = 1000, pItem = 0.8, distance = 'pearson')",
        packages=["ConsensusClusterPlus"],
        setup="pdf(NULL)",
        round_count=1,
        values=values.T,
    )
    samples = Samples(values, np.arange(1500).astype(str).astype(object))
    step = ConsensusClusters(max_k=6, resamples=1000)
    peer_seconds = {"ConsensusClusterPlus": r_seconds}
    compare_with_peers(benchmark, lambda: step.fit(samples, Context()), peer_seconds)
