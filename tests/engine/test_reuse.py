"""Workers and the cache change how long a run takes, and nothing else."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from restudy.cache import disk
from restudy.engine import result_cache
from restudy.engine.scheduling import workers
from restudy.report.store import serialize_results
from restudy.steps.models.knn import Knn
from restudy.steps.preprocessing.scaling import Pca
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

STEPS = "[{pca: {components: 5}}, upsample, {split: {folds: 3}}, {knn: {k: 3}}]"
SPEC = build_spec_text(STEPS, TABLE_COHORT)


@pytest.fixture
def fitted_names(monkeypatch):
    """The name of the step of each fit in this process. Every result is stored on disk."""
    monkeypatch.setattr(result_cache, "MIN_STORED_SECONDS", 0)
    monkeypatch.setattr(result_cache, "MAX_STORED_BYTES_PER_SECOND", 1e15)
    names = []
    for step_type in (Pca, Knn):

        def record_fit(step, samples, context, fit=step_type.fit):
            names.append(step.name)
            return fit(step, samples, context)

        monkeypatch.setattr(step_type, "fit", record_fit)
    return names


@pytest.fixture
def run_restarted(tmp_path):
    """Return a function that runs a spec as a new process would, with an empty memory cache."""
    write_tables(tmp_path)

    def run_spec(text=SPEC, cache_name=None, **settings):
        workers._get_cache.cache_clear()
        with pytest.MonkeyPatch.context() as patch:
            if cache_name:
                patch.setenv("RESTUDY_CACHE", str(tmp_path / cache_name))
            return serialize_results(run_spec_text(text, tmp_path, **settings))

    return run_spec


def list_cache_entries():
    paths = Path(os.environ["RESTUDY_CACHE"], "fits").rglob("*")
    return [path for path in paths if path.is_file()]


def test_results_do_not_depend_on_the_number_of_workers(run_restarted):
    assert run_restarted(cache_name="one", jobs=1, audit=True) == run_restarted(
        cache_name="two", jobs=2, audit=True
    )


def test_a_fit_is_shared_by_seeds_and_a_rerun_fits_nothing(run_restarted, fitted_names):
    original = run_restarted()
    assert (fitted_names.count("pca"), fitted_names.count("knn")) == (1, 9)
    fitted_names.clear()
    assert run_restarted() == original
    assert fitted_names == []


def test_an_edit_recomputes_only_what_follows_it(run_restarted, fitted_names):
    run_restarted()
    fitted_names.clear()
    edited = run_restarted(SPEC.replace("k: 3", "k: 7"))
    assert set(fitted_names) == {"knn"}
    assert edited == run_restarted(SPEC.replace("k: 3", "k: 7"), cache_name="cold")


def test_damaged_entries_are_recomputed(run_restarted, fitted_names):
    original = run_restarted()
    for index, path in enumerate(list_cache_entries()):
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2] if index % 2 else content.replace(b"0", b"1"))
    fitted_names.clear()
    assert run_restarted() == original
    assert "pca" in fitted_names


def test_changed_data_invalidate_the_cache(run_restarted, tmp_path):
    original = run_restarted()
    write_tables(tmp_path, seed=1)
    assert original != run_restarted() == run_restarted(cache_name="cold")


def test_another_library_version_invalidates_the_cache(
    run_restarted, fitted_names, tmp_path, monkeypatch
):
    run_restarted()
    fitted_names.clear()
    (tmp_path / "site" / "numpy-99.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    monkeypatch.setattr(disk, "get_environment_hash", disk.get_environment_hash.__wrapped__)
    run_restarted()
    assert "pca" in fitted_names


def test_a_killed_run_resumes_while_another_shares_its_cache(run_restarted, tmp_path):
    (tmp_path / "study.yaml").write_text(SPEC)

    def start_run(output_directory):
        main = "from restudy.cli.app import main; main()"
        options = [
            "--offline",
            "--no-audit",
            "--seeds",
            "150",
            "--jobs",
            "1",
            "--out",
            output_directory,
        ]
        command = [sys.executable, "-c", main, "run", "study.yaml", *options]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)

    with start_run("killed") as killed:
        while killed.poll() is None and len(list_cache_entries()) < 5:
            time.sleep(0.01)
        killed.kill()
    assert not (tmp_path / "killed" / "small").exists()
    with start_run("resumed") as resumed:
        concurrent = run_restarted(seeds=150)
    assert resumed.returncode == 0
    stored = (tmp_path / "resumed" / "small" / "results.json").read_text()
    assert (
        stored.replace("study.yaml", "small")
        == concurrent
        == run_restarted(cache_name="cold", seeds=150)
    )


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_dask_gives_the_local_results_although_a_worker_is_killed(run_restarted):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        pids_to_kill = [cluster.workers[0].pid]

        def kill_worker_once(completed_count, total_count):
            if 0 < completed_count < total_count and pids_to_kill:
                os.kill(pids_to_kill.pop(), 9)

        remote = run_restarted(
            cache_name="dask",
            seeds=60,
            scheduler=cluster.scheduler_address,
            progress=kill_worker_once,
        )
    assert not pids_to_kill
    assert remote == run_restarted(cache_name="local", seeds=60)
