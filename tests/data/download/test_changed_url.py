"""A file that came from one URL is never used for another."""

import hashlib
import json

import pytest

from restudy.cache.directory import get_cache_directory
from restudy.data.download.file_locator import FileLocator
from restudy.data.download.prefetch import fetch_study_files
from restudy.data.genes.reference_files import locate_reference
from restudy.errors import DataError, MissingDataError
from restudy.spec.schema.file_specs import ReferenceSpec
from tests.helpers.geo_files import serve_geo_directory


@pytest.fixture
def server(geo):
    for version, gene in {"old": "A", "mirror": "A", "new": "B"}.items():
        geo.write_file(f"{version}/sets.gmt", f"set\t\t{gene}\n")
    with serve_geo_directory(geo.root) as mock_server:
        yield mock_server


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "output").mkdir()
    return tmp_path / "output"


def build_spec(server, version):
    return ReferenceSpec(kind="gene_sets", file="sets.gmt", url=f"{server.url}/{version}/sets.gmt")


def fetch_version(server, version, directory):
    skipped = []
    fetch_study_files({}, {"sets": build_spec(server, version)}, FileLocator(), directory, skipped)
    return skipped


def load_genes(server, version, directory, offline=True):
    locator = FileLocator((directory,), offline=offline)
    return locate_reference("sets", build_spec(server, version), locator).load()["set"]


def test_a_changed_url_is_downloaded_or_reported_offline(server, directory):
    fetch_version(server, "old", directory)
    with pytest.raises(MissingDataError, match=r"came from another URL.*/old/"):
        load_genes(server, "new", directory)
    assert load_genes(server, "new", directory, offline=False) == ["B"]
    assert load_genes(server, "old", directory) == ["A"]


def test_fetch_does_not_overwrite_the_file_of_another_url(server, directory):
    fetch_version(server, "old", directory)
    with pytest.raises(DataError, match=r"came from another URL.*/old/.*/new/"):
        fetch_version(server, "new", directory)
    assert (directory / "sets.gmt").read_text() == "set\t\tA\n"
    (directory / "sets.gmt").unlink()
    fetch_version(server, "new", directory)
    assert (directory / "sets.gmt").read_text() == "set\t\tB\n"


def test_one_file_serves_all_urls_with_its_content(server, directory, tmp_path, monkeypatch):
    assert (
        fetch_version(server, "old", directory) + fetch_version(server, "mirror", directory) == []
    )
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path / "empty"))
    assert load_genes(server, "old", directory) == load_genes(server, "mirror", directory) == ["A"]


def test_a_file_that_the_user_replaced_is_used(server, directory):
    fetch_version(server, "old", directory)
    (directory / "sets.gmt").write_text("set\t\tC\n")
    assert load_genes(server, "new", directory) == ["C"]


def test_a_file_of_unrecorded_origin_is_used_and_reported(server, directory):
    (directory / "sets.gmt").write_text("set\t\tA\n")
    (message,) = fetch_version(server, "new", directory)
    assert "origin is not recorded" in message
    assert (load_genes(server, "new", directory), server.requests) == (["A"], [])


def test_fetch_preserves_the_users_provenance(server, directory):
    entries = {"other.csv": {"fidelity": "partial", "note": "Größe", "licence": "CC0"}}
    (directory / "provenance.json").write_text(json.dumps(entries))
    fetch_version(server, "old", directory)
    stored = json.loads((directory / "provenance.json").read_bytes())
    assert stored["other.csv"] == entries["other.csv"]
    assert stored["sets.gmt"]["urls"] == [f"{server.url}/old/sets.gmt"]


def test_a_download_that_the_first_release_cached_is_found(server, directory):
    url_hash = hashlib.sha256(f'["{server.url}/old/sets.gmt"]'.encode()).hexdigest()[:16]
    (cached := get_cache_directory() / "downloads" / url_hash).mkdir(parents=True)
    (cached / "sets.gmt").write_text("set\t\tC\n")
    assert load_genes(server, "old", directory) == ["C"]
