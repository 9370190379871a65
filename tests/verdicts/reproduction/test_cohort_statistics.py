import numpy as np
import pytest

from restudy.core.target import ClassTarget
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.errors import SpecError
from restudy.spec.addresses import CohortFact
from restudy.verdicts.reproduction.cohort_statistics import compute_cohort_statistic


def compute_fact(fact, detail="", subgroup="", classes=("RD", "pCR")):
    def build_texts(*texts):
        return np.array(texts, dtype=object)

    metadata = SampleMetadata(
        name="main",
        ids=build_texts("s1", "s2", "s3", "s4"),
        patients=build_texts("p1", "p1", "p2", "p3"),
        target=ClassTarget(np.array([1, 0, 0, 0]), classes),
        columns={
            "age": build_texts("40", "50", "", "90"),
            "age.group": build_texts("young", "young", "", "old"),
        },
        subgroups={"young": np.array([True, True, False, False]), "empty": np.zeros(4, bool)},
    )
    return compute_cohort_statistic(CohortFact("main", subgroup, fact, detail), metadata)


@pytest.mark.parametrize(
    ("fact", "detail", "expected"),
    [
        ("samples", "", [4, 2, 0]),
        ("patients", "", [3, 1, 0]),
        ("prevalence", "", [0.25, 0.5, None]),
        ("outcome", "rd", [3, 1, 0]),
        ("count", "age.group.old", [1, 0, 0]),
        ("share", "age.group.young", [0.5, 1.0, None]),
        ("median", "age", [50, 45, None]),
        ("mean", "age", [60, 45, None]),
        ("sd", "age", [700**0.5, 50**0.5, None]),
    ],
)
def test_fact_of_the_cohort_a_subgroup_and_an_empty_subgroup(fact, detail, expected):
    values = [compute_fact(fact, detail, subgroup) for subgroup in ("", "young", "empty")]
    assert values == pytest.approx(expected)


def test_prevalence_is_undefined_for_three_classes():
    assert compute_fact("prevalence", classes=("a", "b", "c")) is None


@pytest.mark.parametrize(
    ("fact", "detail", "message"),
    [
        ("outcome", "pRC", "no sample has the value 'pRC'"),
        ("mean", "aeg", "no column 'aeg'. Did you mean 'age'"),
        ("mean", "age.group", "'age.group' is not numeric"),
    ],
)
def test_unknown_or_unsuitable_detail_raises(fact, detail, message):
    with pytest.raises(SpecError, match=message):
        compute_fact(fact, detail)
