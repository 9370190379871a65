import numpy as np
import pytest

from tests.data.small_series import PROBES, SAMPLES, VALUES, load_test_cohort
from tests.helpers.geo_files import format_series_matrix

MATRIX_TEXT = format_series_matrix("GSE1", SAMPLES, PROBES, VALUES)


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_any_line_end_gives_the_same_cohort(geo, line_end):
    geo.write_matrix("GSE1", MATRIX_TEXT.replace("\n", line_end))
    cohort = load_test_cohort(geo.root, genes="probes")
    np.testing.assert_array_equal(cohort.values, VALUES.T)
    assert list(cohort.metadata.columns["er"]) == list("NNNNPP")


@pytest.mark.parametrize(("cell", "code"), [("-999.0", -999), ("9999", 9999), ("-Inf", "-Inf")])
def test_a_code_outside_the_range_of_values_is_missing(geo, cell, code):
    geo.write_matrix("GSE1", MATRIX_TEXT.replace("6.25", cell))
    cohort = load_test_cohort(geo.root, genes="probes", missing=[code, -9])
    np.testing.assert_array_equal(cohort.values, np.where(VALUES == 6.25, np.nan, VALUES).T)
    assert f"1 cell is read as missing: '{code}'" in " ".join(cohort.metadata.notes)


@pytest.mark.parametrize("code", [0, 9])
def test_a_plausible_measurement_that_equals_a_code_is_kept(geo, code):
    geo.write_matrix("GSE1", MATRIX_TEXT.replace("6.25", "0"))
    cohort = load_test_cohort(geo.root, genes="probes", missing=[code])
    np.testing.assert_array_equal(cohort.values, np.where(VALUES == 6.25, 0, VALUES).T)
    assert f"code '{code}' were kept" in " ".join(cohort.metadata.notes)
