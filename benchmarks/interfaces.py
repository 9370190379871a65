"""Wall time of each command and of the Python API, on a small, a tall and a wide table.

python -m benchmarks.interfaces
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from tabulate import tabulate

SHAPES = ((100, 2_000), (5_000, 2_000), (50, 200_000))
COMMANDS = {
    "inspect": "inspect expr.csv",
    "new": "new expr.csv clinical.csv --out study.yaml",
    "check": "check study.yaml",
    "fetch": "fetch study.yaml --offline",
    "run, 10 seeds": "run study.yaml --seeds 10 --offline",
    "run again": "run study.yaml --seeds 10 --offline --out again",
    "diff": "diff reports again",
}


def measure_wall_seconds(function, *args, **kwargs):
    """Return the duration of one call, to a tenth of a second."""
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return round(time.perf_counter() - start_time, 1)


def write_tables(shape, directory):
    """Write expr.csv and clinical.csv for `shape`, (samples, features). Return their content."""
    ids = [f"s{index}" for index in range(shape[0])]
    values = np.random.default_rng(0).normal(8, 1, shape).round(3)
    features = pd.DataFrame(values, ids).add_prefix("g")
    outcome = pd.Series(np.where(np.arange(shape[0]) % 3, "RD", "pCR"), ids, name="response")
    table = {"gene": features.columns.tolist(), **dict(zip(ids, values, strict=True))}
    pyarrow.csv.write_csv(pa.table(table), directory / "expr.csv")
    outcome.to_csv(directory / "clinical.csv", index_label="id")
    return features, outcome


def measure_interfaces(shape, directory):
    """Return one row of the table: the wall seconds of each command and of `audit_pipeline`."""
    from sklearn.feature_selection import SelectKBest
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import Pipeline

    import restudy

    features, outcome = write_tables(shape, directory)
    os.environ["RESTUDY_CACHE"] = str(directory / "cache")
    executable = [sys.executable, "-c", "from restudy.cli.app import main; main()"]
    row = {"samples x features": f"{shape[0]:,} x {shape[1]:,}"}
    for name, arguments in COMMANDS.items():
        command = [*executable, *arguments.split()]
        row[name] = measure_wall_seconds(
            subprocess.run, command, cwd=directory, check=True, capture_output=True
        )
    pipeline = Pipeline([("genes", SelectKBest(k=20)), ("model", LogisticRegression(max_iter=999))])
    row["audit_pipeline, 10 seeds"] = measure_wall_seconds(
        restudy.audit_pipeline,
        pipeline,
        features,
        outcome,
        before_split=["genes"],
        positive="pCR",
        seeds=10,
    )
    return row


def main():
    rows = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as temporary_directory:
            rows.append(measure_interfaces(shape, Path(temporary_directory)))
    print(tabulate(rows, headers="keys", tablefmt="github"))


if __name__ == "__main__":
    main()
