import json

import numpy as np
import pytest

from restudy.cache.directory import get_cache_directory
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.download.prefetch import fetch_study_files
from restudy.data.genes.reference_files import locate_reference
from restudy.errors import DataError, MissingDataError, SpecError
from restudy.spec.schema.file_specs import ReferenceSpec
from tests.data.small_series import (
    IDS,
    PROBES,
    SAMPLES,
    VALUES,
    load_test_cohort,
    make_cohort_specs,
)
from tests.helpers.geo_files import (
    format_platform_record,
    format_series_matrix,
    serve_geo_directory,
)

MATRIX_PATH = "geo/series/GSEnnn/GSE1/matrix/GSE1_series_matrix.txt.gz"


@pytest.fixture
def server(geo):
    with serve_geo_directory(geo.root) as mock_server:
        yield mock_server


def load_served_cohort(**settings):
    return load_cohort("study", make_cohort_specs(**settings), FileLocator())


def list_cached_files():
    return [path for path in get_cache_directory().rglob("*") if path.is_file()]


def test_a_download_is_made_once_and_then_serves_offline(server, tmp_path):
    first = load_served_cohort()
    assert server.requests == [
        f"/{MATRIX_PATH}",
        "/geo/query/acc.cgi?targ=self&acc=GPL96&form=text&view=full",
    ]
    assert load_served_cohort().key == load_test_cohort(tmp_path / "nowhere").key == first.key
    assert len(server.requests) == 2
    assert list(first.features) == ["A", "B", "NA"]


@pytest.mark.parametrize(
    "fault", [403, 429, 500, 503, "captcha", "cut", "truncated", "gzip_header", "gzip_again"]
)
def test_a_transient_fault_is_retried(server, fault):
    server.faults += [fault]
    np.testing.assert_array_equal(load_served_cohort(genes="probes").values, VALUES.T)


@pytest.mark.parametrize("fault", [403, 503, "captcha", "cut", "truncated"])
def test_a_persistent_fault_caches_nothing_and_reports_the_target_path(server, fault):
    server.faults += [fault] * 20
    with pytest.raises(MissingDataError) as error:
        load_served_cohort()
    assert f"{server.url}/{MATRIX_PATH}" in str(error.value)
    assert str(get_cache_directory() / MATRIX_PATH) in str(error.value)
    assert (len(server.requests), server.waits, list_cached_files()) == (4, [3, 6], [])


def test_retry_after_is_honoured(server):
    server.faults += [429]
    load_served_cohort()
    assert server.waits == [7]


def test_404_is_not_retried(server):
    with pytest.raises(MissingDataError, match="404"):
        load_served_cohort(geo="GSE25055")
    path = "/geo/series/GSE25nnn/GSE25055/matrix/"
    assert server.requests == [f"{path}GSE25055_series_matrix.txt.gz", path]


def test_a_valid_gzip_of_a_truncated_table_is_rejected(server, geo):
    geo.write_matrix(
        "GSE1", format_series_matrix("GSE1", SAMPLES, PROBES, VALUES).split('"4_at"')[0]
    )
    with pytest.raises(MissingDataError, match="truncated"):
        load_served_cohort()
    assert list_cached_files() == []


def test_a_truncated_platform_record_is_not_cached(server):
    server.faults += [None, *["truncated"] * 4]
    with pytest.raises(MissingDataError, match=r"GPL96.*truncated"):
        load_served_cohort(genes="symbols")
    assert not list(get_cache_directory().rglob("GPL96.txt.gz"))


def test_the_annotation_file_replaces_a_missing_platform_record(server, geo):
    (geo.root / "geo/platforms/GPLnnn/GPL96/GPL96.txt.gz").unlink()
    text = format_platform_record("GPL96", PROBES).replace("^PLATFORM = GPL96", "^Annotation")
    geo.write_file("geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz", text)
    assert list(load_served_cohort().features) == ["A", "B", "NA"]


def test_offline_mode_sends_no_request(server, tmp_path):
    with pytest.raises(MissingDataError, match="--offline"):
        load_test_cohort(tmp_path / "nowhere")
    assert server.requests == []


def test_several_platforms_are_listed_until_one_is_named(server, geo):
    for platform in ("GPL96", "GPL97"):
        geo.write_series("GSE2", SAMPLES, PROBES, VALUES, split=True, platform=platform)
    with pytest.raises(SpecError, match="GPL96, GPL97"):
        load_served_cohort(geo="GSE2")
    with pytest.raises(SpecError, match="no samples on GPL570"):
        load_served_cohort(geo={"series": "GSE2", "platform": "GPL570"})
    assert set(
        load_served_cohort(geo={"series": "GSE2", "platform": "GPL96"}).metadata.columns["platform"]
    ) == {"GPL96"}
    with pytest.raises(SpecError, match="split by platform"):
        load_served_cohort(geo="GSE2")


