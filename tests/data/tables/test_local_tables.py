import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from restudy.data.cohorts.dataframes import build_cohort_from_frames
from restudy.data.download.file_locator import FileLocator
from restudy.data.inspection import inspect_source
from restudy.errors import DataError, MissingDataError, SpecError
from tests.data.small_series import load_test_cohort

FEATURES = [
    ["gene", "S-1", "S-2", "S-3", "S-4"],
    ["NA", 1.5, 2.25, -3.0, 4.125],
    ["Gène", 5.5, "", 7.5, 8.5],
    ["C", 9.0, 10.5, 1100.5, 0.00001],
]
SAMPLES = [
    ["sample", "response", "age", "site"],
    ["S-1", "RD", 40.5, "Zürich"],
    ["S-2", "pCR", 51.25, "Leeds, UK"],
    ["S-3", "RD", 62.5, "Zürich"],
    ["S-4", "pCR", 73.5, "Leeds, UK"],
]
EXPECTED = [[1.5, 5.5, 9], [2.25, np.nan, 10.5], [-3, 7.5, 1100.5], [4.125, 8.5, 0.00001]]
TABLE = {"features": "x", "samples": "s"}


def encode_csv(rows, delimiter=",", encoding="utf-8", **options):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, **options).writerows(rows)
    return output.getvalue().encode(encoding)


def encode_workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def use_decimal_commas(rows):
    return [[str(c).replace(".", ",") if isinstance(c, float) else c for c in row] for row in rows]


ENCODERS = {
    "plain": encode_csv,
    "tabs": lambda rows: encode_csv(rows, "\t"),
    "semicolons": lambda rows: encode_csv(rows, ";"),
    "decimal commas": lambda rows: encode_csv(use_decimal_commas(rows), ";"),
    "quoted decimal commas": lambda rows: encode_csv(use_decimal_commas(rows)),
    "gzip": lambda rows: gzip.compress(encode_csv(rows)),
    "byte order mark": lambda rows: encode_csv(rows, encoding="utf-8-sig"),
    "utf-16": lambda rows: encode_csv(rows, "\t", "utf-16"),
    "windows-1252": lambda rows: encode_csv(rows, encoding="cp1252"),
    "old mac": lambda rows: encode_csv(rows, lineterminator="\r"),
    "title": lambda rows: encode_csv([["Table S1"], [], *rows]),
    "padded title": lambda rows: encode_csv([["Table S1", "", "", ""], *rows]),
    "empty rows": lambda rows: encode_csv([rows[0], [], rows[1], [""] * 4, *rows[2:], []]),
    "spaces": lambda rows: encode_csv([[f" {cell} " for cell in row] for row in rows]),
    "trailing separator": lambda rows: encode_csv([[*row, ""] for row in rows]),
    "footnote": lambda rows: encode_csv([*rows, ["Source: the authors"]]),
    "R": lambda rows: encode_csv([rows[0][1:], *rows[1:]], "\t"),
    "R with spaces": lambda rows: encode_csv([rows[0][1:], *rows[1:]], " ", quoting=csv.QUOTE_ALL),
    "row numbers": lambda rows: encode_csv([[i or "", *row] for i, row in enumerate(rows)]),
    "xlsx": encode_workbook,
    "xlsx with title": lambda rows: encode_workbook(
        [["Table S1"], [], *[[None, *row] for row in rows]]
    ),
}


def load_table_cohort(
    directory, features=FEATURES, samples=SAMPLES, encode=encode_csv, table=TABLE, **settings
):
    for name, rows in (("x", features), ("s", samples)):
        (directory / name).write_bytes(rows if isinstance(rows, bytes) else encode(rows))
    return load_test_cohort(directory, table=table, **settings)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("file_format", ENCODERS)
def test_every_file_format_gives_the_same_cohort(tmp_path, file_format, is_transposed):
    features = [list(row) for row in zip(*FEATURES, strict=True)] if is_transposed else FEATURES
    cohort = load_table_cohort(tmp_path, features, encode=ENCODERS[file_format])
    np.testing.assert_array_equal(cohort.values, EXPECTED)
    assert list(cohort.features) == ["NA", "Gène", "C"]
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]
    assert list(cohort.metadata.columns["age"]) == ["40.5", "51.25", "62.5", "73.5"]
    assert list(cohort.metadata.columns["site"][:2]) == ["Zürich", "Leeds, UK"]
    assert not cohort.values.flags.writeable


