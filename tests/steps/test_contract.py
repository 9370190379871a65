"""Every registered step satisfies `check_step`."""

from dataclasses import replace

import pytest

from restudy import check_step
from restudy.core.target import BINARY_TARGETS, CLASS_TARGETS
from restudy.steps.contract import StepContractError
from restudy.steps.registry import get_step_types
from tests.helpers.required_packages import skip_without_packages

GENES = [f"G{index}" for index in range(40)]
REFERENCES = {
    "sets": {"first": GENES[:15], "second": GENES[10:30]},
    "network": [(GENES[a], GENES[b]) for a in range(5) for b in range(a + 1, 12, 2)],
}
SETTINGS_BY_STEP = {
    "backward_elimination": [{"k": 30, "rounds": 3}],
    "combat": [{}, {"unseen": "estimate"}, {"covariates": ["age"]}],
    "combat_seq": [{}, {"unseen": "estimate"}],
    "compare_groups": [{"feature": "G0"}],
    "consensus_clusters": [{"resamples": 10, "max_k": 3}],
    "covariates": [{"add": ["age", "batch"]}, {"ordinal": {"batch": ["b", "a"]}}],
    "crosstab": [{"rows": "batch"}],
    "drop_features": [{"names": ["G1"]}],
    "enrichment": [
        {"gene_sets": ["sets"], "genes": GENES[:8]},
        {"gene_sets": ["sets"], "direction": "up"},
        {"gene_sets": ["sets"], "direction": "up", "by": "age", "at_median": True},
    ],
    "genes": [{"symbols": ["G3", "G1"]}],
    "gsea": [
        {"gene_sets": ["sets"], "permutations": 20},
        {"gene_sets": ["sets"], "permutations": 20, "level": "yes"},
    ],
    "hubs": [{"network": "network"}],
    "keep_features": [{"names": ["G1"]}],
    "logistic": [{}, {"solver": "liblinear"}, {"penalty": "none"}],
    "match": [{"column": "batch"}],
    "mlp": [{"layers": [4], "max_iterations": 20}],
    "most_variable": [{"k": 5}],
    "pca": [{"components": 3}],
    "random_features": [{"k": 5}],
    "random_forest": [{"trees": 10}],
    "recorded_prediction": [{"column": "predicted"}],
    "remove_batch": [{}, {"unseen": "estimate"}],
    "shap": [{"background": 5, "max_samples": 5}],
    "split": [{"test": 0.3}],
    "survival": [{"time": "age", "event": "event"}],
    "threshold": [{}, {"cut": 0.3}],
    "top_features": [
        {"by": by}
        for by in (
            "anova",
            "correlation",
            "absolute_correlation",
            "t_score",
            "fisher",
            "mrmr",
            "relieff",
        )
    ],
    "top_important": [{"k": 3}],
}
"""A step without an entry is checked with its defaults."""
STEPS_THAT_READ_SCORES = {"average"}

STEP_TYPES = get_step_types()
CASES = {
    f"{name}-{index}": (step_type, settings)
    for name, step_type in STEP_TYPES.items()
    for index, settings in enumerate(SETTINGS_BY_STEP.get(name, [{}]))
}
CASES_THAT_REJECT_THREE_CLASSES = [
    "backward_elimination-0", "delong-0", "deseq2-0", "edger-0", "enrichment-1", "gsea-0",
    "per_feature_logistic-0", "response_score-0", "threshold-0", "threshold-1", "top_features-1",
    "top_features-2", "top_features-3",
]  # fmt: skip
"""These also raise an error when called directly. For any other step, the tag is sufficient."""


def run_check(step, seed=0):
    skip_without_packages(step)
    reads_scores = step.name in STEPS_THAT_READ_SCORES
    check_step(step, references=REFERENCES, reads_scores=reads_scores, seed=seed)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("step_type", "settings"), CASES.values(), ids=CASES)
def test_step_satisfies_the_contract(step_type, settings, seed):
    run_check(step_type(**settings) if settings else step_type, seed)


@pytest.mark.parametrize("case", CASES_THAT_REJECT_THREE_CLASSES)
def test_step_that_declares_two_classes_fails_on_three(case, monkeypatch):
    step_type, settings = CASES[case]
    step = step_type(**settings)
    assert step.get_tags().targets == BINARY_TARGETS
    tags = replace(step.get_tags(), targets=CLASS_TARGETS)
    monkeypatch.setattr(type(step), "get_tags", lambda self: tags)
    with pytest.raises(StepContractError, match=r"'targets'.*(two classes|Set `level`)"):
        run_check(step)


def test_every_settings_entry_names_a_step():
    assert SETTINGS_BY_STEP.keys() | STEPS_THAT_READ_SCORES <= STEP_TYPES.keys()
