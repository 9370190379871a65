"""One table gives one cohort in every format, and other files are named for what they are."""

import gzip
import io
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from restudy.data.formats.table_reader import read_cell_grid
from restudy.errors import DataError, SpecError
from restudy.spec.schema.file_specs import TableLayout
from tests.data.tables.test_local_tables import TABLE, load_table_cohort
from tests.helpers import r_files
from tests.helpers.table_files import (
    FORMAT_ENCODERS,
    encode_gct,
    encode_h5ad,
    encode_text,
    encode_zip,
)

IDS = ["S-1", "S-2", "S-3", "S-4"]
FRAME = pd.DataFrame([[1.5, 2.25, -3, 4.5], [5.5, 6, 7.5, 8.5]], ["A", "Gène"], IDS)
SAMPLES = pd.DataFrame({"response": ["RD", "pCR"] * 2, "age": [40, 51, 62, 73]}, IDS)
FEATURE_NAMES = st.lists(
    st.from_regex(r"G[A-Z][A-Zé0-9,;\"'-]{0,4}[0-9]", fullmatch=True),
    min_size=3,
    max_size=3,
    unique=True,
)
# Spreadsheets keep 15 digits.
NUMBERS = st.floats(-1e9, 1e9, allow_subnormal=False).map(lambda number: float(f"{number:.12g}"))


def load_sheet(directory, content, sheet):
    return load_table_cohort(
        directory, content, table=TABLE | {"features": {"file": "x", "sheet": sheet}}
    )


def assert_has_frame(cohort, frame=FRAME):
    assert list(cohort.features) == list(frame.index)
    assert list(cohort.metadata.ids) == IDS
    np.testing.assert_array_equal(cohort.values, frame[IDS].to_numpy().T)


@pytest.mark.parametrize("file_format", FORMAT_ENCODERS)
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(
    values=arrays(float, (3, 4), elements=NUMBERS | st.just(np.nan)),
    names=FEATURE_NAMES,
    sample_order=st.permutations(IDS),
    is_transposed=st.booleans(),
)
def test_a_table_gives_one_cohort_in_every_format(
    file_format, values, names, sample_order, is_transposed
):
    values[0], values[:, 0] = 0.25, 0.5  # Every sample and feature has a value.
    frame = pd.DataFrame(values, names, sample_order)
    content = FORMAT_ENCODERS[file_format](frame.T if is_transposed else frame)
    with tempfile.TemporaryDirectory() as directory:
        assert_has_frame(load_table_cohort(Path(directory), content), frame)


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet", "feather", "rdata frame"])
def test_a_sample_table_is_read_in_every_format(tmp_path, file_format):
    content = FORMAT_ENCODERS[file_format](SAMPLES)
    metadata = load_table_cohort(tmp_path, samples=content).metadata
    assert list(metadata.target.values) == [0, 1, 0, 1]
    assert list(metadata.columns["age"]) == ["40", "51", "62", "73"]


@pytest.mark.parametrize(
    "encode",
    [
        lambda: encode_h5ad(FRAME.T, obs=SAMPLES),
        lambda: encode_h5ad(FRAME.T, obs=SAMPLES, X=sparse.csr_matrix(FRAME.T)),
        lambda: r_files.encode_rds(r_files.encode_expression_set(FRAME, SAMPLES)),
        lambda: encode_gct(FRAME, SAMPLES.T),
    ],
    ids=["h5ad", "sparse h5ad", "ExpressionSet", "GCT 1.3"],
)
def test_one_file_gives_both_the_samples_and_the_features(tmp_path, encode):
    cohort = load_table_cohort(tmp_path, encode(), encode())
    assert_has_frame(cohort)
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]
    assert list(cohort.metadata.columns["age"]) == ["40", "51", "62", "73"]


def test_sheet_selects_an_h5ad_layer(tmp_path):
    content = encode_h5ad(FRAME.T, layers={"doubled": FRAME.T.to_numpy() * 2})
    assert_has_frame(load_table_cohort(tmp_path, content))
    assert_has_frame(load_sheet(tmp_path, content, "doubled"), FRAME * 2)


def test_h5ad_without_anndata_names_the_python_version(tmp_path, monkeypatch):
    monkeypatch.setattr("restudy.data.formats.typed_tables.find_spec", lambda name: None)
    with pytest.raises(DataError, match=r"requires anndata.*Python 3\.14"):
        load_table_cohort(tmp_path, b"\x89HDF\r\n\x1a\n")


def test_an_h5ad_file_may_not_link_to_another_file(tmp_path):
    content = io.BytesIO(encode_h5ad(FRAME.T))
    h5py = pytest.importorskip("h5py")
    with h5py.File(content, "r+") as file:
        del file["X"]
        file["X"] = h5py.ExternalLink(tmp_path / "other.h5ad", "X")
    with pytest.raises(DataError, match="'X' refers to another file"):
        load_table_cohort(tmp_path, content.getvalue())


