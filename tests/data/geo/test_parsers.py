import json
import pickle

import numpy as np
import pytest

from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.inspection import inspect_source
from restudy.errors import DataError, MissingDataError, SpecError
from tests.data.small_series import (
    IDS,
    PROBES,
    SAMPLES,
    VALUES,
    load_test_cohort,
    load_test_metadata,
    make_cohort_specs,
    make_samples_with_columns,
)
from tests.helpers.geo_files import (
    CAPTCHA,
    format_family_soft,
    format_series_matrix,
    format_value_table,
    serve_geo_directory,
)


@pytest.fixture(params=["directory", "server"])
def load_geo_cohort(request, geo):
    """Return a function that loads the files of `geo` from disk, or as downloads."""
    if request.param == "directory":
        yield lambda **settings: load_test_cohort(geo.root, **settings)
        return
    with serve_geo_directory(geo.root):
        yield lambda **settings: load_cohort("study", make_cohort_specs(**settings), FileLocator())


def test_cells_are_read_by_key_when_they_move_up_a_row(geo, load_geo_cohort):
    samples = make_samples_with_columns(er=[None, *"NNNPP"], time=["10:30: late"] * 6)
    geo.write_series("GSE1", samples, PROBES, VALUES)
    columns = load_geo_cohort().metadata.columns
    assert (columns["er"][0], columns["age"][0], columns["time"][0]) == ("", "40", "10:30: late")
    assert {"series", "platform", "title", "cohort"} <= set(columns)


def test_a_repeated_key_fails_only_where_it_is_read_and_disagrees(geo, load_geo_cohort):
    samples = {
        sample: [
            f"response: {characteristics['response']}",
            "site: a",
            f"site: {'ab'[i == 5]}",
            "frozen",
        ]
        for i, (sample, characteristics) in enumerate(SAMPLES.items())
    }
    geo.write_series("GSE1", samples, PROBES, VALUES)
    columns = pickle.loads(pickle.dumps(load_geo_cohort().metadata.columns))
    assert "site" in columns
    assert set(columns["characteristic 1"]) == {"frozen"}
    with pytest.raises(DataError, match=r"GSM1006.*'a' and 'b'"):
        columns["site"]
    with pytest.raises(DataError, match="GSM1006"):
        load_geo_cohort(keep={"site": "a"})
    assert set(load_geo_cohort(drop={"geo_accession": IDS[5]}).metadata.columns["site"]) == {"a"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_non_ascii_and_control_characters_in_metadata_are_preserved(
    geo, load_geo_cohort, encoding, newline
):
    notes = ["5 µg", "Zürich", "a\rb", 'a 5" core', "c\nd", "37°C"]
    text = format_series_matrix("GSE1", make_samples_with_columns(note=notes), PROBES, VALUES)
    geo.write_matrix("GSE1", text.replace("\n", newline).encode(encoding))
    cohort = load_geo_cohort(genes="probes")
    assert list(cohort.metadata.columns["note"]) == [" ".join(note.split()) for note in notes]
    np.testing.assert_array_equal(cohort.values, VALUES.T)


def test_ids_are_text_and_values_floats_however_the_table_starts(geo, load_geo_cohort):
    values = np.full((1500, 6), 9.5)
    values[:1200, 0] = np.nan
    probes = ["NA", "007", "1e5", *map(str, range(10, 1507))]
    text = format_series_matrix("GSE1", SAMPLES, probes, values)
    geo.write_matrix("GSE1", text.replace("null", "", 1100))
    cohort = load_geo_cohort(genes="probes")
    assert list(cohort.features) == probes
    np.testing.assert_array_equal(cohort.values, values.T)


def test_an_empty_table_gives_characteristics_and_names_the_supplements(geo, load_geo_cohort):
    geo.write_series("GSE1", SAMPLES, supplements=["GSE1_counts.csv.gz"])
    assert load_geo_cohort(values=False).values.shape == (6, 0)
    with pytest.raises(MissingDataError, match=r"GSE1_counts\.csv\.gz"):
        load_geo_cohort()
    with pytest.raises(SpecError, match=r"Did you mean 'GSE1_counts\.csv\.gz'"):
        load_geo_cohort(geo={"series": "GSE1", "supplement": "GSE1_count.csv.gz"})


def test_samples_of_a_partial_copy_without_values_are_removed_in_the_flow(geo):
    path = geo.write_series("GSE2", {"GSM7": SAMPLES[IDS[0]], "GSM8": SAMPLES[IDS[1]]})
    name = path.relative_to(geo.root).as_posix()
    geo.write_file("provenance.json", json.dumps({name: {"fidelity": "partial", "note": "Bare."}}))
    cohort = load_test_cohort(geo.root, geo=["GSE1", "GSE2"])
    assert (cohort.metadata.flow[-1].removed, len(cohort.values)) == (2, 6)
    assert len(load_test_metadata(geo.root, geo=["GSE1", "GSE2"]).ids) == 8
    with pytest.raises(MissingDataError, match="Bare"):
        load_test_cohort(geo.root, geo="GSE2")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, {"A": 9, "A /// B": 13, "B": 7, "B|9": 6}),
        ({"shared": "drop", "combine": "max"}, {"A": 10, "B": 7, "B|9": 6}),
        ({"shared": "split", "combine": "max"}, {"A": 13, "B": 13, "B|9": 6}),
        ({"shared": "first"}, {"A": 31 / 3, "B": 7, "B|9": 6}),
    ],
)
def test_probes_become_genes_by_the_stated_rule(geo, load_geo_cohort, rule, expected):
    genes = [("A", "1")] * 3 + [("A /// B", "2 /// 1"), ("B", "2"), ("B", "9"), ("", "")]
    probes = {f"{i}_at": gene for i, gene in enumerate(genes)}
    geo.write_platform("GPL96", probes)
    geo.write_series("GSE1", SAMPLES, probes, np.tile([[8, 10, np.nan, 13, 7, 6, 5]], (6, 1)).T)
    cohort = load_geo_cohort(genes=rule)
    assert dict(zip(cohort.features, cohort.values[0], strict=True)) == pytest.approx(expected)
    assert f"7 probes became {len(expected)} genes" in cohort.metadata.notes[0]


