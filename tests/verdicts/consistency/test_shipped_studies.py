"""The contradictions in the shipped studies, identified by their published values."""

from dataclasses import replace
from functools import cache

from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study
from restudy.verdicts.consistency.checks import check_published_values


@cache
def find_study_contradictions(study_id):
    return check_published_values(load_study(find_study(study_id))).contradictions


def get_conflict(study_id, check, *published):
    (conflict,) = (
        item
        for item in find_study_contradictions(study_id)
        if item.check == check and set(published) <= set(item.published)
    )
    assert conflict.severity == "conflict"
    return conflict


def test_valentin2025_has_an_accuracy_that_no_count_gives():
    assert "71/102 = 0.6961" in get_conflict("valentin2025", "feasibility", "0.7005").message
    get_conflict("valentin2025", "printed_twice", "23", "43")
    assert not any("0.6961" in item.published for item in find_study_contradictions("valentin2025"))


def test_han2021_has_differential_genes_that_do_not_sum():
    assert "707" in get_conflict("han2021", "sum", "326", "381", "1487").message


def test_lamprou2026_has_metrics_that_its_matrix_does_not_give():
    conflict = get_conflict("lamprou2026", "confusion_matrix", "0.90", "0.80", "0.95")
    assert "0.81" not in conflict.published
    assert "bootstrap" in conflict.innocent_reading
    assert "276" in get_conflict("lamprou2026", "split", "54").innocent_reading


def test_lamprou2026_table_1_implies_other_test_sets():
    for accuracy, size in {"0.815": 54, "0.805": 87, "0.692": 107, "0.824": 34}.items():
        conflict = get_conflict("lamprou2026", "feasibility", accuracy)
        assert f"set of {size} patients" in conflict.message
        assert "up-sampling" in conflict.innocent_reading
        assert ("swapped" in conflict.innocent_reading) == (size in (54, 107))


def test_hajri2025_has_histology_counts_that_do_not_sum():
    assert "233" in get_conflict("hajri2025", "sum", "208", "235").message
    assert {
        item.severity
        for item in find_study_contradictions("hajri2025")
        if "38.8%" in item.published
    } == {"slip"}


def test_fournier2019_is_consistent_once_its_padding_is_declared():
    assert {item.severity for item in find_study_contradictions("fournier2019")} == {"note"}
    study = load_study(find_study("fournier2019"))
    unpadded = [claim.model_copy(update={"padding": 0}) for claim in study.claims]
    result = check_published_values(replace(study, claims=tuple(unpadded)))
    assert any(item.check == "confusion_matrix" for item in result.contradictions)
