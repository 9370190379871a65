"""Times restudy and another implementation on the same input, in CPU seconds on one thread."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

MISSING_PACKAGE_STATUS = 42


def measure_r_seconds(code, *, packages=(), setup="", round_count=3, **arrays):
    """Return the minimum CPU seconds of `code` in R. Skip the test if R or a package is missing.

    Each of `arrays` becomes a numeric vector or matrix in R. `setup` runs once, and is not timed.
    """
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    lines = [f"if (!require({name})) quit(status = {MISSING_PACKAGE_STATUS})" for name in packages]
    with tempfile.TemporaryDirectory() as directory:
        for name, values in arrays.items():
            array = np.asarray(values, dtype=np.float64)
            array.T.tofile(Path(directory, name))
            lines.append(f"{name} <- readBin('{name}', 'double', {array.size})")
            if array.ndim == 2:
                lines.append(f"dim({name}) <- c{array.shape}")
        lines += [
            setup,
            f".times <- replicate({round_count}, sum(system.time({{\n{code}\n}})[1:2]))",
            "writeLines(format(min(.times)), '.seconds')",
        ]
        Path(directory, "peer.R").write_text("\n".join(lines), encoding="utf-8")
        process = subprocess.run(
            ["Rscript", "peer.R"],
            cwd=directory,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if process.returncode == MISSING_PACKAGE_STATUS:
            pytest.skip(f"needs the R packages {', '.join(packages)}")
        assert process.returncode == 0, process.stderr
        return float(Path(directory, ".seconds").read_text(encoding="utf-8"))


def measure_cpu_seconds(function, round_count=3):
    """Return the minimum CPU seconds of `function()`, which excludes imports and compilation."""
    durations = []
    with threadpool_limits(1):
        for _ in range(round_count):
            start_time = time.process_time()
            function()
            durations.append(time.process_time() - start_time)
    return min(durations)


def compare_with_peers(benchmark, function, peer_seconds, round_count=3):
    """Time `function()`, and return its speedup over the fastest of `peer_seconds`, by name."""
    seconds = benchmark.pedantic(measure_cpu_seconds, (function, round_count), rounds=1)
    speedup = min(peer_seconds.values()) / seconds
    benchmark.extra_info.update(ours=seconds, peers=peer_seconds, ratio=speedup)
    peers = ", ".join(f"{name} {duration:.3g}" for name, duration in peer_seconds.items())
    print(f"\n{benchmark.name}: restudy {seconds:.3g} CPU s; {peers}; {speedup:.1f}x")
    return speedup
