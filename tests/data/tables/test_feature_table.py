"""Detection of the sample ids, feature names and numbers in a table."""

import pytest

from restudy.errors import DataError
from tests.data.tables.test_local_tables import TABLE, load_table_cohort

FEATURES_BY_SAMPLE = b"id,g\n1,10.5\n2,20.5\n3,30.5\n4,40.5\n"
NUMBERED_SAMPLES = [["id", "response"], *([i, ["RD", "pCR"][i % 2]] for i in range(1, 11))]


def make_numbered_table(samples, features, is_transposed):
    rows = [["", *range(1, features + 1)]]
    rows += [[i, *(i + j / 1000 for j in range(1, features + 1))] for i in range(1, samples + 1)]
    return list(zip(*rows, strict=True)) if is_transposed else rows


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(("samples", "features"), [(10, 30), (10, 6), (8, 200)])
def test_numbered_samples_are_distinguished_from_numbered_features(
    tmp_path, samples, features, is_transposed
):
    cohort = load_table_cohort(
        tmp_path, make_numbered_table(samples, features, is_transposed), NUMBERED_SAMPLES
    )
    assert cohort.values.shape == (samples, features)
    assert cohort.values[list(cohort.metadata.ids).index("3"), 1] == 3.002


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(("samples", "features"), [(8, 30), (30, 8), (10, 10)])
def test_an_ambiguous_orientation_is_rejected(tmp_path, samples, features, is_transposed):
    with pytest.raises(DataError, match="orientation is ambiguous"):
        load_table_cohort(
            tmp_path, make_numbered_table(samples, features, is_transposed), NUMBERED_SAMPLES
        )


@pytest.mark.parametrize(
    "samples",
    [
        b",patient no,response\n0,1,RD\n1,2,pCR\n2,3,RD\n3,4,pCR\n",
        b",response,PatientID\n1,pCR,4\n2,RD,3\n3,pCR,2\n4,RD,1\n",
        b"response,age,array\nRD,51,1\npCR,52,2\nRD,53,3\npCR,54,4\n",
        b"id,response\n001,RD\n002,pCR\n003,RD\n004,pCR\n",
        b",age,response\n1,4,RD\n2,3,pCR\n3,2,RD\n4,1,pCR\n",
    ],
)
def test_each_sample_gets_its_own_values(tmp_path, samples):
    cohort = load_table_cohort(tmp_path, FEATURES_BY_SAMPLE, samples)
    assert cohort.values[:, 0].tolist() == [10.5, 20.5, 30.5, 40.5]
    assert list(cohort.metadata.target.values) == [0, 1, 0, 1]


def test_two_numberings_of_the_samples_need_id_column(tmp_path):
    samples = b",patient,response\n0,1,RD\n3,2,pCR\n4,3,RD\n7,4,pCR\n"
    with pytest.raises(DataError, match="id_column"):
        load_table_cohort(tmp_path, FEATURES_BY_SAMPLE, samples)
    table = TABLE | {"samples": {"file": "s", "id_column": "patient"}}
    assert (
        load_table_cohort(tmp_path, FEATURES_BY_SAMPLE, samples, table=table).values[3, 0] == 40.5
    )


@pytest.mark.parametrize(
    ("features", "names"),
    [
        (b",S-1,S-2,unlisted\n7,1,2,3\n20,4,5,6\n300,7,8,9\n", ["7", "20", "300"]),
        (b",chr,S-1,S-2\n7,chr1,1,2\n20,chr1,4,5\n300,chr1,7,8\n", ["7", "20", "300"]),
        (b"chr,symbol,S-1,S-2\nchr1,A,1,2\nchr1,B,4,5\nchr1,C,7,8\n", ["A", "B", "C"]),
        (b",GeneID,S-1,S-2\n1,7,1,2\n2,20,4,5\n3,300,7,8\n", ["7", "20", "300"]),
    ],
)
def test_the_feature_name_column_is_detected(tmp_path, features, names):
    cohort = load_table_cohort(tmp_path, features)
    assert list(cohort.features) == names
    assert cohort.values.tolist() == [[1, 4, 7], [2, 5, 8]]


@pytest.mark.parametrize("cell", ["(1.5)", "1.5-", "12%", "<5"])
def test_a_feature_in_another_notation_is_not_dropped_as_annotation(tmp_path, cell):
    with pytest.raises(DataError, match="column 'b': expected a number"):
        load_table_cohort(tmp_path, [["id", "a", "b"], ["S-1", 1, cell], ["S-2", 2, cell]])


def test_dates_and_words_are_annotation(tmp_path):
    features = b"id,a,day,site\nS-1,1,2020-01-02,L1\nS-2,2,03.04.2020,L2\n"
    assert list(load_table_cohort(tmp_path, features).features) == ["a"]


@pytest.mark.parametrize(
    ("samples", "days"),
    [
        ("id;response;size;days\nS-1;RD;1,5;900\nS-2;pCR;2,5;1.300\n", 1300),
        ('id,response,size,days\nS-1,RD,1.5,900\nS-2,pCR,2.5,"1,300"\n', 1300),
        ("id,response,days\nS-1,RD,900\nS-2,pCR,1\xa0300\n", 1300),
        ('id,response,sites,days\nS-1,RD,"1,2",900\nS-2,pCR,"2,3",1.300\n', 1.3),
        ("id;response;size;days\nS-1;RD;1.5;900\nS-2;pCR;2.5;1.300\n", 1.3),
    ],
)
def test_other_columns_resolve_an_ambiguous_decimal_mark(tmp_path, samples, days):
    columns = load_table_cohort(tmp_path, samples=samples.encode()).metadata.columns
    assert list(map(float, columns["days"])) == [900, days]


def test_an_ambiguous_point_is_rejected(tmp_path):
    with pytest.raises(DataError, match=r"'1.300'.*decimal"):
        load_table_cohort(tmp_path, samples=b"id;response;days\nS-1;RD;900\nS-2;pCR;1.300\n")


def test_invisible_characters_do_not_distinguish_patients(tmp_path):
    samples = "id,response,pt\nS-1,RD,P\0\nS-2,pCR,P\u200b\nS-3,RD,P\n".encode()
    assert set(load_table_cohort(tmp_path, samples=samples, patient="pt").metadata.patients) == {
        "p"
    }


def test_a_short_utf8_table_keeps_its_symbols(tmp_path):
    samples = "id,response,pt\nS-1,RD,P\nS-2,pCR,P≥50\n".encode()
    assert load_table_cohort(tmp_path, samples=samples).metadata.columns["pt"][1] == "P≥50"
