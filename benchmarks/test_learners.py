"""The compiled classifiers against the R packages and scikit-learn models that they replace."""

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.peers import compare_with_peers, measure_cpu_seconds, measure_r_seconds
from restudy.stats.learners.classifier_utilities import fit_estimator
from restudy.steps.models.gradient_boosting import GradientBoosting
from restudy.steps.models.neural_networks import Nnet
from restudy.steps.models.random_forest import RandomForest
from restudy.steps.selection.lasso import Lasso
from tests.steps.classifier_inputs import fit_step, simulate_classification

R_LOOP_COUNT = 10
"""R's clock counts milliseconds, so short fits are timed in a loop."""


def benchmark_step(benchmark, step, x, y, peer_seconds):
    return compare_with_peers(benchmark, lambda: fit_step(step, x, y), peer_seconds)


def measure_estimator_seconds(estimator, x, y):
    return measure_cpu_seconds(lambda: fit_estimator(estimator, x, y), round_count=2)


def measure_r_loop_seconds(package, code, x, y):
    loop = f"for (i in 1:{R_LOOP_COUNT}) {code}"
    return measure_r_seconds(loop, packages=[package], x=x, y=y) / R_LOOP_COUNT


@pytest.mark.parametrize(
    ("row_count", "feature_count", "class_count", "tree_count"),
    [(200, 250, 2, 500), (5000, 50, 10, 50), (200, 20_000, 2, 500)],
)
def test_forest(benchmark, row_count, feature_count, class_count, tree_count):
    x, y = simulate_classification(row_count, feature_count, class_count)
    code = f"""ranger(x = x, y = factor(y), num.trees = {tree_count}, num.threads = 1,
                      importance = 'impurity', oob.error = FALSE)"""
    setup = "colnames(x) <- seq_len(ncol(x))"
    peer_seconds = {
        "ranger": measure_r_seconds(
            code, packages=["ranger"], setup=setup, round_count=2, x=x, y=y
        ),
        "scikit-learn": measure_estimator_seconds(RandomForestClassifier(tree_count), x, y),
    }
    benchmark_step(benchmark, RandomForest(trees=tree_count), x, y, peer_seconds)


@pytest.mark.parametrize("feature_count", [250, 17])
def test_gradient_boosting(benchmark, feature_count):
    x, y = simulate_classification(250, feature_count)
    code = "gbm.fit(x, y, n.trees = 150, interaction.depth = 3, shrinkage = 0.1, verbose = FALSE)"
    estimator = HistGradientBoostingClassifier(max_iter=150, max_leaf_nodes=4, min_samples_leaf=10)
    peer_seconds = {
        "gbm": measure_r_loop_seconds("gbm", code, x, y),
        "scikit-learn": measure_estimator_seconds(estimator, x, y),
    }
    benchmark_step(benchmark, GradientBoosting(trees=150, depth=3), x, y, peer_seconds)


@pytest.mark.parametrize("feature_count", [250, 17])
def test_nnet(benchmark, feature_count):
    x, y = simulate_classification(250, feature_count)
    code = "nnet(x, y, size = 3, decay = 0.1, entropy = TRUE, trace = FALSE)"
    estimator = MLPClassifier(
        3, "logistic", solver="lbfgs", alpha=0.2, max_iter=100, random_state=0
    )
    peer_seconds = {
        "nnet": measure_r_loop_seconds("nnet", code, x, y),
        "scikit-learn": measure_estimator_seconds(estimator, x, y),
    }
    benchmark_step(benchmark, Nnet(size=3, decay=0.1), x, y, peer_seconds)


def test_cross_validated_lasso(benchmark):
    x, y = simulate_classification(193, 1500)
    seconds = measure_r_seconds(
        "cv.glmnet(x, y, family = 'binomial')", packages=["glmnet"], x=x, y=y
    )
    benchmark_step(benchmark, Lasso(), x, y, {"glmnet": seconds})
