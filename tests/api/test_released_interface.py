"""Everything that the documentation of release b471c19 shows, or that it wrote, still works.

The archive holds this project's own files at commit b471c19, unedited: studies/, examples/,
docs/study.schema.json, and each report's results.json and leak_free.yaml. Never regenerate it
from a later commit, and remove nothing from the lists below.
"""

import dataclasses
import inspect
import json
import subprocess
import sys
import tarfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import typer
from matplotlib.figure import Figure

import restudy
from restudy.cli.app import app
from restudy.integrations import pytest_plugin
from restudy.manual.json_schema import build_study_schema
from restudy.report.diff.comparison import compare_results
from restudy.report.figures import figures_of
from restudy.report.store import read_results, serialize_results
from restudy.steps import base
from tests.api.installed_package import assert_winsorize_is_audited
from tests.report.example_results import render_page_without_figures

ARCHIVE_PATH = Path(__file__).with_name("release_b471c19.tar.xz")
STUDY_IDS = ["fournier2019", "hajri2025", "han2021", "hastie2009", "lamprou2026", "valentin2025"]

NAMES_BY_MODULE = {
    "restudy": "Report audit_pipeline check load read run",
    "restudy.errors": "RestudyError",
    "restudy.report.figures": "figures_of",
    "restudy.report.store": "read_results",
    "restudy.results": "Finding Price Results",
    "restudy.stats.arrays": "Floats Ints Texts",
    "restudy.steps.base": "GENE_INFO Calibrator Synthesiser",
}
STEP_INTERFACE = {
    "Samples": "values features classes given_labels columns scale counts labels binary_labels",
    "Context": "seed references rng",
    "Learned": "values exhibits notes",
    "Step": "leak accepts_missing scales reads_counts effort_floors once departure learns "
    "uses_labels random columns references",
    "Fitted": "learned",
    "FittedTransform": "apply",
    "Transform": "role adds_features fit output_scale one_at_a_time",
    "Selection": "ranking count report learned",
    "Selector": "role fit",
    "FittedAnnotator": "apply",
    "Annotator": "role fit",
    "Resampler": "role resample",
    "Synthesiser": "role synthesise",
    "FittedModel": "apply importances narrowed",
    "Model": "role served fit",
    "Describer": "role describe",
    "Explainer": "role explain",
}
PARAMETERS = [
    # The function, its positional parameters in order, and its keyword parameters.
    (restudy.load, "study", ""),
    (restudy.check, "study", ""),
    (restudy.run, "study", "data offline seeds jobs effort audit allow_missing"),
    (restudy.read, "path", ""),
    (
        restudy.audit_pipeline,
        "pipeline X y",
        "before_split split positive samples patient seeds jobs id",
    ),
    (restudy.Report.figures, "self analysis", ""),
    (restudy.Report.write, "self out", ""),
]
OPTIONS_BY_COMMAND = {
    "list": "",
    "inspect": "--json --platform --data --offline",
    "new": "--out --outcome --positive --platform --data --offline",
    "check": "--json --fail-on --data --offline",
    "run": "--out --seeds --jobs --scheduler --effort --no-audit --allow-missing --fail-on "
    "--data --offline",
    "fetch": "--out --data --offline",
    "diff": "--save-baseline",
    "schema": "",
}
ENVIRONMENT_VARIABLES = {"--data": "RESTUDY_DATA", "--offline": "RESTUDY_OFFLINE"}
PYTEST_OPTIONS = [
    "--restudy STUDY",
    "--restudy-results DIR",
    "--restudy-seeds N",
    "--restudy-data DIR",
    "--restudy-offline",
    "--restudy-jobs N",
]


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.mark.parametrize(("module_name", "names"), NAMES_BY_MODULE.items())
def test_import_paths_resolve(module_name, names):
    module = import_module(module_name)
    assert [name for name in names.split() if not hasattr(module, name)] == []


@pytest.mark.parametrize(("class_name", "members"), STEP_INTERFACE.items())
def test_the_step_interface_has_its_members(class_name, members):
    cls = getattr(base, class_name)
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    assert set(members.split()) <= {*dir(cls), *(field.name for field in fields)}


@pytest.mark.parametrize(("function", "positional", "keywords"), PARAMETERS)
def test_functions_accept_their_parameters(function, positional, keywords):
    names = positional.split()
    arguments = inspect.signature(function).bind(*names, **dict.fromkeys(keywords.split()))
    assert [arguments.arguments[name] for name in names] == names


def test_a_report_has_its_attributes(release_directory, tmp_path):
    report = restudy.read(release_directory / "reports" / "hastie2009")
    for name in ("claims", "contradictions", "findings", "cohorts", "scores"):
        assert isinstance(getattr(report, name), pd.DataFrame)
    assert {"published", "obtained", "verdict"} <= set(report.claims)
    assert {"kind", "step", "share"} <= set(report.findings)
    assert report.scores.index.names == ["analysis", "arm"]
    assert {"as_published", "leak_free", "shuffled"} <= set(report.scores.index.unique("arm"))
    assert isinstance(report.figures()["scores"], Figure)
    assert isinstance(figures_of(report.results)["scores"], Figure)
    assert report.write(tmp_path) == tmp_path / "hastie2009" / "report.md"
    file_names = {"report.md", "figures", "results.json", "leak_free.yaml", "restudy-manifest.json"}
    assert file_names <= {path.name for path in (tmp_path / "hastie2009").iterdir()}


