"""`restudy check` rejects a step that does not suit the cohort's target."""

import pytest

from restudy.cli.app import main

SPEC_TEMPLATE = """\
id: subtypes
paper: {title: Subtypes}
cohorts:
  main:
    table: {features: expr.csv, samples: clinical.csv}
    outcome: OUTCOME
analyses:
  a:
    cohort: main
    steps:
      - split: {test: 0.3}
      - cascade: {stages: {first: [logistic], second: [knn]}}
"""


@pytest.fixture
def run_check(tmp_path, monkeypatch, capsys):
    """Return a function from an `outcome` to the command's exit status and its error output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RESTUDY_OFFLINE", "1")

    def run_command(outcome):
        (tmp_path / "study.yaml").write_text(SPEC_TEMPLATE.replace("OUTCOME", outcome))
        with pytest.raises(SystemExit) as exit_info:
            main(["check", "study.yaml"])
        return exit_info.value.code, " ".join(capsys.readouterr().err.split())

    return run_command


@pytest.mark.parametrize("outcome", ["{column: type, classes: [a, b, c]}", "{column: type}"])
def test_cascade_on_three_classes_is_an_error_that_names_the_step_and_line(run_check, outcome):
    exit_status, error_output = run_check(outcome)
    assert exit_status == 2
    assert "line 12: in cascade: it needs two classes" in error_output
    assert "'main' has three or more classes" in error_output


@pytest.mark.parametrize(
    "outcome", ["{column: type, classes: [a, b]}", "{column: type, positive: a}"]
)
def test_cascade_on_two_classes_is_accepted(run_check, outcome):
    assert run_check(outcome) == (0, "")
