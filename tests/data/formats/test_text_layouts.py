"""Headers, comments, quotes, separators and sizes of delimited files and workbooks."""

import csv
import gzip
import io
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restudy.data.file_content import ByteSource
from restudy.data.formats.delimited import _split_lines
from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.tables.cell_grid import CELL_SEPARATOR
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout
from tests.data.tables.test_local_tables import (
    TABLE,
    encode_csv,
    encode_workbook,
    load_table_cohort,
)
from tests.helpers.table_files import encode_zip


def read_grid(content, **layout):
    return read_cell_grid(ByteSource.from_bytes("x", content), TableLayout(**layout))


def save_workbook(cells):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for address, value in cells.items():
        book.active[address] = value
        book.active[address].font = openpyxl.styles.Font(bold=True)
    book.save(content)
    return content.getvalue()


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('a1,"', max_size=5), min_size=1, max_size=4), st.booleans())
def test_a_line_is_split_as_the_csv_module_wrote_it(cells, quotes_all):
    content = encode_csv([cells], quoting=int(quotes_all) * csv.QUOTE_ALL, lineterminator="\n")
    [(_, row)] = _split_lines("x", iter([content.decode()]), ",")
    assert row.split(CELL_SEPARATOR) == cells


def test_a_quoted_cell_may_span_lines():
    grid = read_grid(b'id,note,age\na,"one\ntwo, three",40\nb,x,50\n')
    assert (grid.get_column(1), grid.line_numbers) == (["one two, three", "x"], [3, 4])


@pytest.mark.parametrize("encode", [encode_csv, encode_workbook])
@pytest.mark.parametrize(
    "rows",
    [
        [["S-1", "S-2", ""], [701, 1.5, 2.5], [702, 3.5, 4.5]],
        [[701, 702, ""], ["S-1", 1.5, 3.5], ["S-2", 2.5, 4.5]],
    ],
)
def test_a_padded_short_header_is_realigned(tmp_path, rows, encode):
    cohort = load_table_cohort(tmp_path, encode(rows))
    assert list(cohort.features) == ["701", "702"]
    assert cohort.values.tolist() == [[1.5, 3.5], [2.5, 4.5]]


@pytest.mark.parametrize(
    "content", [b"ESR1,ERBB2,\nS-1,1,2\nS-2,3,4\n", b"id,age,\n1,S-1,4\n2,S-2,5\n"]
)
def test_a_header_that_may_be_shifted_is_refused(content):
    with pytest.raises(DataError, match=r"x: the last column has values and no name.*`id_column"):
        read_grid(content)
    header = content.decode().split("\n")[0].split(",")
    assert read_grid(content, id_column=header[0]).header == header


@pytest.mark.parametrize(
    "content", [b"sample,age,\nS-1,1,x\nS-2,3,y\n", b"who,age,\nS-1,1,x\nS-2,3,\n"]
)
def test_an_unnamed_column_of_remarks_shifts_nothing(content):
    assert read_grid(content).header[1:] == ["age", ""]


@pytest.mark.parametrize(
    ("content", "header"),
    [
        (b"#Patient\tAge\n#STRING\tNUMBER\n#1\t1\nID\tAGE\na\t40\nb\t50\n", ["ID", "AGE"]),
        (b"#Patient\tSex\n#STRING\tSTRING\nID\tSEX\na\tF\nb\tM\n", ["ID", "SEX"]),
        (b"# made by x, y\nid,age\na,40\nb,50\n", ["id", "age"]),
        (b"# made by x\n#id,age\na,40\nb,50\n", ["#id", "age"]),
        (b"#id,sex\na,F\nb,M\n", ["#id", "sex"]),
        (b"#id,age\na,NA\nb,50\n", ["#id", "age"]),
    ],
)
def test_comments_are_distinguished_from_the_header(content, header):
    grid = read_grid(content)
    assert (grid.header, grid.get_column(0)) == (header, ["a", "b"])


@pytest.mark.parametrize("delimiter", "\t,;")
def test_points_among_integers_may_separate_thousands(tmp_path, delimiter):
    content = encode_csv(
        [["gene", "S-1", "S-2"], ["A", "1.563", 987], ["B", 12, "2.010"]], delimiter
    )
    with pytest.raises(DataError, match=r"x: the mark in '1.563'.*`decimal"):
        load_table_cohort(tmp_path, content)
    table = TABLE | {"features": {"file": "x", "decimal": ","}}
    assert load_table_cohort(tmp_path, content, table=table).values.tolist() == [
        [1563, 12],
        [987, 2010],
    ]


