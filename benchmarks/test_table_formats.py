"""CPU time to load a table in each format at two sizes, and a large CSV against pandas."""

import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.tables.feature_table import FeatureTableRequest, read_feature_table
from restudy.spec.schema.file_specs import TableLayout
from tests.helpers.table_files import FORMAT_ENCODERS

SHAPES = {"usual": (5_000, 100), "tenfold": (20_000, 250)}
"""Features and samples."""
LARGE_SHAPE = 20_000, 1_500
MEASUREMENT_SCRIPT = """
import json, pathlib, time
{setup}
start = time.process_time()
shape = {expression}.shape
seconds = time.process_time() - start
kilobytes = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([sorted(shape), seconds, int(kilobytes) * 1024 / 1e6]))
"""
COHORT_SETUP = """
import pandas
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.spec.schema.cohort_spec import CohortSpec
spec = CohortSpec(table=dict(features="x", samples="s"), outcome=dict(column="y", positive="1"))
locator = FileLocator(spec_directory=pathlib.Path.cwd(), offline=True)
"""


def make_frame(feature_count, sample_count):
    values = np.random.default_rng(0).normal(8, 2, (feature_count, sample_count)).round(4)
    names = [f"G{index}" for index in range(feature_count)]
    return pd.DataFrame(values, names, [f"S{index}" for index in range(sample_count)])


def measure_process(directory, setup, expression):
    """Return the sorted shape of `expression`, its CPU seconds, and the process's peak MB."""
    script = MEASUREMENT_SCRIPT.format(setup=setup, expression=expression)
    return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=directory))


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("file_format", FORMAT_ENCODERS)
@pytest.mark.parametrize("size", SHAPES)
def test_read_table(benchmark, tmp_path, size, file_format):
    frame, layout = make_frame(*SHAPES[size]), TableLayout()
    request = FeatureTableRequest([{name: name for name in frame.columns}], layout)
    path = tmp_path / "x"

    def read_table():
        return read_feature_table(read_cell_grid(path, layout), request)

    path.write_bytes(FORMAT_ENCODERS[file_format](frame.head(3)))
    read_table()  # Imports the format's library.
    path.write_bytes(FORMAT_ENCODERS[file_format](frame))
    benchmark.group = "table, {:,} x {:,}".format(*frame.shape)
    np.testing.assert_array_equal(benchmark.pedantic(read_table).values, frame.T)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("sample_axis", ["columns", "rows"])
@pytest.mark.parametrize("number_format", ["{:.3f}", "{!r}"], ids=["3 decimals", "17 digits"])
def test_large_csv(tmp_path, monkeypatch, number_format, sample_axis):
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path / "cache"))
    features, ids = (
        [f"{prefix}{i}" for i in range(n)] for prefix, n in zip("GS", LARGE_SHAPE, strict=True)
    )
    row_names, header = (features, ids) if sample_axis == "columns" else (ids, features)
    # Formatting every row anew would take longer than the measurement.
    distinct_rows = np.random.default_rng(0).normal(8, 2, (50, len(header))).tolist()
    lines = [",".join(map(number_format.format, row)) for row in distinct_rows]
    with (tmp_path / "x").open("w") as file:
        file.write(",".join(["id", *header]) + "\n")
        file.writelines(f"{name},{lines[i % len(lines)]}\n" for i, name in enumerate(row_names))
    (tmp_path / "s").write_text(
        "id,y\n" + "".join(f"{name},{i % 2}\n" for i, name in enumerate(ids))
    )
    shape, seconds, megabytes = measure_process(
        tmp_path, COHORT_SETUP, 'load_cohort("c", dict(c=spec), locator).values'
    )
    _, pandas_seconds, pandas_megabytes = measure_process(
        tmp_path, "import pandas", 'pandas.read_csv("x", index_col=0)'
    )
    (tmp_path / "x").unlink()
    print(f"restudy: {seconds:.1f} CPU seconds, {megabytes:.0f} MB")
    print(f"pandas: {pandas_seconds:.1f} CPU seconds, {pandas_megabytes:.0f} MB")
    assert shape == sorted(LARGE_SHAPE)
    assert megabytes <= 3 * 8 * np.prod(LARGE_SHAPE) / 1e6 + 400