def test_labels_and_ids_may_differ_in_case_and_as_r_rewrites_them(tmp_path):
    samples = [SAMPLES[0], ["S-1", " rd", 1, "a"], ["S-2", "PCR ", 1, "a"], *SAMPLES[3:]]
    cohort = load_table_cohort(
        tmp_path, [["gene", "s.1", "S.2", "S.3", "S.4"], *FEATURES[1:]], samples
    )
    np.testing.assert_array_equal(cohort.values, EXPECTED)
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]


def test_row_numbers_are_not_used_as_sample_ids(tmp_path):
    samples = b"id,response\n1,RD\n2,pCR\n3,RD\n"
    cohort = load_table_cohort(tmp_path, b",id,g\n1,3,30.5\n2,1,10.5\n3,2,20.5\n", samples)
    assert cohort.values.tolist() == [[10.5], [20.5], [30.5]]


def test_an_ambiguous_decimal_mark_must_be_declared(tmp_path):
    features = b"gene;S-1;S-2;S-3;S-4\nA;1,234;5;6;7\n"
    with pytest.raises(DataError, match=r"'1,234'.*decimal"):
        load_table_cohort(tmp_path, features)
    for mark, expected in ((",", 1.234), (".", 1234)):
        table = TABLE | {"features": {"file": "x", "decimal": mark}}
        assert load_table_cohort(tmp_path, features, table=table).values[0, 0] == expected


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (b"gene,S-1,S-2\nA,1,<0.1\n", "line 2, column 'S-2'.*'<0.1'"),
        (b"gene,S-1,S-2\nA,1,inf\n", "'A' is infinite for sample S-2"),
        (b"gene,S-1,S-2\nA,1,2\nB,1,2\nC,1\n", "line 4: expected 3 cells"),
        (b"gene,S-1,S-2\nA,1,2\nB,1,2,5\nC,1,2\n", "line 3: expected 3 cells"),
        (b'gene,S-1,S-2\n"A,1,2\nB,1,2\nC,1,2\n', "line 2: a quote"),
        (b"gene,S-1,S-1,S-2\nA,1,2,3\n", "twice for 'S-1'"),
        (b"gene,T1,T2\nA,1,2\n", "names none of the samples"),
        (b"id,S-1,S-2\nS-1,1,2\nS-2,3,4\n", "orientation is ambiguous"),
        (b"", "no such rows"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        (gzip.compress(encode_csv(FEATURES))[:-20], "truncated"),
        (bytes(range(256)), "x"),
    ],
)
def test_an_invalid_table_reports_the_cause(tmp_path, features, message):
    with pytest.raises(DataError, match=message):
        load_table_cohort(tmp_path, features)


@pytest.mark.parametrize("file_format", ["gzip", "xlsx"])
def test_the_limit_is_on_the_decompressed_size(tmp_path, monkeypatch, file_format):
    monkeypatch.setattr("restudy.data.file_content.MAX_BYTES", 50_000)
    features = ENCODERS[file_format](
        [FEATURES[0], *[["A" * 3000 + str(i), 1, 1, 1, 1] for i in range(30)]]
    )
    assert len(features) < 50_000
    with pytest.raises(DataError, match="exceeds the limit"):
        load_table_cohort(tmp_path, features)


def test_a_missing_table_shows_its_instructions(tmp_path):
    with pytest.raises(MissingDataError, match="Ask the archive"):
        load_test_cohort(tmp_path, table=TABLE | {"instructions": "Ask the archive."})


def test_the_outcome_is_never_a_feature(tmp_path):
    combined_table = b"id,pcr,g\na,0,1.5\nb,1,2.5\n"
    outcome = {"column": "y", "positive": "1"}
    cohort = load_table_cohort(
        tmp_path, combined_table, combined_table, rename={"pcr": "y"}, outcome=outcome
    )
    assert list(cohort.features) == ["g"]


def test_equal_ids_of_unrelated_files_are_different_patients(tmp_path):
    first = load_table_cohort(tmp_path)
    (tmp_path / "other").write_bytes(encode_csv(SAMPLES))
    second = load_test_cohort(tmp_path, table=TABLE | {"samples": "other"})
    assert not set(first.metadata.patients) & set(second.metadata.patients)


