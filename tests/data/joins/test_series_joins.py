import gzip
import io
import tarfile

import numpy as np
import pytest

from restudy.errors import DataError
from tests.data.small_series import IDS, PROBES, SAMPLES, VALUES, load_test_cohort
from tests.helpers.geo_files import format_series_matrix, format_value_table

GENES = ["GA", "GB", "GC"]
COUNTS = np.arange(18).reshape(3, 6) + 5
LIBRARIES = [f"lib{n}" for n in range(8, 14)]


def write_series(geo, supplements=(), extra_lines=None, samples=SAMPLES, **options):
    text = format_series_matrix("GSE1", samples, supplements=supplements, **options)
    lines = "".join(
        "\t".join([f"!Sample_{key}", *(f'"{cell}"' for cell in cells)]) + "\n"
        for key, cells in (extra_lines or {}).items()
    )
    geo.write_matrix("GSE1", text.replace("!Sample_platform_id", f"{lines}!Sample_platform_id"))


def write_counts(geo, labels, counts=COUNTS, name="GSE1_counts.tsv"):
    geo.write_supplement("GSE1", name, format_value_table({"gene": GENES}, labels, counts))
    return {"series": "GSE1", "supplement": name}


def write_archive(geo, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, text in files.items():
            data = gzip.compress(text.encode()) if name.endswith(".gz") else text.encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    write_series(geo)
    return geo.write_supplement("GSE1", "GSE1_RAW.tar", content.getvalue())


def load_archive(geo, **layout):
    return load_test_cohort(
        geo.root, geo={"series": "GSE1", "supplement": {"file": "GSE1_RAW.tar", **layout}}
    )


def format_rows(template, sample_index, gene_indices=range(3)):
    return "".join(template.format(GENES[i], COUNTS[i, sample_index]) for i in gene_indices)


@pytest.mark.parametrize(
    ("field", "cell", "label"),
    [
        ("description", "Library name: lib{}", "lib{}"),
        ("description", "lib{}", "star/lib{}.bam"),
        ("description", "lib{}, frozen", "lib{}"),
        ("relation", "SRA: https://example.org/sra?term=SRX70{}", "SRX70{}"),
        ("relation", "BioSample: https://example.org/SAMN70{}", "SAMN70{}_1"),
        ("supplementary_file_1", "ftp://example.org/GSM9_run{}.txt.gz", "run{}"),
        ("characteristics_ch1", "sample id: 70{}", "70{}"),
    ],
)
def test_columns_join_by_any_name_of_the_samples(geo, field, cell, label):
    write_series(geo, extra_lines={field: [cell.format(n) for n in range(6)]})
    entry = write_counts(geo, [label.format(n) for n in reversed(range(6))], COUNTS[:, ::-1])
    np.testing.assert_array_equal(load_test_cohort(geo.root, geo=entry).values, COUNTS.T)


def test_a_pattern_selects_one_of_two_columns_per_sample(geo):
    write_series(geo, titles=LIBRARIES)
    labels = [f"{name}_{unit}" for unit in ("TPM", "reads") for name in LIBRARIES]
    entry = write_counts(geo, labels, np.hstack([COUNTS / 7, COUNTS]))
    with pytest.raises(DataError, match=r'"\{sample\}_TPM" \(6 samples\), "\{sample\}_reads"'):
        load_test_cohort(geo.root, geo=entry)
    supplement = {"file": entry["supplement"], "sample_pattern": "{sample}_reads"}
    cohort = load_test_cohort(geo.root, geo=entry | {"supplement": supplement})
    np.testing.assert_array_equal(cohort.values, COUNTS.T)
    with pytest.raises(DataError, match="matches no sample"):
        load_test_cohort(geo.root, geo=entry | {"supplement": supplement | {"sample_pattern": "x"}})


def test_supplements_combine_and_unjoined_samples_are_named(geo):
    write_series(geo, titles=LIBRARIES)
    entries = [
        write_counts(geo, LIBRARIES[:3], COUNTS[:, :3], "GSE1_a.tsv"),
        write_counts(geo, [*IDS[3:5], "blank"], COUNTS[:, 3:], "GSE1_b.tsv"),
    ]
    for setting in (entries, {"series": "GSE1", "supplement": ["GSE1_a.tsv", "GSE1_b.tsv"]}):
        cohort = load_test_cohort(geo.root, geo=setting)
        np.testing.assert_array_equal(cohort.values, COUNTS.T[:5])
        assert cohort.metadata.flow[0].remaining == 6
        notes = " ".join(cohort.metadata.notes)
        assert "1 of 6 samples have no values in GSE1_a.tsv, GSE1_b.tsv" in notes
        assert f"'{IDS[5]}'" in notes
        assert "'blank'" in notes


@pytest.mark.parametrize(
    ("header", "row", "footer"),
    [
        ("", "{}\t{}\n", "__no_feature\t900\n"),
        ("", "{}\t{}\t\n", ""),
        ("gene_id,1217\n", "{},{}\n", ""),
        ("gene,reads\n", "{},{}\n", ""),
        ("gene_id\tlength\texpected_count\tTPM\n", "{}\t1500\t{}\t0.5\n", ""),
        ("# featureCounts\nGeneid\tChr\tLength\tout/a.bam\n", "{}\tchr1\t1500\t{}\n", ""),
    ],
)
def test_an_archive_gives_each_sample_the_values_of_its_file(geo, header, row, footer):
    files = {
        f"{sample}_x.txt.gz": header + format_rows(row, n, np.roll(range(3), n)) + footer
        for n, sample in enumerate(IDS)
    }
    write_archive(geo, {"GSM5_other.txt": "GA\t1\n", f"{IDS[0]}.bw": ""} | files)
    cohort = load_archive(geo)
    assert (list(cohort.features), cohort.scale) == (GENES, "counts")
    np.testing.assert_array_equal(cohort.values, COUNTS.T)
    assert "1 tables were not joined: 'GSM5_other.txt'" in " ".join(cohort.metadata.notes)


def test_a_first_row_with_a_missing_value_is_no_header(geo):
    files = {f"{sample}.txt": format_rows("{}\t{}\n", n) for n, sample in enumerate(IDS)}
    write_archive(geo, files | {f"{IDS[0]}.txt": "GA\tNA\nGB\t11\nGC\t17\n"})
    cohort = load_archive(geo)
    np.testing.assert_array_equal(cohort.values[0], [np.nan, 11, 17])
    assert "differ in features" not in " ".join(cohort.metadata.notes)


def test_an_ambiguous_archive_names_the_settings(geo):
    write_archive(
        geo,
        {
            f"{sample}_{level}.tab": format_rows(row, n)
            for n, sample in enumerate(IDS)
            for level, row in (("genes", "{}\t1\t{}\n"), ("exons", "{}\t2\t3\n"))
        },
    )
    with pytest.raises(DataError, match=r"sample_pattern.*_genes\.tab"):
        load_archive(geo)
    with pytest.raises(DataError, match=r"'column 2', 'column 3'.*value_column"):
        load_archive(geo, sample_pattern="*genes.tab")
    cohort = load_archive(geo, sample_pattern="*genes.tab", value_column="column 3")
    np.testing.assert_array_equal(cohort.values, COUNTS.T)


def test_an_archive_without_tables_or_truncated_is_an_error(geo):
    write_archive(geo, {f"{sample}.CEL.gz": "" for sample in IDS})
    with pytest.raises(DataError, match=r"no tables.*GSM1001\.CEL\.gz"):
        load_archive(geo)
    path = write_archive(geo, {f"{s}.txt": format_rows("{}\t{}\n", 0) * 200 for s in IDS})
    path.write_bytes(path.read_bytes()[:7000])
    with pytest.raises(DataError, match="Download it again"):
        load_archive(geo)


@pytest.mark.parametrize("is_supplement", [True, False])
def test_a_sample_sheet_adds_the_outcome(geo, is_supplement):
    name = "GSE1_clinical.csv"
    samples = {sample: {"age": 50} for sample in IDS}
    supplements = [name] * is_supplement
    write_series(geo, supplements, samples=samples, probes=PROBES, values=VALUES, titles=LIBRARIES)
    rows = [f"P{n},{LIBRARIES[n]},{['RD', 'pCR'][n % 2]},{n}\n" for n in (4, 3, 2, 1, 0)]
    text = "".join(["patient,library,response,age\n", *rows, "P9,lib99,RD,9\n"])
    geo.write_supplement("GSE1", name, text) if is_supplement else geo.write_file(name, text)
    metadata = load_test_cohort(geo.root, geo={"series": "GSE1", "samples": name}).metadata
    assert list(metadata.columns["response"]) == ["RD", "pCR", "RD", "pCR", "RD"]
    assert list(metadata.columns["age (sheet)"]) == list("01234")
    assert any(record.path.endswith(name) for record in metadata.files)
    notes = " ".join(metadata.notes)
    assert f"1 samples have no row: '{IDS[5]}'" in notes
    assert "1 rows name no sample: 'lib99'" in notes


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(("id_suffix", "label_suffix"), [("", "-01A-11R"), ("-01A", "-01")])
def test_barcodes_join_by_their_prefix(geo, is_transposed, id_suffix, label_suffix):
    patients = [f"TCGA-Q1-A{n}0X" for n in range(6)]
    rows = [f"{patient}{id_suffix},{['RD', 'pCR'][n % 2]}\n" for n, patient in enumerate(patients)]
    geo.write_file("samples.csv", "".join(["barcode,response\n", *rows]))
    labels = [patient + label_suffix for patient in patients]
    arguments = (labels, GENES, COUNTS.T) if is_transposed else (GENES, labels, COUNTS)
    geo.write_file("values.tsv", format_value_table({"id": arguments[0]}, *arguments[1:]))
    cohort = load_test_cohort(geo.root, table={"features": "values.tsv", "samples": "samples.csv"})
    np.testing.assert_array_equal(cohort.values, COUNTS.T)
    assert "6 samples were joined by part of a name" in " ".join(cohort.metadata.notes)


def test_an_archive_with_two_units_is_an_error(geo):
    files = {
        f"{sample}.tsv": "gene\tTPM\tcount\n" + format_rows("{}\t1.5\t{}\n", n)
        for n, sample in enumerate(IDS)
    }
    write_archive(geo, files | {f"{IDS[0]}.tsv": "gene\tTPM\n" + format_rows("{}\t2.5\n", 0)})
    with pytest.raises(DataError, match=r"one unit.*'TPM', 'count'.*value_column"):
        load_archive(geo)
    assert load_archive(geo, value_column="TPM").values[:, 0].tolist() == [2.5] + [1.5] * 5
