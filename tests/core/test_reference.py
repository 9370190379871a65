"""`ResultReference`: its address and its lineage."""

import pytest

from restudy.core.reference import ResultReference
from restudy.errors import SpecError
from tests.helpers.protocol_generator import ProtocolCase

STEPS = [
    {"median_split": {"id": "for_model", "feature": "f0"}},
    {"median_split": {"id": "for_table", "feature": "f1"}},
    {"median_split": {"id": "unread", "feature": "f2"}},
    {"split": {"test": 0.3, "balance": ["batch"]}},
    {"tune": {"steps": [{"covariates": {"add": ["for_model"]}}, "knn"]}},
    {"crosstab": {"rows": "for_table", "columns": "outcome"}},
    "isotonic",
]


def get_lineage_ids(reference):
    nodes = ProtocolCase(STEPS).study.analyses["main"].steps
    return [node.id for node in reference.get_lineage(nodes)]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("test.auc", ResultReference("auc", "test")),
        ("test.auc.low", ResultReference("auc", "test", statistic="low")),
        ("test.low.auc", ResultReference("auc", "test", subgroup="low")),
        ("cv.older.ppv.sd", ResultReference("ppv", "cv", subgroup="older", statistic="sd")),
    ],
)
def test_a_scores_address_round_trips(address, expected):
    reference = ResultReference.parse_score(address)
    assert (reference, str(reference), reference.is_score) == (expected, address, True)
    assert reference.metric.name == expected.key


def test_a_steps_key_may_contain_dots():
    reference = ResultReference.parse_step_output("tune.knn.k")
    assert (reference.step_id, reference.key, reference.is_score) == ("tune", "knn.k", False)
    assert str(reference) == "tune.knn.k"


@pytest.mark.parametrize("address", ["test", "test.low", "test.acuracy", "test.auc.median"])
def test_an_address_without_a_known_metric_is_an_error(address):
    with pytest.raises(SpecError, match="unknown metric"):
        ResultReference.parse_score(address)


def test_a_score_depends_on_no_description_and_no_unread_annotator():
    reference = ResultReference.for_score("test", "auc")
    assert get_lineage_ids(reference) == ["for_model", "split", "tune", "isotonic"]


@pytest.mark.parametrize(
    ("address", "expected_ids"),
    [
        ("unread.median", ["unread"]),
        ("tune/knn.k", ["for_model", "split", "tune"]),
        ("crosstab.p", ["for_model", "for_table", "split", "tune", "crosstab"]),
    ],
)
def test_a_steps_output_depends_on_earlier_steps_and_the_columns_read(address, expected_ids):
    assert get_lineage_ids(ResultReference.parse_step_output(address)) == expected_ids


def test_the_lineage_of_an_unknown_step_is_an_error():
    with pytest.raises(SpecError, match="names the step 'absent'"):
        get_lineage_ids(ResultReference.parse_step_output("absent.count"))
