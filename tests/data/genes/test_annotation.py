import numpy as np
import pytest

from restudy.data.genes.gene_index import GeneIndex
from restudy.errors import MissingDataError
from tests.data.small_series import IDS, PROBES, SAMPLES, VALUES, load_test_cohort
from tests.helpers.geo_files import format_gene_info, format_series_matrix, format_value_table

GENES = [
    (3105, "HLA-A", ["HLAA"], "ENSG00000206503"),
    (7157, "TP53", ["P53"], "ENSG00000141510"),
    (7, "NEW", ["OLD1", "OLD-2"], "ENSG00000000007"),
]
PLATFORM_PATH = "geo/platforms/GPLnnn/GPL96/GPL96.txt.gz"
MOUSE_PATH = "gene/DATA/GENE_INFO/Mammalia/Mus_musculus.gene_info.gz"
MOUSE_SYMBOLS = ["Old1", "New", *(f"Gene{index}" for index in range(20))]


def write_supplement_series(geo, row_names, **sample_fields):
    values = 5.5 + np.arange(6 * len(row_names)).reshape(-1, 6) / 64
    geo.write_supplement("GSE1", "values.tsv", format_value_table({"id": row_names}, IDS, values))
    lines = "".join(
        f"!Sample_{key}" + f'\t"{value}"' * 6 + "\n" for key, value in sample_fields.items()
    )
    text = format_series_matrix("GSE1", SAMPLES)
    geo.write_matrix("GSE1", text.replace("!Sample_platform_id", f"{lines}!Sample_platform_id"))
    geo.write_gene_info(GENES)
    return values.T


def load_supplement(geo, **settings):
    return load_test_cohort(
        geo.root, geo={"series": "GSE1", "supplement": "values.tsv"}, **settings
    )


def write_platform_table(geo, header, cells):
    rows = "".join(f"{probe}\t{cell}\n" for probe, cell in zip(PROBES, cells, strict=True))
    table = f"!platform_table_begin\nID\t{header}\n{rows}!platform_table_end\n"
    geo.write_file(PLATFORM_PATH, f"^PLATFORM = GPL96\n{table}")
    geo.write_gene_info(GENES)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HLA.A", "HLA-A"),
        ("old.2", "NEW"),
        ("X7157", "TP53"),
        ("TP53.7157", "TP53"),
        ("HLA.A.3105", "HLA-A"),
        ("TP53|7157", "TP53"),
        ("?|7157", "TP53"),
        ("NEW|7157", "TP53"),
        ("P53|999", "TP53"),
        ("ENSG00000141510.16_3", "TP53"),
        ("ENSG00000141510.16_PAR_Y", "TP53"),
        ("ENSG00000999999.1_TP53", "TP53"),
        ("TP53.7", None),
        ("ENSMUSG00000141510", None),
    ],
)
def test_joined_and_rewritten_names_are_resolved(name, expected):
    assert GeneIndex(format_gene_info(GENES)).get_official_symbol(name) == expected


def test_human_synonyms_do_not_match_mouse_symbols():
    index = GeneIndex(format_gene_info(GENES))
    assert index.match_names(["OLD-2", "GENE1"], MOUSE_SYMBOLS) == {"OLD-2": None, "GENE1": "Gene1"}
    assert index.match_names(["Old1"], ["NEW", "TP53"]) == {"Old1": "NEW"}


def test_joined_ids_in_a_supplement_become_symbols(geo):
    write_supplement_series(geo, ["ENSG00000206503.2_HLA-A", "ENSG00000141510.16_3", "OLD1|7"])
    assert list(load_supplement(geo).features) == ["HLA-A", "TP53", "NEW"]


@pytest.mark.parametrize("organism", ["Mus musculus", "Ovis aries", "Homo sapiens"])
def test_symbols_of_another_species_keep_their_names(geo, organism):
    values = write_supplement_series(geo, MOUSE_SYMBOLS, organism_ch1=organism)
    cohort = load_supplement(geo)
    assert list(cohort.features) == MOUSE_SYMBOLS
    np.testing.assert_array_equal(cohort.values, values)
    expected = "mouse" if organism == "Homo sapiens" else organism
    assert any(expected in note for note in cohort.metadata.notes)


def test_the_species_selects_its_gene_info(geo):
    write_supplement_series(geo, ["ENSMUSG00000059552.4", "7"], organism_ch1="Mus musculus")
    with pytest.raises(MissingDataError, match="Mus_musculus"):
        load_supplement(geo, genes="symbols")
    mouse_genes = format_gene_info([(22059, "Trp53", [], "ENSMUSG00000059552")])
    geo.write_file(MOUSE_PATH, mouse_genes.replace("9606", "10090"))
    assert list(load_supplement(geo, genes="symbols").features) == ["Trp53", "7"]


def test_probes_in_a_supplement_are_mapped_through_the_platform(geo):
    values = write_supplement_series(geo, list(PROBES), type="RNA")
    cohort = load_supplement(geo)
    assert list(cohort.features) == ["A", "B", "NA"]
    np.testing.assert_allclose(cohort.values[:, 0], values[:, :2].mean(axis=1))
    (geo.root / PLATFORM_PATH).unlink()
    with pytest.raises(MissingDataError, match="genes: probes"):
        load_supplement(geo)


def test_symbols_in_a_supplement_need_no_platform(geo):
    write_supplement_series(geo, ["P53", "HLA-A"], type="RNA")
    (geo.root / PLATFORM_PATH).unlink()
    assert list(load_supplement(geo).features) == ["TP53", "HLA-A"]


DESCRIPTION = "Coding\tNM_1 // RefSeq // Homo sapiens protein (type 2), like ({}), mRNA. // chr1"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("ENTREZ_GENE_ID", ["7157", "7157", "", "3105"]),
        ("Gene Symbol\tGene ID", ["\t7157", "\t7157", "\t", "\t3105"]),
        ("ORF", ["ENSG00000141510", "ENSG00000141510", "", "ENSG00000206503"]),
        ("SPOT_ID\tSPOT_ID", [*[DESCRIPTION.format("TP53")] * 2, "", DESCRIPTION.format("HLA-A")]),
    ],
)
def test_a_platform_without_a_symbol_column_gives_genes(geo, header, cells):
    write_platform_table(geo, header, cells)
    cohort = load_test_cohort(geo.root)
    assert list(cohort.features) == ["TP53", "HLA-A"]
    np.testing.assert_allclose(cohort.values, np.c_[VALUES[:2].mean(axis=0), VALUES[3]])


def test_probes_with_a_missing_symbol_do_not_form_a_gene(geo):
    write_platform_table(geo, "Symbol", ["NA", "TP53", "NA", "null"])
    assert list(load_test_cohort(geo.root).features) == ["TP53"]


def test_pooled_series_match_genes_in_any_spelling(geo):
    geo.write_series("GSE1", SAMPLES, ["HLA-A", "TP53"], VALUES[:2])
    samples = {"GSM1": SAMPLES[IDS[0]], "GSM2": SAMPLES[IDS[1]]}
    geo.write_series("GSE2", samples, ["TP53|7157", "HLA.A"], [[8.5, 8.75], [9.5, 9.75]])
    cohort = load_test_cohort(geo.root, geo=["GSE1", "GSE2"], genes="probes")
    assert list(cohort.features) == ["HLA-A", "TP53"]
    assert list(cohort.values[list(cohort.metadata.ids).index("GSM2")]) == [9.75, 8.75]
