"""Worker processes exit with their parent, and never run an outdated step."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.helpers.in_memory_studies import TABLE_COHORT, build_spec_text, write_tables

STEP_MODULE = """
from restudy.steps.preprocessing.scaling import Pca

class Plugin(Pca):
    name = "plugin"

    def fit(self, samples, context):
        import plugin_helper
        plugin_helper.run()
        return super().fit(samples, context)
"""
RUN_SCRIPT = """
import pathlib, restudy

def run():
    restudy.run("study.yaml", offline=True, audit=False, seeds=4, jobs=2)
"""


@pytest.fixture
def start_script(tmp_path):
    """Return a function that runs a script beside a study with an installed step."""
    write_tables(tmp_path)
    steps = "[{split: {folds: 2}}, {plugin: {components: 2}}, {knn: {k: 3}}]"
    (tmp_path / "study.yaml").write_text(build_spec_text(steps, TABLE_COHORT))
    (tmp_path / "plugin.py").write_text(STEP_MODULE)
    (metadata := tmp_path / "plugin-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[restudy.steps]\nplugin = plugin:Plugin\n")

    def start(script, helper_statement):
        helper = f"import os, time\ndef run(): {helper_statement}\n"
        (tmp_path / "plugin_helper.py").write_text(helper)
        return subprocess.Popen([sys.executable, "-B", "-c", RUN_SCRIPT + script], cwd=tmp_path)

    return start


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_workers_and_resource_trackers_exit_with_the_parent(start_script, tmp_path, signal_name):
    with start_script("run()", "open('started', 'w').close(); time.sleep(300)") as parent:
        wait_until(lambda: (tmp_path / "started").exists() or parent.poll() is not None)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(signal.Signals[signal_name])
    try:
        assert len(children) >= 3
        wait_until(lambda: not any(map(is_running, children)), timeout=60)
    finally:
        for child in filter(is_running, children):
            child.kill()


def test_a_second_run_in_one_process_uses_an_edited_step(start_script, tmp_path):
    script = """
run()
helper = pathlib.Path("plugin_helper.py")
helper.write_text(helper.read_text().replace("original", "edited"))
run()
"""
    with start_script(script, "open('original', 'w').close()") as process:
        assert process.wait() == 0
    assert (tmp_path / "original").exists()
    assert (tmp_path / "edited").exists()