@pytest.mark.parametrize(
    ("content", "sheet"),
    [
        (
            encode_zip({"a.csv": encode_text(FRAME * 2), "b.parquet": FRAME.to_parquet()}),
            "b.parquet",
        ),
        (
            r_files.encode_rdata(
                a=r_files.encode_matrix(FRAME * 2),
                b=r_files.encode_list({"x": r_files.encode_matrix(FRAME)}),
            ),
            "b$x",
        ),
    ],
    ids=["zip", "RData"],
)
def test_one_of_several_tables_must_be_named(tmp_path, content, sheet):
    with pytest.raises(SpecError, match=r"2 tables: 'a.*Name one with `sheet`"):
        load_table_cohort(tmp_path, content)
    assert_has_frame(load_sheet(tmp_path, content, sheet))


def test_r_factors_dates_and_missing_integers_keep_their_meaning(tmp_path):
    encode_vector = r_files.encode_vector
    levels = {"levels": encode_vector(["pCR", "RD"]), "class": encode_vector(["factor"])}
    samples = r_files.encode_data_frame(
        pd.DataFrame({"age": [40, r_files.INTEGER_NA, 62, 73]}, IDS),
        response=encode_vector([2, 1, 2, 1], levels),
        day=encode_vector([365.0] * 4, {"class": encode_vector(["Date"])}),
    )
    counts = pd.DataFrame([[7, r_files.INTEGER_NA, 9, 3], [1, 2, 3, 4]], ["A", "B"], IDS)
    files = map(r_files.encode_rds, (r_files.encode_matrix(counts), samples))
    cohort = load_table_cohort(tmp_path, *files)
    np.testing.assert_array_equal(cohort.values[:, 0], [7, np.nan, 9, 3])
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]
    assert list(cohort.metadata.columns["age"]) == ["40", "", "62", "73"]
    assert cohort.metadata.columns["day"][0].startswith("1971-01-01")


def test_long_integer_ids_are_not_rounded(tmp_path):
    ids = [2**60 + index for index in range(4)]
    frames = (frame.set_axis(ids).reset_index(names="id") for frame in (FRAME.T, SAMPLES))
    cohort = load_table_cohort(tmp_path, *(frame.to_parquet() for frame in frames))
    assert list(cohort.metadata.ids) == list(map(str, ids))


@pytest.mark.parametrize("file_format", ["csv", "decimal commas", "parquet"])
def test_numeric_missing_codes_are_counted(tmp_path, file_format):
    content = FORMAT_ENCODERS[file_format](FRAME.replace(6, -999.0))
    cohort = load_table_cohort(tmp_path, content, missing=["-999"])
    assert_has_frame(cohort, FRAME.replace(6, np.nan))
    assert "In x, 1 cell is read as missing: '-999' (1)." in cohort.metadata.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n", "is a PDF document. Expected CSV"),
        (pickle.dumps([1]), "is a Python pickle"),
        (gzip.compress(b"%%MatrixMarket matrix\n"), "is a Matrix Market file"),
        (b'[{"gene": "A"}]', "is a JSON document"),
        (b"<!DOCTYPE html>", "is a web page"),
        (b"\x01\x02\x00\x00,\n" * 9, "unknown binary format, which starts with 01 02"),
        (encode_zip({"[Content_Types].xml": "", "word/document.xml": ""}), "office document"),
        (FRAME.to_parquet()[:-30], "not a readable parquet file"),
        (r_files.encode_rds(r_files.encode_matrix(FRAME))[:-30], "not a readable R file"),
        (r_files.encode_rds(r_files.encode_s4("Seurat")), "should contain a matrix.*'Seurat'"),
        (encode_gct(FRAME).rsplit(b"\n", 2)[0], "declares 2 rows and 4 samples.*has 1 and 4"),
        (b"#1.2\nName\tDescription\tS-1\n", "line 2: expected GCT's"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_or_a_damaged_format_is_named(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        load_table_cohort(tmp_path, content)


@pytest.mark.parametrize(
    "file_format",
    ["csv", "zip", "gct", "xlsx", "parquet", "feather", "h5ad", "rds matrix", "rdata frame"],
)
@pytest.mark.parametrize(("limit", "value"), [("MAX_TABLE_LENGTH", 3), ("MAX_TABLE_CELLS", 7)])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, file_format, limit, value):
    (tmp_path / "x").write_bytes(FORMAT_ENCODERS[file_format](FRAME))
    monkeypatch.setattr(f"restudy.limits.{limit}", value)
    with pytest.raises(DataError, match="exceeds the limit for one table"):
        read_cell_grid(tmp_path / "x", TableLayout())
