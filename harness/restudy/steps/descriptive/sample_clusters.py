"""Hierarchical clusters of samples, computed without the outcome and then compared with it."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from restudy.core.tags import OutcomeStatistic
from restudy.errors import StepError
from restudy.exhibits import Dendrogram, Heatmap
from restudy.results import Value
from restudy.stats.arrays import Ints, Texts
from restudy.steps.base import Context, Describer, Learned, Samples
from restudy.steps.reporting import get_missing_value_notes

Distance = Literal["euclidean", "pearson"]
Linkage = Literal["average", "complete", "single", "ward"]

MIN_SAMPLE_COUNT = 3
MAX_PAIRWISE_VALUE_COUNT = 250_000_000
"""Clustering allocates matrices of shape (samples, samples); this many numbers take 2 GB."""


class HierarchicalClusters(Describer):
    """Clusters the samples, cuts the tree by Mojena's rule and compares clusters with the outcome.

    Reports `clusters`, `purity`, `silhouette` and `adjusted_rand`.
    """

    name = "hierarchical_clusters"

    distance: Distance = "euclidean"
    """`pearson` is 1 minus the correlation between two samples."""
    linkage: Linkage = "complete"
    """The distance between two clusters. `ward` is R's `ward.D2`."""
    mojena_k: float = Field(1.25, ge=0, le=100)
    """The tree is cut this many standard deviations above the mean height of its merges."""

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        return dict.fromkeys(("purity", "adjusted_rand"), OutcomeStatistic(direction="higher"))

    def describe(self, samples: Samples, context: Context) -> Learned:
        from sklearn.metrics import adjusted_rand_score, silhouette_score

        from restudy.stats.learners import hierarchical_clustering as clustering

        complete_indices = np.flatnonzero(np.isfinite(samples.values).all(axis=0))
        validate_clustering_size(len(samples.values), len(complete_indices), matrix_count=3)
        # A canonical order, so that tied distances resolve independently of the order of rows.
        row_keys = list(zip(clustering.hash_rows(samples.values), samples.labels, strict=True))
        order = np.array(sorted(range(len(row_keys)), key=row_keys.__getitem__))
        values, labels = samples.values[np.ix_(order, complete_indices)], samples.labels[order]

        distances = clustering.compute_distances(values, values, self.distance)
        tree = clustering.compute_linkage(distances, self.linkage)
        cut_height = clustering.compute_mojena_height(tree, self.mojena_k)
        # Equal heights must not exceed their mean through rounding.
        cluster_count = 1 + int((tree[:, 2] > cut_height * (1 + 1e-12)).sum())
        clusters = clustering.assign_clusters_by_size(tree, cluster_count)
        table = np.zeros((cluster_count, len(samples.classes)))
        np.add.at(table, (clusters, labels), 1)

        silhouette = None
        if 1 < cluster_count < len(values):
            silhouette = float(silhouette_score(distances, clusters, metric="precomputed"))
        reported: dict[str, Value] = {
            "clusters": cluster_count,
            "purity": float(table.max(axis=1).sum() / len(values)),
            "silhouette": silhouette,
            "adjusted_rand": float(adjusted_rand_score(labels, clusters)),
        }
        title = f"{self.distance.capitalize()} distance, {self.linkage} linkage"
        dendrogram = Dendrogram(
            title=title, linkage=tree.round(4).tolist(), cut=round(cut_height, 4)
        )
        heatmap = Heatmap(
            title=f"Clusters by outcome ({title})",
            row_label="cluster",
            column_label="outcome",
            rows=format_cluster_names(np.arange(cluster_count)).tolist(),
            columns=list(samples.classes),
            counts=table.tolist(),
        )
        notes = get_missing_value_notes(len(samples.features) - len(complete_indices))
        return Learned(reported, [dendrogram, heatmap], notes)


def validate_clustering_size(sample_count: int, feature_count: int, matrix_count: int) -> None:
    """Raise StepError for too little input, or if `matrix_count` pairwise matrices exceed 2 GB."""
    if sample_count < MIN_SAMPLE_COUNT or not feature_count:
        raise StepError(
            f"it needs {MIN_SAMPLE_COUNT} samples and a feature without missing values, and has "
            f"{sample_count} samples and {feature_count} such features. Relax the filters before "
            "it."
        )
    if sample_count > (limit := int((MAX_PAIRWISE_VALUE_COUNT / matrix_count) ** 0.5)):
        raise StepError(
            f"it can cluster {limit} samples, and has {sample_count}. Keep fewer samples."
        )


def format_cluster_names(cluster_indices: Ints) -> Texts:
    """Return the name of each cluster: its index plus 1."""
    return np.array([str(index + 1) for index in cluster_indices], dtype=object)
