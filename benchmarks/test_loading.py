"""A full-size series matrix with its platform: first load, cached load, and GEOquery."""

import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from restudy.cache.directory import TABLES_SUBDIRECTORY
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec
from tests.helpers.geo_files import GeoDirectory, make_accessions, make_array_design

pytestmark = pytest.mark.benchmark(group="series matrix, 22,283 x 508", timer=time.process_time)
COHORT_SPEC = {"geo": "GSE1", "outcome": {"column": "response", "positive": "pCR"}}


@pytest.fixture(scope="module")
def geo_files(tmp_path_factory):
    """The data directory, and the path of the series matrix in it."""
    directory = GeoDirectory(tmp_path_factory.mktemp("data"))
    probes = make_array_design([f"G{i}" for i in range(13_000)], 22_283)
    samples = {s: {"response": ["RD", "pCR"][i % 2]} for i, s in enumerate(make_accessions(508))}
    values = np.random.default_rng(0).normal(8, 2, (22_283, 508)).round(6)
    directory.write_platform("GPL96", probes)
    return directory.root, directory.write_series("GSE1", samples, probes, values)


@pytest.mark.parametrize("genes", ["probes", "symbols"])
@pytest.mark.parametrize("is_cached", [False, True], ids=["first", "cached"])
def test_load_cohort(benchmark, geo_files, tmp_path, monkeypatch, genes, is_cached):
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path))
    cohorts = {"all": CohortSpec.model_validate(COHORT_SPEC | {"genes": genes})}

    def clear_table_cache():
        shutil.rmtree(tmp_path / TABLES_SUBDIRECTORY, ignore_errors=True)

    cohort = benchmark.pedantic(
        lambda: load_cohort("all", cohorts, FileLocator((geo_files[0],), offline=True)),
        setup=None if is_cached else clear_table_cache,
        rounds=3,
        warmup_rounds=int(is_cached),
    )
    assert len(cohort.values) == 508


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory(geo_files, tmp_path, monkeypatch):
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path))
    script = f"""
from pathlib import Path
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec
locator = FileLocator((Path(r"{geo_files[0]}"),), offline=True)
load_cohort("all", {{"all": CohortSpec(**{COHORT_SPEC})}}, locator)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    megabytes = int(subprocess.check_output([sys.executable, "-c", script])) / 1024
    print(f"peak memory: {megabytes:.0f} MB")
    assert megabytes < 600


def test_geoquery(geo_files):
    """R reports its own CPU time, so that starting it and loading packages do not count."""
    script = f"""
suppressMessages(library(GEOquery))
timing <- system.time(series <- getGEO(filename = "{geo_files[1]}", getGPL = FALSE))
cat(nrow(series), timing[["user.self"]] + timing[["sys.self"]])
"""
    if shutil.which("Rscript") is None:
        pytest.skip("needs R")
    process = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    if "no package called" in process.stderr:
        pytest.skip("needs GEOquery")
    row_count, seconds = process.stdout.split()
    print(f"GEOquery: {seconds} CPU seconds")
    assert row_count == "22283"
