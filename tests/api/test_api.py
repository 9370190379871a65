import pytest
from matplotlib.figure import Figure

import restudy
from restudy.errors import RestudyError
from tests.helpers.small_study import write_small_study
from tests.integrations.pipeline_helpers import run_documented_example


def test_run_returns_tables_figures_and_files(tmp_path):
    report = restudy.run(restudy.load(write_small_study(tmp_path)), offline=True, seeds=3)
    assert report.claims.loc["patients", ["obtained", "verdict"]].tolist() == [40, "reproduced"]
    assert report.cohorts.loc["patients", "features"] == 300
    assert report.findings[["analysis", "kind"]].to_numpy().tolist() == [["main", "selection"]]
    auc = report.scores.loc["main", "test.auc"]
    assert auc["as_published"] - auc["leak_free"] == pytest.approx(report.findings.share[0])
    assert isinstance(report.figures()["scores"], Figure)
    report_directory = report.write(tmp_path / "out").parent
    assert restudy.read(report_directory).claims.verdict.equals(report.claims.verdict)
    assert (
        restudy.load(report_directory / "leak_free.yaml").base_directory.resolve()
        == tmp_path.resolve()
    )
    assert "**Do its numbers add up?**" in report._repr_markdown_()


def test_check_returns_the_same_tables():
    report = restudy.check("hastie2009")
    assert report.findings.kind.tolist() == ["selection"]
    assert report.scores.empty
    assert report.contradictions.empty
    assert "message" in report.contradictions


def test_data_directories_default_to_the_environment_variable(tmp_path, monkeypatch):
    spec_path = write_small_study(tmp_path / "data").rename(tmp_path / "small.yaml")
    monkeypatch.setenv("RESTUDY_DATA", str(tmp_path / "data"))
    assert restudy.run(spec_path, offline=True, audit=False).cohorts.samples.tolist() == [40]


@pytest.mark.parametrize("options", [{"seeds": 0}, {"jobs": 0}, {"effort": "max"}, {"data": "nil"}])
def test_invalid_arguments_are_rejected(options):
    with pytest.raises(RestudyError, match=next(iter(options))):
        restudy.run("hastie2009", offline=True, **options)


def test_the_documented_pipeline_audit_finds_both_leaks():
    report = run_documented_example(example_count=1)
    assert set(report.findings.kind) == {"preprocessing", "selection"}