def test_groups_from_a_workbook_with_stacked_headers(tmp_path):
    header = [
        ["Patient", "Outcome", "MRI", None, "US", None],
        ["ID", "response", "Size", "Shape", "Size", None],
        [None, "{RD, pCR}", None, "{0=oval}", None, "Solid"],
    ]
    rows = [[f"S-{i + 1}", SAMPLES[i + 1][1], i, "abaN"[i], 9, 1] for i in range(4)]
    groups = {"mri": {"columns": "MRI / Size", "one_hot": "Shape"}, "genes": "x"}
    table = {"samples": {"file": "s", "header_rows": 3}, "groups": groups}
    cohort = load_table_cohort(
        tmp_path, FEATURES, encode_workbook(header + rows), table=table, missing="N"
    )
    assert list(cohort.features[:4]) == ["mri:MRI / Size", "mri:Shape=a", "mri:Shape=b", "genes:NA"]
    expected = [[0, 1, 0], [1, 0, 1], [2, 1, 0], [3, np.nan, np.nan]]
    np.testing.assert_array_equal(cohort.values, np.hstack([expected, EXPECTED]))
    assert "Solid" in cohort.metadata.columns


def test_the_first_row_of_a_multi_row_header_is_not_skipped(tmp_path):
    rows = [["Patient information"], SAMPLES[0], [None, "{RD, pCR}"], *SAMPLES[1:]]
    table = TABLE | {"samples": {"file": "s", "header_rows": 3}}
    cohort = load_table_cohort(tmp_path, FEATURES, encode_workbook(rows), table=table)
    assert len(cohort.metadata.ids) == 4


def test_inspect_distinguishes_sample_tables_from_feature_tables(tmp_path):
    load_table_cohort(
        tmp_path, [FEATURES[0], *[[f"g{i}", i, i + 0.5, i + 1, i + 2] for i in range(9)]]
    )
    samples, values = (
        inspect_source(name, FileLocator(spec_directory=tmp_path, offline=True)) for name in "sx"
    )
    assert (samples.samples, samples.characteristics["response"]) == (4, {"RD": 2, "pCR": 2})
    assert (values.samples, values.features) == (4, 9)


def test_frames_are_joined_by_index_in_either_orientation():
    features = pd.DataFrame({"a": [1.5, 2.5, 3.5, 4.5], "b": [5, 6, 7, 8]}, index=[10, 9, 8, 7])
    outcome = pd.Series([1, 0, np.nan, 0], index=[7, 10, 8, 9])
    samples = pd.DataFrame({"who": list("pqrp")}, index=[7, 8, 9, 10])
    cohort = build_cohort_from_frames(
        "mine", features, outcome, sample_table=samples, patient_column="who"
    )
    assert list(cohort.metadata.ids) == ["10", "7", "9"]
    assert cohort.values.tolist() == [[1.5, 5], [4.5, 8], [2.5, 6]]
    assert (list(cohort.metadata.target.values), list(cohort.metadata.patients)) == (
        [0, 1, 0],
        list("ppr"),
    )
    assert build_cohort_from_frames("mine", features.T, outcome).key == cohort.key
    assert build_cohort_from_frames("mine", features + 1, outcome).key != cohort.key
    with pytest.raises(DataError, match="encode or drop 'c'"):
        build_cohort_from_frames("mine", features.assign(c="x"), outcome)
    with pytest.raises(SpecError, match="positive"):
        build_cohort_from_frames("mine", features, outcome.map({0: "RD", 1: "pCR"}))


def test_totals_and_unassigned_reads_are_not_features(tmp_path):
    features = b"gene,S-1,S-2\nA,1,2\nB,3,4\n__no_feature,90,90\nTotal,4,6\n"
    assert list(load_table_cohort(tmp_path, features).features) == ["A", "B"]
    assert "Total" in load_table_cohort(tmp_path, features.replace(b"4,6", b"5,9")).features


def test_an_excessive_compression_ratio_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("restudy.data.file_content.RATIO_EXEMPT_BYTES", 2**20)
    with pytest.raises(DataError, match="200 times its compressed size"):
        load_table_cohort(tmp_path, gzip.compress(b"A,1,1\n" * 10**6))


def test_a_negative_class_that_is_a_missing_code_must_be_named(tmp_path):
    samples = [["id", "primary"], *([f"S-{n}", ["Known", "Unknown"][n % 2]] for n in range(1, 5))]
    outcome = {"column": "primary", "positive": "Known"}
    with pytest.raises(SpecError, match=r"only 'Unknown', which is read as missing.*`negative`"):
        load_table_cohort(tmp_path, samples=samples, outcome=outcome)
    cohort = load_table_cohort(tmp_path, samples=samples, outcome=outcome | {"negative": "Unknown"})
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]
