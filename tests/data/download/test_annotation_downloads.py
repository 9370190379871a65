import gzip

import pytest

from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.download.prefetch import fetch_study_files
from restudy.data.genes.reference_files import locate_reference
from restudy.errors import DataError, MissingDataError
from restudy.spec.schema.file_specs import ReferenceSpec
from tests.data.small_series import PROBES, load_test_cohort, make_cohort_specs
from tests.helpers.geo_files import CAPTCHA, format_platform_record, serve_geo_directory

LINKS_PATH = "protein.links.v1.0/9606.protein.links.v1.0.txt.gz"
LINKS = """protein1 protein2 combined_score
9606.ENSP1 9606.ENSP2 700
9606.ENSP1 9606.ENSP3 699
9606.ENSP2 9606.ENSP1 700
9606.ENSP3 9606.ENSP2 950
"""
NAMES = """#string_protein_id\tpreferred_name\tprotein_size\tannotation
9606.ENSP1\tTP53\t393\tA protein
9606.ENSP2\tMDM2\t491\tA protein
9606.ENSP3\tAR\t920\tA protein
"""


@pytest.fixture
def server(geo):
    geo.write_file(LINKS_PATH, LINKS)
    geo.write_file(LINKS_PATH.replace("links", "info"), NAMES)
    with serve_geo_directory(geo.root) as mock_server:
        yield mock_server


def load_served_cohort(**settings):
    return load_cohort("study", make_cohort_specs(**settings), FileLocator())


def build_network_spec(server, **settings):
    url = f"{server.url}/{LINKS_PATH}"
    return ReferenceSpec(kind="network", file="networks/edges.tsv.gz", url=url, **settings)


@pytest.mark.parametrize("faults", [["captcha"] * 4, [503] * 4, [400]])
def test_the_annotation_file_replaces_a_failed_platform_record(server, geo, faults):
    record = format_platform_record("GPL96", dict.fromkeys(PROBES, ("Z", "9")))
    geo.write_file("geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz", record)
    server.faults += [None, *faults]
    assert list(load_served_cohort().features) == ["Z"]


def test_a_saved_captcha_page_is_no_platform_record(geo):
    geo.write_file("geo/platforms/GPLnnn/GPL96/GPL96.txt.gz", CAPTCHA)
    with pytest.raises(MissingDataError, match="web page"):
        load_test_cohort(geo.root)
    geo.write_file("GPL96.annot.gz", format_platform_record("GPL96", PROBES))
    assert list(load_test_cohort(geo.root).features) == ["A", "B", "NA"]


def test_a_series_without_any_platform_file_stops(server):
    server.faults += [None, *["captcha"] * 4]
    with pytest.raises(MissingDataError, match=r"captcha.*GPL96\.annot\.gz.*`genes: probes`"):
        load_served_cohort()
    assert list(load_served_cohort(genes="probes").features) == list(PROBES)
    server.faults += [404]
    with pytest.raises(MissingDataError, match="GPL96"):
        fetch_study_files(make_cohort_specs(), {}, FileLocator())


def test_retry_after_may_be_a_date(server):
    server.faults += ["retry_after_date"]
    load_served_cohort()
    assert server.waits == [pytest.approx(25, abs=5)]


def test_fetch_stores_string_by_gene_symbol(server, tmp_path, monkeypatch):
    spec, directory = build_network_spec(server), tmp_path / "fetched"
    [path] = fetch_study_files({}, {"string": spec}, FileLocator(), directory)
    assert gzip.decompress(path.read_bytes()) == b"gene1\tgene2\nAR\tMDM2\nMDM2\tTP53\n"
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path / "empty"))
    reference = locate_reference("string", spec, FileLocator((directory,), offline=True))
    assert reference.load() == [("AR", "MDM2"), ("MDM2", "TP53")]
    stricter_spec = build_network_spec(server, min_score=900)
    reference = locate_reference("string", stricter_spec, FileLocator((directory,)))
    assert reference.load() == [("AR", "MDM2")]


@pytest.mark.parametrize(
    ("line", "message"), [("9606.ENSP1 9606.ENSP9 800", "no name"), ("9606.ENSP1", "and a score")]
)
def test_invalid_links_are_rejected(server, geo, line, message):
    geo.write_file(LINKS_PATH, f"{LINKS}{line}\n")
    with pytest.raises(DataError, match=message):
        locate_reference("string", build_network_spec(server), FileLocator())


def test_protein_ids_are_not_read_as_symbols(server, geo):
    spec = ReferenceSpec(kind="network", file=LINKS_PATH)
    with pytest.raises(DataError, match="STRING's protein id"):
        locate_reference("string", spec, FileLocator((geo.root,), offline=True)).load()