@pytest.mark.parametrize("last_row", [["2.010", "3.500"], [41, 57], [0, "3.500"]])
def test_values_with_three_decimals_are_read(tmp_path, last_row):
    cohort = load_table_cohort(
        tmp_path, [["gene", "S-1", "S-2"], ["A", "1.563", "9.870"], ["B", *last_row]]
    )
    assert cohort.values.T.tolist() == [[1.563, 9.87], list(map(float, last_row))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1.563", "NA", "2,5"], [1563, np.nan, 2.5]), (["1,563", "x", "2.5"], [1563, np.nan, 2.5])],
)
def test_a_later_batch_decides_the_decimal_mark(monkeypatch, cells, expected):
    monkeypatch.setattr("restudy.data.tables.cell_grid.CELLS_PER_BATCH", 1)
    grid = read_grid(encode_csv([["id", "a", "b"], *(["g", cell, 7] for cell in cells)], "\t"))
    values, is_invalid = grid.parse_cells(range(3), [1, 2])
    np.testing.assert_array_equal(values.T, [expected, [7, 7, 7]])
    assert is_invalid.sum() == cells.count("x")


def test_a_complex_number_is_read_only_if_it_is_real(tmp_path):
    content = b"id,a,b\nS-1,(8.1+0j),1.5\nS-2,(-2e-3-1.2e-17j),2.5\n"
    assert load_table_cohort(tmp_path, content).values[:, 0].tolist() == [8.1, -0.002]
    with pytest.raises(DataError, match="column 'a': expected a number"):
        load_table_cohort(tmp_path, b"id,a,b\nS-1,(8.1+2j),1.5\nS-2,(3+1j),2.5\n")


def test_the_rows_of_one_sample_are_merged(tmp_path):
    samples = b"case_id,response,drug\nS-1,RD,a\nS-1,RD,b\nS-2,pCR,a\nS-2,pCR,\n"
    metadata = load_table_cohort(tmp_path, samples=samples).metadata
    assert (list(metadata.ids), list(metadata.target.values)) == (["S-1", "S-2"], [0, 1])
    with pytest.raises(DataError, match="S-1 gives 'response' more than once"):
        load_table_cohort(tmp_path, samples=samples.replace(b"RD,b", b"pCR,b"))
    with pytest.raises(DataError, match="should list each sample once"):
        load_table_cohort(tmp_path, samples=samples.replace(b"case_id", b"site"))


def test_workbook_cells_keep_their_position_and_text():
    cells = {"B3": "id", "C3": "a", "B4": 7, "C4": date(2020, 1, 2), "B5": 0.5, "C5": "#REF!"}
    grid = read_grid(save_workbook(cells | {"XFD4": None, "B1048576": None}))
    assert (grid.header, grid.line_numbers) == (["", "id", "a"], [4, 5])
    assert grid.take_cells([0, 1], [1, 2]).to_pylist() == [
        "7",
        "2020-01-02 00:00:00",
        "0.5",
        "#REF!",
    ]


def test_a_workbook_needs_no_package_relationships():
    with zipfile.ZipFile(io.BytesIO(encode_workbook([["id", "a"], ["S-1", 2]]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    del members["_rels/.rels"]
    assert read_grid(encode_zip(members)).get_column(1) == ["2"]


def test_a_stray_value_far_from_the_table_is_refused():
    with pytest.raises(DataError, match=r"limit for one sheet.*1,048,576 rows.*16,384 columns"):
        read_grid(save_workbook({"A1": "id", "B1": "a", "A2": 1, "XFD1048576": 1}))


def test_too_many_rows_are_refused_before_any_is_split(monkeypatch):
    monkeypatch.setattr("restudy.data.formats.delimited._detect_delimiter", None)
    with pytest.raises(DataError, match="2,000,000 rows or columns"):
        read_grid(gzip.compress(b"id,a\n" + b"1,1\n" * 3_000_000, 1))


def test_padding_counts_towards_the_limit_on_cells():
    with pytest.raises(DataError, match="500,000,000 cells"):
        read_grid(b"id," * 30_000 + b"a\n" + b"x\n" * 30_000, skip_rows=0)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_points_are_ambiguous_if_no_feature_spans_a_thousand(tmp_path, is_transposed):
    rows = [["gene", "S-1", "S-2"], ["A", "1.410", "2.300"], ["B", 410, 987], ["C", 12, 5]]
    with pytest.raises(DataError, match=r"the mark in '1.410'.*`decimal"):
        load_table_cohort(tmp_path, list(zip(*rows, strict=True)) if is_transposed else rows)


@pytest.mark.parametrize("template", ["np.float64({})", "array({})", "tensor([{}])", "[{}]"])
def test_a_number_printed_as_an_array_is_a_feature(tmp_path, template):
    rows = [["id", "a", "b"], ["S-1", template.format(8.1), 1.5], ["S-2", template.format(-0.2), 2]]
    assert load_table_cohort(tmp_path, rows).values.tolist() == [[8.1, 1.5], [-0.2, 2]]
