"""The kernel decorator: its disk cache, and its release of the GIL."""

import os
import subprocess
import sys

import pytest

IMPORT_DECORATOR = "from restudy.stats.kernels.compilation import compile_kernel\n"
SCRIPT = "from example.caller import call; print(call(1), len(call.stats.cache_hits))"


@pytest.fixture
def package_directory(tmp_path):
    directory = tmp_path / "example"
    directory.mkdir()
    sources = {
        "__init__": "",
        "constants": "OFFSET = 1\n",
        "callee": f"{IMPORT_DECORATOR}from example import constants\n"
        "@compile_kernel\ndef add_offset(x): return x + constants.OFFSET\n",
        "caller": f"{IMPORT_DECORATOR}from example.callee import add_offset\n"
        "@compile_kernel\ndef call(x): return add_offset(x)\n",
    }
    for name, source in sources.items():
        (directory / f"{name}.py").write_text(source)
    return directory


def run_kernel(package_directory, **environment):
    """Return the kernel's result and its number of cache hits, from a new process."""
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT],
        cwd=package_directory.parent,
        env={**os.environ, "NUMBA_CACHE_DIR": "", **environment},
    )
    return tuple(map(int, output.split()))


def test_kernel_is_cached_until_an_indirectly_imported_module_changes(package_directory):
    assert run_kernel(package_directory) == (2, 0)
    assert run_kernel(package_directory) == (2, 1)
    (package_directory / "constants.py").write_text("OFFSET = 5\n")
    assert run_kernel(package_directory) == (6, 0)


def test_kernel_runs_without_a_writable_cache_directory(package_directory):
    # A file at the directory's path also blocks root, which permissions do not.
    blocking_file = package_directory / "__pycache__"
    blocking_file.touch()
    home = str(blocking_file)
    assert run_kernel(package_directory, HOME=home, XDG_CACHE_HOME=home) == (2, 0)


def test_another_thread_can_end_the_process_during_a_kernel(package_directory):
    source = f"""{IMPORT_DECORATOR}import os, threading, time, numpy

@compile_kernel
def loop_forever(state):
    while state[0] >= 0:
        state[:] = state[0] % 7 + 1

def exit_once_started(state):
    while not state[0]:
        time.sleep(0.01)
    os._exit(3)

state = numpy.zeros(8)
threading.Thread(target=exit_once_started, args=(state,), daemon=True).start()
loop_forever(state)
"""
    (package_directory / "looping.py").write_text(source)
    command = [sys.executable, "-m", "example.looping"]
    assert subprocess.run(command, cwd=package_directory.parent, timeout=120).returncode == 3
