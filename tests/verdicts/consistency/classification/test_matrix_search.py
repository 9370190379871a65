import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from restudy.core.metrics.registry import get_metric
from restudy.core.target import ClassTarget
from restudy.spec.published_numbers import parse_number
from restudy.verdicts.consistency.classification import matrix_search
from restudy.verdicts.consistency.classification.matrix_search import (
    CLASS_AVERAGE_NAMES,
    COUNT_FORMULAS,
    RATIO_FORMULAS,
    ConfusionMatrix,
    find_confusion_matrix,
    find_feasible_class_counts,
)

MLSCORECHECK_NAMES = {
    "accuracy": "acc",
    "balanced_accuracy": "bacc",
    "sensitivity": "sens",
    "specificity": "spec",
    "ppv": "ppv",
    "npv": "npv",
    "f1": "f1p",
}


def generate_cases(case_count, max_class_size, metric_names=tuple(MLSCORECHECK_NAMES)):
    """Yield the rounded metrics of random matrices, in most cases with one of them perturbed."""
    rng = random.Random(0)
    for _ in range(case_count):
        p, n = rng.randint(8, max_class_size), rng.randint(8, max_class_size)
        digits = rng.randint(2, 4)
        matrix = ConfusionMatrix(rng.randint(2, p - 2), rng.randint(2, n - 2), p, n)
        names = rng.sample(metric_names, rng.randint(2, 5))
        values = {name: float(matrix.compute_metric(name)) for name in names}
        perturbed = values[names[0]] + rng.choice([0, 0, 1, -1, 2, -3, 5]) * 10**-digits
        values[names[0]] = min(max(perturbed, 0.02), 0.98)
        yield p, n, parse_constraints({name: f"{values[name]:.{digits}f}" for name in names})


def parse_constraints(published):
    return [(name, parse_number(text).get_value_range()) for name, text in published.items()]


def is_feasible_by_enumeration(constraints, p, n):
    for tp, tn in product(range(p + 1), range(n + 1)):
        values = (
            (ConfusionMatrix(tp, tn, p, n).compute_metric(name), allowed)
            for name, allowed in constraints
        )
        if all(value is not None and value in allowed for value, allowed in values):
            return True
    return False


def is_feasible(constraints, p, n):
    return find_confusion_matrix(constraints, np.array([[p, n]], dtype=float)) is not None


@pytest.mark.parametrize("name", [*RATIO_FORMULAS, *COUNT_FORMULAS])
def test_exact_formula_agrees_with_the_registered_metric(name):
    # One sample for each of TP, FP, TN and FN, weighted by that cell's count.
    target = ClassTarget(np.array([1, 0, 0, 1]), ("no", "yes"))
    prediction = target.create_prediction(np.eye(2)[[1, 1, 0, 0]])
    cell_counts = list(product([0, 1, 2, 7], repeat=4))
    exact_values = []
    for tp, fp, tn, fn in cell_counts:
        matrix = ConfusionMatrix(tp, tn, tp + fn, tn + fp)
        is_count = name in COUNT_FORMULAS
        value = COUNT_FORMULAS[name](*matrix) if is_count else matrix.compute_metric(name)
        exact_values.append(np.nan if value is None else float(value))
    metric = get_metric(name)
    registered_values = metric.compute(target, prediction, np.array(cell_counts, dtype=float))
    np.testing.assert_allclose(exact_values, registered_values, rtol=1e-14)
    assert metric.is_count == (name in COUNT_FORMULAS)


def test_search_agrees_with_brute_force():
    for p, n, constraints in generate_cases(200, 20):
        assert is_feasible(constraints, p, n) == is_feasible_by_enumeration(constraints, p, n)


def test_search_with_class_averages_agrees_with_brute_force():
    decisions = [
        (is_feasible(constraints, p, n), is_feasible_by_enumeration(constraints, p, n))
        for p, n, constraints in generate_cases(30, 11, (*CLASS_AVERAGE_NAMES, "sensitivity"))
    ]
    assert set(decisions) == {(True, True), (False, False)}


def test_eliminating_tn_does_not_change_the_first_matrix(monkeypatch):
    def find_matrices():
        return [
            find_confusion_matrix(constraints, np.array([[p, n], [p + 1, n - 1]], dtype=float))
            for p, n, constraints in generate_cases(150, 300)
        ]

    expected = find_matrices()
    monkeypatch.setattr(matrix_search, "_BATCH_SIZE", 16)
    assert find_matrices() == expected


def test_implied_sizes_agree_with_brute_force():
    constraints = parse_constraints({"sensitivity": "0.67", "ppv": "0.8", "accuracy": "0.75"})
    pairs = [(p, n) for p in range(1, 24) for n in range(1, 25 - p)]
    expected = {pair for pair in pairs if is_feasible_by_enumeration(constraints, *pair)}
    assert expected
    assert find_feasible_class_counts(constraints, 24) == expected


def test_feasibility_agrees_with_mlscorecheck():
    from mlscorecheck.check.binary import check_1_testset_no_kfold

    decisions = []
    for p, n, constraints in generate_cases(1000, 60):
        # mlscorecheck takes a closed range, so reduce the open upper end of each.
        ranges = {name: (r.low, r.high - Fraction(1, 10**8)) for name, r in constraints}
        scores = {MLSCORECHECK_NAMES[name]: float(sum(ends) / 2) for name, ends in ranges.items()}
        low, high = next(iter(ranges.values()))
        reference = check_1_testset_no_kfold(
            {"p": p, "n": n},
            scores,
            float(high - low) / 2,
            numerical_tolerance=1e-10,
            prefilter_by_pairs=False,
        )
        decisions.append((is_feasible(constraints, p, n), not reference["inconsistency"]))
    assert [i for i, (actual, expected) in enumerate(decisions) if actual != expected] == []
    assert 300 < sum(actual for actual, _ in decisions) < 700