def test_a_platform_record_is_required_unless_probes_are_requested(geo, load_geo_cohort):
    geo.write_series("GSE1", SAMPLES, PROBES, VALUES, platform="GPL570")
    assert list(load_geo_cohort(genes="probes").features) == list(PROBES)
    with pytest.raises(MissingDataError, match="GPL570"):
        load_geo_cohort()


def test_platforms_pool_by_entrez_id_and_scales_must_agree(geo, load_geo_cohort):
    newer_probes = {"x": ("B_RENAMED", "2"), "y": ("A", "1"), "z": ("C", "7")}
    geo.write_platform("GPL570", newer_probes)
    samples = {"GSM1": SAMPLES[IDS[0]], "GSM2": SAMPLES[IDS[1]]}
    geo.write_series("GSE2", samples, newer_probes, [[2, 2.5], [3, 3.5], [1, 1]], platform="GPL570")
    with pytest.raises(DataError, match="GSE1 is log2, GSE2 is log10"):
        load_geo_cohort(geo=["GSE1", "GSE2"])
    cohort = load_geo_cohort(geo=["GSE1", {"series": "GSE2", "scale": "log10"}], convert_to="log2")
    assert (list(cohort.features), cohort.scale) == (["A", "B"], "log2")
    np.testing.assert_allclose(2 ** cohort.values[0], [1000, 100])
    np.testing.assert_allclose(cohort.values[1], [VALUES[:2, 0].mean(), VALUES[2, 0]])


@pytest.mark.parametrize(("scale", "factor"), [("counts", 1), ("log10", 1), ("log2", 100)])
def test_a_declared_scale_that_the_values_contradict_is_an_error(
    geo, load_geo_cohort, scale, factor
):
    geo.write_series("GSE1", SAMPLES, PROBES, VALUES * factor)
    with pytest.raises(DataError, match="is declared"):
        load_geo_cohort(scale=scale)


def test_dates_on_a_platform_are_repaired_by_entrez_id(geo, load_geo_cohort):
    geo.write_platform("GPL96", {"1_at": ("1-Mar", "55016"), "2_at": ("1-Mar", "64757")})
    geo.write_gene_info([(55016, "MARCHF1", [], "ENSG01"), (64757, "MTARC1", [], "ENSG02")])
    assert list(load_geo_cohort().features) == ["MARCHF1", "MTARC1"]


def test_a_supplement_is_joined_by_id_despite_annotation_columns(geo, load_geo_cohort):
    names = [f"lib{i}" for i in range(6)]
    geo.write_series("GSE1", SAMPLES, descriptions=names)
    counts = np.arange(21).reshape(3, 7)
    leading_columns = {
        "Name": ["1-Mar", "B", "B"],
        "Chromosome": [4, 2, 2],
        "Identifier": ["ENSG01.4", "ENSG02", "ENSG03"],
    }
    table = format_value_table(
        leading_columns,
        [*names[::-1], "blank"],
        counts,
        trailing_column={"annotation": list("xyz")},
    )
    geo.write_supplement("GSE1", "GSE1_raw.csv.gz", table)
    series = {"series": "GSE1", "supplement": "GSE1_raw.csv.gz"}
    assert "turned into dates: '1-Mar'" in " ".join(load_geo_cohort(geo=series).metadata.notes)
    geo.write_gene_info([(1, "MARCHF1", [], "ENSG01"), (2, "B", [], "ENSG02|Ensembl:ENSG03")])
    cohort = load_geo_cohort(geo=series)
    assert list(cohort.features) == ["MARCHF1", "B"]
    np.testing.assert_array_equal(cohort.values.T, [counts[0, 5::-1], counts[1:, 5::-1].sum(0)])
    assert "'Chromosome', 'blank' and 1 more" in " ".join(cohort.metadata.notes)