@pytest.mark.parametrize(("command_name", "options"), OPTIONS_BY_COMMAND.items())
def test_commands_accept_their_options(command_name, options):
    command = typer.main.get_command(app).commands[command_name]
    variables = {
        option: parameter.envvar
        for parameter in command.params
        for option in (*parameter.opts, *parameter.secondary_opts)
    }
    for option in options.split():
        assert variables[option] == ENVIRONMENT_VARIABLES.get(option)


def test_the_executable_modules_run(tmp_path):
    for arguments in (["restudy", "--version"], ["restudy.manual", tmp_path]):
        subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)
    assert {"reference.md", "study.schema.json"} <= {path.name for path in tmp_path.iterdir()}


def test_the_pytest_plugin_declares_its_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert pytest.main(["--help"], [pytest_plugin]) == 0
    help_text = capsys.readouterr().out.replace("=", " ")
    assert [option for option in PYTEST_OPTIONS if option not in help_text] == []


def find_lost_values(stored, current, path=""):
    """Yield the path of each value of the JSON tree `stored` that `current` lacks or changed."""
    if isinstance(stored, dict) and isinstance(current, dict) and stored.keys() <= current.keys():
        for key, value in stored.items():
            yield from find_lost_values(value, current[key], f"{path}/{key}")
    elif isinstance(stored, list) and isinstance(current, list) and len(stored) == len(current):
        for index, value in enumerate(stored):
            yield from find_lost_values(value, current[index], f"{path}/{index}")
    elif stored != current:
        yield path


@pytest.mark.parametrize("study_id", STUDY_IDS)
def test_results_round_trip_render_and_compare(release_directory, study_id):
    path = release_directory / "reports" / study_id / "results.json"
    results = read_results(path)
    stored = json.loads(path.read_text("utf-8"))
    assert list(find_lost_values(stored, json.loads(serialize_results(results)))) == []
    assert str(results.paper.year) in render_page_without_figures(results)
    assert restudy.Report(results).figures()

    rerun = read_results(path)
    comparison = compare_results(results, rerun)
    assert comparison.is_comparable
    assert not comparison.has_drift
    rerun.claims.pop()
    assert compare_results(results, rerun).has_drift


@pytest.mark.parametrize("study_id", STUDY_IDS)
def test_specs_load_with_every_analysis_and_claim(release_directory, study_id):
    report_directory = release_directory / "reports" / study_id
    results = read_results(report_directory)
    study = restudy.load(release_directory / "studies" / f"{study_id}.yaml")
    assert study.paper == results.paper
    assert list(study.analyses) == list(results.analyses)
    assert [claim.id for claim in study.claims] == [claim.id for claim in results.claims]

    leak_free_study = restudy.load(report_directory / "leak_free.yaml")
    assert leak_free_study.id == f"{study_id}-leak-free"
    assert leak_free_study.analyses
    assert leak_free_study.analyses.keys() <= study.analyses.keys()


def collect_schema_children(schema, nodes):
    """Return the subschemas of `nodes` by key, following references and unions.

    `[]` is the key of a list's items, `*` that of a mapping's values, and `=VALUE` that of an
    enumerated value.
    """
    children, pending, visited = defaultdict(list), list(nodes), set()
    while pending:
        node = pending.pop()
        if not isinstance(node, dict) or id(node) in visited:
            continue
        visited.add(id(node))
        if "$ref" in node:
            pending.append(schema["$defs"][node["$ref"].removeprefix("#/$defs/")])
        pending += [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]
        entries = [
            *node.get("properties", {}).items(),
            *(("[]", child) for child in [node.get("items"), *node.get("prefixItems", ())]),
            *(("*", child) for child in node.get("patternProperties", {}).values()),
            ("*", node.get("additionalProperties")),
        ]
        for key, child in entries:
            if isinstance(child, dict):
                children[key].append(child)
        for value in [node["const"]] if "const" in node else node.get("enum", ()):
            children[f"={value}"] = []
    return children


def find_lost_keys(released_schema, current_schema):
    """Yield a path to each key and enumerated value that only `released_schema` has."""
    pending, visited = [("", [released_schema], [current_schema])], set()
    for path, released_nodes, current_nodes in pending:  # Breadth first: it grows in the loop.
        identity = (frozenset(map(id, released_nodes)), frozenset(map(id, current_nodes)))
        if identity in visited:
            continue
        visited.add(identity)
        current_children = collect_schema_children(current_schema, current_nodes)
        for key, nodes in collect_schema_children(released_schema, released_nodes).items():
            if key in current_children:
                pending.append((f"{path}/{key}", nodes, current_children[key]))
            else:
                yield f"{path}/{key}"


def test_every_spec_key_is_accepted(release_directory):
    text = (release_directory / "docs" / "study.schema.json").read_text("utf-8")
    assert list(find_lost_keys(json.loads(text), build_study_schema())) == []
    # The comparison reaches a step's settings and their enumerated values.
    edited = json.loads(text.replace('"mojena_k"', '"removed"').replace('"ward"', '"removed"'))
    lost_keys = find_lost_keys(edited, build_study_schema())
    assert {path.rpartition("/")[2] for path in lost_keys} == {"removed", "=removed"}


def test_the_example_package_runs_unchanged(release_directory, tmp_path):
    assert_winsorize_is_audited(release_directory / "examples" / "winsorize", tmp_path)
