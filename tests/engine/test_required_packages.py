"""A study with a step whose package is not installed."""

import sys

import pytest

from restudy.errors import RestudyError
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

PLAIN_ANALYSIS = """  plain:
    cohort: main
    steps: [{split: {test: 0.3}}, knn]
claims:
  - {id: with-deseq2, of: a.test.auc, published: 0.8, source: Table 1}
  - {id: without, of: plain.test.auc, published: 0.8, source: Table 1}
"""
DIRECT = "[{split: {test: 0.3}}, deseq2, knn]"
AS_OPTION = "[{split: {test: 0.3}}, {best_of: {options: {one: [deseq2, knn], two: [knn]}}}]"
AS_ALTERNATIVE = """[{split: {test: 0.3}},
    {top_features: {k: 3, basis: assumed, why: Not stated., alternatives: [deseq2]}}, knn]"""


@pytest.fixture(autouse=True)
def without_pydeseq2(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydeseq2", None)


@pytest.mark.parametrize("steps", [DIRECT, AS_OPTION, AS_ALTERNATIVE])
def test_the_run_stops_before_it_reads_data(steps, tmp_path):
    with pytest.raises(RestudyError, match=r"'a'.*pydeseq2.*Python 3\.14.*--allow-missing"):
        run_spec_text(build_spec_text(steps, TABLE_COHORT, extra_yaml=PLAIN_ANALYSIS), tmp_path)


@pytest.mark.parametrize("steps", [DIRECT, AS_OPTION])
def test_allow_missing_runs_the_other_analyses(steps, tmp_path):
    write_tables(tmp_path)
    text = build_spec_text(steps, TABLE_COHORT, extra_yaml=PLAIN_ANALYSIS)
    results = run_spec_text(text, tmp_path, allow_missing=True, audit=True)
    assert "pydeseq2" in results.analyses["a"].not_run
    assert not results.analyses["plain"].not_run
    assert [claim.obtained is None for claim in results.claims] == [True, False]
