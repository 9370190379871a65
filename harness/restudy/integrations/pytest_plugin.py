"""`pytest --restudy STUDY`: each claim is a test that compares a rerun with committed results.

pytest loads this module in every project that has restudy installed, so it imports the rest only
if `--restudy` is given.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from restudy.errors import RestudyError

if TYPE_CHECKING:
    from restudy.report.diff.comparison import ResultsDiff
    from restudy.report.diff.rows import DiffRow
    from restudy.spec.study import Study

OTHER_RESULTS = "(findings, scores and cohorts)"
"""The name of the one test that covers everything but the claims."""


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare the `--restudy*` options."""
    add = parser.getgroup("restudy").addoption
    add("--restudy", action="append", default=[], metavar="STUDY", help="Test a study's claims.")
    add("--restudy-results", default="reports", metavar="DIR", help="The committed reports.")
    add("--restudy-data", action="append", default=[], metavar="DIR", help="As --data.")
    add("--restudy-offline", action="store_true", help="Never use the network.")
    add("--restudy-seeds", type=int, metavar="N", help="Rerun on the first N seeds only.")
    add("--restudy-jobs", type=int, default=1, metavar="N", help="Workers for the rerun.")


def pytest_configure(config: pytest.Config) -> None:
    """Register the `restudy` marker."""
    config.addinivalue_line("markers", "restudy: a claim of a study that --restudy names")


@pytest.hookimpl(tryfirst=True)  # Before -k and -m deselect items.
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Append the tests of each named study. Raise UsageError if none of them loads."""
    names = dict.fromkeys(session.config.getoption("--restudy"))
    errors = []
    for name in names:
        from restudy import api

        try:
            study = api.load(name)
            collector = StudyCollector.from_parent(
                session, name=study.id, nodeid=study.id, study=study
            )
        except Exception as error:
            cause = error if isinstance(error, RestudyError) else repr(error)
            errors.append(message := f"--restudy {name}: {cause}")
            items.append(LoadFailure.from_parent(session, name=name, nodeid=name, message=message))
        else:
            items.extend(session.genitems(collector))
    if names and len(errors) == len(names):
        raise pytest.UsageError(*errors)


class LoadFailure(pytest.Item):
    """Fails in place of a study that cannot be loaded, so that the other studies still run."""

    def __init__(self, message: str, **node_options: Any) -> None:
        super().__init__(**node_options)
        self.message = message
        self.add_marker("restudy")

    def runtest(self) -> None:
        pytest.fail(self.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


class StudyCollector(pytest.Collector):
    """The tests of one study, which share one rerun and its comparison with the baseline."""

    def __init__(self, study: Study, **node_options: Any) -> None:
        from restudy import api

        super().__init__(**node_options)
        self.study = study
        self.report_directory = Path(self.config.getoption("--restudy-results"), self.study.id)
        self.committed = api.read(self.report_directory).results
        self.claim_ids = [c.id for c in study.claims] + [c.id for c in self.committed.claims]
        self.comparison: ResultsDiff
        self.unchecked_reasons: dict[str, str] = {}
        self.add_marker("restudy")

    def collect(self) -> Iterator[ClaimTest]:
        for name in dict.fromkeys([*self.claim_ids, OTHER_RESULTS]):
            yield ClaimTest.from_parent(self, name=name)

    def get_test_name(self, row: DiffRow) -> str:
        """Return the test that covers `row`. A saved baseline's extra claims have no test."""
        return row.id if row.kind == "claim" and row.id in self.claim_ids else OTHER_RESULTS

    def setup(self) -> None:
        """Rerun the study with the settings of its committed results."""
        from restudy import api
        from restudy.report.diff.baseline_lookup import compare_with_baseline

        get_option, provenance = self.config.getoption, self.committed.provenance
        try:
            rerun = api.run(
                self.study,
                data=get_option("--restudy-data"),
                offline=get_option("--restudy-offline"),
                seeds=get_option("--restudy-seeds") or provenance.seeds,
                jobs=get_option("--restudy-jobs"),
                effort="paper" if provenance.effort == "paper" else "default",
                audit=not provenance.has_option("--no-audit"),
                allow_missing=provenance.has_option("--allow-missing"),
            )
            self.comparison = compare_with_baseline(self.report_directory, rerun.results)
        except RestudyError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.unchecked_reasons = {
            c.id: c.reason for c in rerun.results.claims if c.verdict == "not_checked"
        }


class ClaimTest(pytest.Item):
    """Fails if the claim of this name drifted, or for OTHER_RESULTS if anything else did."""

    def runtest(self) -> None:
        assert isinstance(self.parent, StudyCollector)
        comparison = self.parent.comparison
        if not comparison.is_comparable:
            pytest.fail(f"Not comparable. {comparison.unchecked_reason}", pytrace=False)
        rows = [row for row in comparison.rows if self.parent.get_test_name(row) == self.name]
        errors = [f"{r.id}: was {r.before}, is {r.after}: {r.note}" for r in rows if r.has_drift]
        if self.name == OTHER_RESULTS:
            errors += comparison.omissions
        if errors:
            pytest.fail("\n".join(errors), pytrace=False)
        if self.name != OTHER_RESULTS and not any(row.has_value for row in rows):
            reason = self.parent.unchecked_reasons.get(self.name, "Neither run has a value for it.")
            pytest.skip(f"Not checked. {reason}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid
