import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from restudy.core.metrics.registry import get_metrics
from restudy.core.target import BINARY_TARGETS
from restudy.errors import SpecError
from restudy.manual import reference_page
from restudy.manual.json_schema import build_study_schema
from restudy.manual.reference_page import render_reference_page
from restudy.spec.loader import parse_study
from restudy.spec.shipped import list_shipped_studies
from restudy.steps.base import Step

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
EXAMPLE = re.search(r"(?s)```yaml\n(.*?)```", (DOCS_DIRECTORY / "specs.md").read_text("utf-8"))[1]
REGENERATE_HINT = "Run `python -m restudy.manual docs`."


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(build_study_schema())


def matches_schema(validator, text):
    return validator.is_valid(json.loads(json.dumps(YAML(typ="safe").load(text))))


def is_loadable(text):
    try:
        return bool(parse_study(text))
    except SpecError:
        return False


def test_stored_reference_is_current():
    stored = (DOCS_DIRECTORY / "reference.md").read_text("utf-8")
    assert stored == render_reference_page(), REGENERATE_HINT


def test_stored_schema_is_current():
    # Names and descriptions only: versions of pydantic lay out the rest differently.
    def extract_documentation(text):
        return set(re.findall(r'"(\w+)": \{"|"description": ("(?:[^"\\]|\\.)*")', text))

    stored = json.dumps(json.loads((DOCS_DIRECTORY / "study.schema.json").read_bytes()))
    current = json.dumps(build_study_schema())
    assert extract_documentation(stored) == extract_documentation(current), REGENERATE_HINT


def test_reference_lists_every_registered_metric():
    section = render_reference_page().partition("\n## Metrics\n")[2]
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*) \|$", section))
    assert list(rows) == list(get_metrics())
    assert rows["ppv"] == "TP / (TP + FP). | two classes | higher | ±0.02"
    assert rows["fp"].endswith("| two classes | lower | the printed digits")


def test_reference_names_the_targets_of_restricted_steps_only():
    sections = dict(re.findall(r"(?s)### (\w+)\n(.*?)(?=\n##)", render_reference_page()))
    assert "**Suitable targets:** two classes." in sections["cascade"]
    assert "Suitable targets" not in sections["standardize"]


def test_reference_names_the_settings_that_restrict_the_targets(monkeypatch):
    class RestrictedStep(Step):
        """Suits only two classes at some settings."""

        name = "restricted"
        role = "select"
        by: Literal["anova", "auc"] = "anova"
        signed: bool = False

        def get_tags(self):
            tags = super().get_tags()
            is_binary = self.by == "auc" or self.signed
            return replace(tags, targets=BINARY_TARGETS) if is_binary else tags

    monkeypatch.setattr(reference_page, "get_step_types", lambda: {"restricted": RestrictedStep})
    expected = "**Suitable targets:** any; two classes with `by: auc` or `signed: true`."
    assert expected in render_reference_page()


def test_every_anchor_in_the_reference_page_resolves():
    page = render_reference_page()
    headings = {title.replace("\\", "").lower() for title in re.findall(r"(?m)^#+ (.*)$", page)}
    anchors = set(re.findall(r"\]\(#(\w+)\)", page))
    assert "stepoptions" in anchors
    assert anchors <= headings


def test_every_reference_in_the_schema_resolves():
    schema = build_study_schema()
    assert set(re.findall(r'"#/\$defs/([^"]+)"', json.dumps(schema))) == set(schema["$defs"])


@pytest.mark.parametrize("study_id", list_shipped_studies())
def test_shipped_studies_are_valid(validator, study_id):
    assert matches_schema(validator, list_shipped_studies()[study_id].read_text("utf-8"))


@pytest.mark.parametrize(
    ("old", "new", "is_valid"),
    [
        ("", "", True),
        ("k: 6", "k: {value: 6, basis: assumed, alternatives: [5]}", True),
        ("k: 6", "k: 6, id: six, basis: inferred, why: Figure 2", True),
        ("- standardize", "- {standardize: , fit_on: all}", True),
        ("- standardize", "- {value: standardize, basis: assumed}", True),
        ("- logistic", "- tune: {steps: [{knn: {k: {try: [1, 3]}}}]}", True),
        ("- logistic", "- best_of: {options: {a: [knn], b: logistic}}", True),
        ("her2_status: N", "her2_status: {not: P}, basis: assumed", True),
        ("- logistic", "- {use: last, with: {k: 3}}\nprotocols: {last: [{knn: {k: $k}}]}", True),
        ("k: 6", "k: six", False),
        ("k: 6", "k: 0", False),
        ("k: 6", "n: 6", False),
        ("k: 6", "k: {value: six, basis: assumed}", False),
        ("k: 6", "k: {value: 6, basis: guessed}", False),
        ("- logistic", "- logistc", False),
        ("- logistic", "- {id: last}", False),
        ("- logistic", "- tune: {steps: [{knn: {kk: 1}}]}", False),
        ("- standardize", "- genes", False),
        ("keep:", "kep:", False),
        ("source:", "sorce:", False),
        ("cohort: tnbc", "cohorts: tnbc", False),
    ],
)
def test_schema_agrees_with_the_loader(validator, old, new, is_valid):
    assert old in EXAMPLE
    text = EXAMPLE.replace(old, new)
    assert (matches_schema(validator, text), is_loadable(text)) == (is_valid, is_valid)
