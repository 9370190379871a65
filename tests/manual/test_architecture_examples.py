"""The selector and the metric in docs/architecture.md work when each is saved as one file."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

import restudy
from restudy import steps
from restudy.core import metrics
from restudy.core.metrics.registry import get_metric, get_metrics
from restudy.core.target import ClassTarget
from restudy.steps.base import Context
from restudy.steps.registry import get_step_types
from tests.steps.classifier_inputs import make_samples

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
MODULE_NAME = "documented_example"
SPEC = """
id: examples
paper: {title: Examples}
cohorts: {noise: {simulate: {samples: 40, features: 30}}}
analyses:
  main:
    cohort: noise
    steps:
      - median_shift: {k: 3}
      - split: {test: 0.3}
      - tune: {metric: youden, steps: [{knn: {k: {try: [1, 3]}}}]}
claims: [{id: j, of: main.test.youden, published: -0.25, source: Table 1}]
"""


@pytest.fixture(autouse=True)
def install_examples(tmp_path, monkeypatch):
    packages_by_heading = {"Adding a step": steps, "Adding a metric": metrics}
    for heading, package in packages_by_heading.items():
        source = re.search(rf"(?s)## {heading}\n.*?```python\n(.*?)```", PAGE)[1]
        (directory := tmp_path / package.__name__).mkdir()
        (directory / f"{MODULE_NAME}.py").write_text(source, "utf-8")
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(directory)])
    get_step_types.cache_clear()
    get_metrics.cache_clear()
    yield
    for package in packages_by_heading.values():
        sys.modules.pop(f"{package.__name__}.{MODULE_NAME}", None)
        vars(package).pop(MODULE_NAME, None)
    get_step_types.cache_clear()
    get_metrics.cache_clear()


def test_selector_satisfies_the_step_contract():
    restudy.check_step(get_step_types()["median_shift"])


def test_selector_ranks_by_the_difference_of_medians():
    labels = np.arange(10) % 2
    values = np.outer(labels, [1.0, -3.0, 0.0, 2.0])
    values[0, 2] = 1000
    selection = get_step_types()["median_shift"](k=2).fit(make_samples(values, labels), Context())
    assert (selection.ranking.tolist(), selection.count) == ([1, 3, 0, 2], 2)


def test_metric_matches_scikit_learn_under_each_row_of_weights():
    rng = np.random.default_rng(0)
    target = ClassTarget(np.arange(30) % 2, ("no", "yes"))
    scores, weights = rng.dirichlet([1, 1], 30), rng.integers(1, 4, (3, 30)).astype(float)
    expected = [
        balanced_accuracy_score(
            target.values, scores.argmax(axis=1), sample_weight=row, adjusted=True
        )
        for row in weights
    ]
    actual = get_metric("youden").compute(target, target.create_prediction(scores), weights)
    assert actual == pytest.approx(expected)


def test_spec_accepts_both_and_the_audit_detects_the_selection_leak(tmp_path):
    (spec_path := tmp_path / "study.yaml").write_text(SPEC, "utf-8")
    findings = restudy.check(spec_path).results.audit["main"].findings
    assert [(finding.kind, finding.step) for finding in findings] == [("selection", "median_shift")]