def test_the_only_platform_may_be_named(server):
    assert load_served_cohort(geo={"series": "GSE1", "platform": "GPL96"}).values.shape == (6, 3)


def test_ncbi_counts_are_downloaded_and_named_by_symbol(server, geo):
    geo.write_series("GSE1", SAMPLES)
    geo.write_ncbi_counts("GSE1", [1, 2], IDS[1:], np.arange(10).reshape(2, 5))
    geo.write_gene_info([(1, "A", [], "ENSG01")])
    cohort = load_served_cohort(geo={"series": "GSE1", "counts": "ncbi"})
    assert (list(cohort.features), cohort.scale) == (["A", "2"], "counts")
    assert cohort.metadata.flow[-1].model_dump() == dict(rule="has values", removed=1, remaining=5)  # noqa: C408


def test_an_oversized_download_is_rejected_without_retry(server, monkeypatch):
    monkeypatch.setattr("restudy.data.file_content.MAX_BYTES", 100)
    with pytest.raises(DataError, match="exceeds the limit"):
        load_served_cohort()
    assert (len(server.requests), list_cached_files()) == (1, [])


def test_a_file_name_cannot_write_outside_the_cache_or_the_data_directory(server, geo, tmp_path):
    geo.write_file("sets.gmt", "set\t\tA\n")
    spec = ReferenceSpec(kind="gene_sets", file="../../out.gmt", url=f"{server.url}/sets.gmt")
    locator = FileLocator(spec_directory=tmp_path / "a" / "b")
    assert locate_reference("sets", spec, locator).path.is_relative_to(get_cache_directory())
    (path,) = fetch_study_files({}, {"sets": spec}, locator, tmp_path / "a" / "b")
    assert path.is_relative_to(get_cache_directory())
    assert not list(tmp_path.rglob("out.gmt"))


def test_fetch_writes_a_self_contained_directory(server, tmp_path, monkeypatch):
    skipped = []
    paths = fetch_study_files(make_cohort_specs(), {}, FileLocator(), tmp_path / "output", skipped)
    assert [path.name for path in paths] == ["GSE1_series_matrix.txt.gz", "GPL96.txt.gz"]
    assert "gene_info" in skipped[0]
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path / "empty"))
    assert list(load_test_cohort(tmp_path / "output").features) == ["A", "B", "NA"]


def test_fetch_preserves_fidelity_and_reports_missing_files(geo, tmp_path):
    geo.write_file(
        "provenance.json", json.dumps({MATRIX_PATH: {"fidelity": "partial", "note": "Half."}})
    )
    cohorts = {"lost": make_cohort_specs(geo="GSE9")["study"], **make_cohort_specs()}
    with pytest.raises(MissingDataError, match=r"lost.*GSE9"):
        fetch_study_files(cohorts, {}, FileLocator((geo.root,), offline=True), tmp_path / "output")
    record = load_test_cohort(tmp_path / "output").metadata.files[0]
    assert (record.fidelity, record.note) == ("partial", "Half.")


def test_an_unwritable_cache_does_not_prevent_a_run(server, geo, tmp_path, monkeypatch):
    monkeypatch.setenv("RESTUDY_CACHE", str(geo.write_file("not a directory", "")))
    for _ in range(2):
        np.testing.assert_array_equal(load_served_cohort(genes="probes").values, VALUES.T)
    assert len(server.requests) == 1
    with pytest.raises(DataError, match=r"cannot be written.*--out"):
        fetch_study_files(make_cohort_specs(), {}, FileLocator())
    assert all(
        path.is_file()
        for path in fetch_study_files(make_cohort_specs(), {}, FileLocator(), tmp_path / "output")
    )


@pytest.mark.parametrize("fault", ["redirect", "no_length", "invalid_retry_after"])
def test_unusual_responses_are_handled(server, fault):
    server.faults += [fault]
    np.testing.assert_array_equal(load_served_cohort(genes="probes").values, VALUES.T)


def test_the_size_limit_applies_without_a_content_length(server, monkeypatch):
    monkeypatch.setattr("restudy.data.file_content.MAX_BYTES", 100)
    monkeypatch.delattr("restudy.data.download.http_client._validate_content")
    server.faults += ["no_length"]
    with pytest.raises(DataError, match="exceeds the limit"):
        load_served_cohort()
    assert list_cached_files() == []
