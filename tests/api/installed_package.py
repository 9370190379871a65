"""Runs a study with a package of steps that only a subprocess sees as installed."""

import json
import os
import subprocess
import sys
import tomllib

SCRIPT = """
import sys
import restudy
from restudy.manual.json_schema import build_study_schema

assert "step.winsorize" in build_study_schema()["$defs"]
print(restudy.run(sys.argv[1], offline=True).results.model_dump_json())
"""


def assert_winsorize_is_audited(package_directory, site_directory):
    """Declare the package's entry points in `site_directory`, and run its study.yaml."""
    project = tomllib.loads((package_directory / "pyproject.toml").read_text())["project"]
    metadata_directory = site_directory / "restudy_winsorize-0.1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: restudy-winsorize\nVersion: 0.1.0\n")
    lines = []
    for group, entry_points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in entry_points.items())]
    (metadata_directory / "entry_points.txt").write_text("\n".join(lines))
    search_path = [str(site_directory), str(package_directory), os.environ.get("PYTHONPATH")]
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, package_directory / "study.yaml"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    audit = json.loads(process.stdout)["audit"]["main"]
    assert [(f["kind"], f["step"]) for f in audit["findings"]] == [("preprocessing", "winsorize")]
    assert "test.auc" in audit["leak_free"]