def test_a_soft_file_and_a_matrix_give_the_same_cohort(geo):
    geo.write_soft("GSE2", format_family_soft("GSE2", SAMPLES, PROBES, VALUES))
    soft, matrix = load_test_cohort(geo.root, geo="GSE2"), load_test_cohort(geo.root)
    np.testing.assert_array_equal(soft.values, matrix.values)
    assert list(soft.features) == list(matrix.features)
    assert list(soft.metadata.columns["age"]) == list(matrix.metadata.columns["age"])


@pytest.mark.parametrize("end", ["^SAMPLE = GSM1006", "3_at\t10.5"])
def test_a_truncated_soft_file_is_rejected(geo, end):
    geo.write_soft("GSE2", format_family_soft("GSE2", SAMPLES, PROBES, VALUES).partition(end)[0])
    with pytest.raises(DataError, match="stops before"):
        load_test_cohort(geo.root, geo="GSE2")


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text.replace("!series_matrix_table_end\n", ""), "stops before"),
        (lambda text: text.replace("\t6.5\t", "\t"), "cannot be read"),
        (lambda text: text.replace("\t6.5\t", "\tlow\t"), "low"),
        (lambda text: text.replace("\t6.5\t", "\t-Inf\t"), "'1_at' is infinite for sample GSM1002"),
        (lambda text: text.replace('"GSE1"', '"GSE2"'), "contains GSE2"),
        (lambda text: text.replace('\t"age: 40"', ""), "5 cells"),
        (lambda text: CAPTCHA, "web page"),
        (lambda text: "", "is missing"),
    ],
)
def test_a_corrupt_matrix_is_rejected(geo, corrupt, message):
    geo.write_matrix("GSE1", corrupt(format_series_matrix("GSE1", SAMPLES, PROBES, VALUES)))
    with pytest.raises(DataError, match=message):
        load_test_cohort(geo.root)


def test_inspect_counts_values(geo):
    inspection = inspect_source("gse1", FileLocator((geo.root,), offline=True))
    assert (inspection.samples, inspection.features, inspection.platform, inspection.scale) == (
        6,
        4,
        "GPL96",
        "log2",
    )
    assert inspection.characteristics["er"] == {"N": 4, "P": 2}
    assert (
        inspect_source(str(next(geo.root.rglob("GSE1_*"))), FileLocator(offline=True)) == inspection
    )


@pytest.mark.parametrize(
    ("name", "samples", "features"),
    [
        ("GSE15709-GPL570_series_matrix.txt.gz", 10, 54675),
        ("GSE64489_series_matrix.txt.gz", 53, 0),
        ("GSE3434_family.soft.gz", 4, 532),
        ("GSE164073_family.soft.gz", 18, 0),
        ("GSE164073_raw_counts_GRCh38.p13_NCBI.tsv.gz", 18, 39376),
    ],
)
def test_real_ncbi_files_have_the_expected_shape(real_data, name, samples, features):
    inspection = inspect_source(name, FileLocator((real_data / "formats",), offline=True))
    assert (inspection.samples, inspection.features) == (samples, features)


def test_the_real_triple_negative_cohort_has_the_expected_shape(real_data):
    cohort = load_test_cohort(
        real_data,
        geo=["GSE25055", "GSE25065"],
        keep={"er_status_ihc": "N", "pr_status_ihc": "N", "her2_status": "N"},
        outcome={"column": "pathologic_response_pcr_rd", "positive": "pCR", "negative": "RD"},
    )
    assert cohort.values.shape == (170, 12634)
    assert cohort.metadata.files[0].fidelity == "partial"


def test_a_key_in_two_letter_cases_is_one_column_unless_a_sample_has_both(geo):
    samples = {
        sample: [
            f"{'Response' if i < 2 else 'response'}: {characteristics['response']}",
            "T: 2",
            "t: 30",
        ]
        for i, (sample, characteristics) in enumerate(SAMPLES.items())
    }
    geo.write_series("GSE1", samples, PROBES, VALUES)
    metadata = load_test_metadata(geo.root)
    assert list(metadata.target.values) == [0, 1, 0, 1, 0, 1]
    assert (metadata.columns["T"][0], metadata.columns["t"][0]) == ("2", "30")


def test_a_line_of_a_description_may_start_with_an_exclamation_mark(geo):
    geo.write_series("GSE1", SAMPLES, PROBES, VALUES, descriptions=["thawed\n! twice"] * 6)
    assert load_test_metadata(geo.root).columns["description"][5] == "thawed ! twice"


@pytest.mark.parametrize("directory", ["", "geo/series/GSEnnn/GSE7/matrix/"])
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_manually_saved_matrix_is_found_with_its_provenance(geo, directory, suffix):
    name = "GSE7_series_matrix.txt"
    geo.write_file(directory + name + suffix, format_series_matrix("GSE7", SAMPLES, PROBES, VALUES))
    provenance = {f"geo/series/GSEnnn/GSE7/matrix/{name}.gz": {"fidelity": "partial"}}
    geo.write_file("provenance.json", json.dumps(provenance))
    cohort = load_test_cohort(geo.root, geo="GSE7", genes="probes")
    np.testing.assert_array_equal(cohort.values, VALUES.T)
    assert cohort.metadata.files[0].fidelity == "partial"
