import numpy as np
import pytest

from restudy.data.geo.characteristics import build_characteristic_columns
from restudy.errors import DataError
from tests.data.small_series import PROBES, SAMPLES, VALUES, load_test_cohort
from tests.helpers.geo_files import format_family_soft, format_series_matrix


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("arm: B; age: 61; time: 10:30;", {"arm": "B", "age": "61", "time": "10:30"}),
        ("arm: B, age: 61", {"arm": "B", "age": "61"}),
        ("Line = a (from: b; by: c); Sex = F", {"Line": "a (from: b; by: c)", "Sex": "F"}),
        ("drugs: a; b; dose: 5", {"drugs": "a; b", "dose": "5"}),
        ("drugs: a; b", {"drugs": "a; b"}),
        ("pool: liver, n=3", {"pool": "liver, n=3"}),
        ("ratio: 1:2, 1:3", {"ratio": "1:2, 1:3"}),
        ("link: a, https://example.org", {"link": "a, https://example.org"}),
    ],
)
def test_a_cell_is_split_only_if_it_packs_several_keys(cell, expected):
    columns = build_characteristic_columns([{"characteristics_ch1": [cell]}])
    assert {name: cells[0] for name, cells in columns.items()} == expected


def test_description_lines_and_the_second_source_name_are_columns():
    columns = build_characteristic_columns(
        [
            {"description": ["rejection", "second visit"], "source_name_ch2": ["graft"]},
            {"description": ["stable", ""], "source_name_ch2": ["blood"]},
        ]
    )
    assert columns["description 1"] == ["rejection", "stable"]
    assert columns["description 2"] == ["second visit", ""]
    assert columns["source_name (ch2)"] == ["graft", "blood"]


@pytest.mark.parametrize("is_soft", [False, True])
@pytest.mark.parametrize("code", ["-Inf", "#NUM!"])
def test_missing_codes_apply_to_the_table_of_a_series(geo, is_soft, code):
    values = VALUES.copy()
    values[2, 1] = np.nan
    format_series = format_family_soft if is_soft else format_series_matrix
    write_series = geo.write_soft if is_soft else geo.write_matrix
    write_series("GSE2", format_series("GSE2", SAMPLES, PROBES, values).replace("null", code))
    with pytest.raises(DataError):
        load_test_cohort(geo.root, geo="GSE2", genes="probes")
    cohort = load_test_cohort(geo.root, geo="GSE2", genes="probes", missing=[code])
    np.testing.assert_array_equal(cohort.values, values.T)


def test_spaces_at_the_end_of_metadata_lines_are_ignored(geo):
    text = format_series_matrix("GSE1", SAMPLES, PROBES, VALUES)
    geo.write_matrix("GSE1", text.replace('"\n!S', '" \n!S'))
    assert list(load_test_cohort(geo.root).metadata.ids) == list(SAMPLES)
