import pickle
import subprocess
import sys

import pytest

from restudy.data.download.file_locator import FileLocator
from restudy.data.genes.gene_index import GeneIndex
from restudy.data.genes.reference_files import GENE_INFO_SPEC, locate_reference
from restudy.errors import DataError, MissingDataError
from restudy.spec.schema.file_specs import ReferenceSpec
from tests.helpers.geo_files import format_gene_info

GENES = GeneIndex(
    format_gene_info(
        [
            (57223, "PPP4R3B", ["SMEK2", "PSY2"], "ENSG00000275052"),
            (1, "ONE", ["BOTH", "TWO"], "ENSG01"),
            (2, "TWO", ["BOTH"], "ENSG02"),
        ]
    )
)


def create_reference(directory, kind, content):
    (directory / "file").write_text(content)
    locator = FileLocator((directory,), offline=True)
    return locate_reference("mine", ReferenceSpec(kind=kind, file="file"), locator)


@pytest.mark.parametrize("name", ["PPP4R3B", "smek2", "57223", "ENSG00000275052.4"])
def test_every_name_of_a_gene_gives_its_symbol(name):
    assert GENES.get_official_symbol(name) == "PPP4R3B"


def test_a_symbol_takes_precedence_and_an_ambiguous_synonym_is_unresolved():
    assert (GENES.get_official_symbol("TWO"), GENES.get_official_symbol("BOTH")) == ("TWO", None)
    assert GENES.find_similar_symbols("BOTH") == ["ONE", "TWO"]
    assert GENES.find_similar_symbols("SMERK2") == ["SMEK2"]


def test_old_symbols_match_on_either_side():
    matched = GENES.match_names(["PSY2", "PPP4R3B", "ONE", "x", "y"], ["SMEK2", "TWO", "BOTH", "x"])
    assert matched == {"PSY2": "SMEK2", "PPP4R3B": "SMEK2", "ONE": None, "x": "x", "y": None}


def test_gene_sets_are_parsed_after_pickling(tmp_path):
    reference = create_reference(
        tmp_path, "gene_sets", "one\t\tA\tB,1.0\tA\t\r\n\ntwo\tabout\tNA\n"
    )
    assert pickle.loads(pickle.dumps(reference)).load() == {"one": ["A", "B"], "two": ["NA"]}


@pytest.mark.parametrize("header", ["", "a\tb\n", "protein1 protein2 combined_score\n"])
def test_networks_are_parsed_with_or_without_a_header(tmp_path, header):
    reference = create_reference(tmp_path, "network", f"{header}AR\tTP53\t900\nAR\tMYC\t800\n")
    assert reference.load() == [("AR", "TP53"), ("AR", "MYC")]


def test_quotes_and_comments_are_no_genes(tmp_path):
    gene_sets = create_reference(tmp_path, "gene_sets", '# Version 2\n"one"\t""\t"AR"\n')
    assert gene_sets.load() == {"one": ["AR"]}
    network = create_reference(tmp_path, "network", '# Version 2\n# Source: x\n"AR","MYC"\n')
    assert network.load() == [("AR", "MYC")]


@pytest.mark.parametrize("content", ['"","a","b"\n"1","AR","MYC"\n', "gene1\tgene2\n"])
def test_a_network_needs_genes_in_its_first_two_columns(tmp_path, content):
    with pytest.raises(DataError, match="first two columns"):
        create_reference(tmp_path, "network", content).load()


@pytest.mark.parametrize("kind", ["gene_sets", "network", "gene_info"])
@pytest.mark.parametrize("content", ["", "word\n", "<html>\tNot\tfound</html>"])
def test_an_invalid_file_is_rejected(tmp_path, kind, content):
    with pytest.raises(DataError):
        create_reference(tmp_path, kind, content).load()


def test_a_missing_reference_reports_its_url(tmp_path):
    with pytest.raises(MissingDataError, match=r"ftp\.ncbi.*Homo_sapiens\.gene_info\.gz"):
        locate_reference(
            "genes", GENE_INFO_SPEC, FileLocator(spec_directory=tmp_path, offline=True)
        )


def test_references_need_no_heavy_library():
    script = (
        "import sys, restudy.data.genes.reference_files;"
        "print(*{'pandas', 'pyarrow', 'requests', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
