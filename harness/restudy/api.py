"""The Python API, which the command line and the pytest plugin call too.

`import restudy` exposes its public names. pandas and the runner are imported on use, so that
`restudy check` starts quickly.
"""

# Keeps `inspect.signature` working although some annotations name modules that are not imported.
from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from restudy import limits
from restudy.audit.protocol.leak_free_spec import rebase_leak_free_spec
from restudy.data.download.file_locator import FileLocator
from restudy.engine.budget import Effort
from restudy.errors import RestudyError, suggest_name
from restudy.report import markup
from restudy.report.coverage import generate_limitations
from restudy.report.output.ownership import LoadedStudy, SpecOrigin, load_with_origin
from restudy.report.store import read_results
from restudy.report.summary import build_summary_answers, get_variant_scores
from restudy.results import (
    ClaimResult,
    CohortResult,
    Contradiction,
    Finding,
    Record,
    Results,
    Uncertainty,
)
from restudy.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

type StrPath = str | PathLike[str]

_FALSE_VALUES = ("", "0", "false", "f", "no", "n", "off")
"""The values that turn an environment variable off, as the command line reads them."""


@dataclass(frozen=True, repr=False)
class Report:
    """The results of a run or a check, as tables, figures and files."""

    results: Results
    """The content of results.json."""
    spec_directory: Path | None = None
    """Where the spec's relative paths start, so that leak_free.yaml can refer to its files."""
    origin: SpecOrigin | None = None
    """The spec file, which decides whether `write` may replace a report."""

    @property
    def claims(self) -> pd.DataFrame:
        """One row per published value, indexed by claim id."""
        return _build_frame(ClaimResult, self.results.claims).set_index("id")

    @property
    def contradictions(self) -> pd.DataFrame:
        """One row per set of published values that cannot all hold."""
        return _build_frame(Contradiction, self.results.contradictions)

    @property
    def cohorts(self) -> pd.DataFrame:
        """One row per cohort, indexed by name."""
        cohorts = self.results.cohorts
        frame = _build_frame(CohortResult, cohorts.values())
        return frame.set_axis(list(cohorts)).rename_axis("cohort")

    @property
    def findings(self) -> pd.DataFrame:
        """One row per finding and analysis. The analysis is "" for a finding about a cohort."""
        rows = [(name, f) for name, audit in self.results.audit.items() for f in audit.findings]
        rows += [("", finding) for finding in self.results.cohort_findings]
        frame = _build_frame(Finding, (finding for _, finding in rows))
        frame.insert(0, "analysis", [name for name, _ in rows])
        return frame

    @property
    def scores(self) -> pd.DataFrame:
        """Means over seeds: a column per score, and a row per analysis and protocol variant.

        The levels of the index are named `analysis` and `arm`.
        """
        import pandas as pd

        rows = {
            (name, "as_published"): {key: spread.mean for key, spread in analysis.scores.items()}
            for name, analysis in self.results.analyses.items()
            if analysis.scores
        }
        for name, audit in self.results.audit.items():
            for variant_name, scores in get_variant_scores(audit).items():
                rows[name, variant_name] = rows.get((name, variant_name), {}) | scores
        index = pd.MultiIndex.from_tuples(list(rows), names=["analysis", "arm"])
        return pd.DataFrame(list(rows.values()), index=index).sort_index()

    @property
    def uncertainty(self) -> pd.DataFrame:
        """The confidence interval and permutation p, indexed by `analysis` and `address`."""
        import pandas as pd

        rows = {
            (name, address): uncertainty
            for name, audit in self.results.audit.items()
            for address, uncertainty in audit.uncertainty.items()
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["analysis", "address"])
        return _build_frame(Uncertainty, rows.values()).set_axis(index)

    @property
    def limitations(self) -> pd.DataFrame:
        """One row per caveat, check that was not made, and unused entry of `accept`."""
        import pandas as pd

        rows = list(generate_limitations(self.results))
        return pd.DataFrame(rows, columns=["kind", "analysis", "message"])

    def figures(self, analysis: str = "") -> dict[str, Figure]:
        """Return `scores`, `waterfall` and `null`, then the analysis's other figures by title.

        `analysis` defaults to the main one. A repeated title gets a number as suffix.
        """
        from restudy.report.figures import figures_of
        from restudy.report.figures.step_figures import plot_figure_data

        figures = figures_of(self.results, analysis)
        for exhibit in self.results.analyses[analysis or self.results.main].exhibits:
            suffix = f" {len(figures)}" if exhibit.title in figures else ""
            figures[exhibit.title + suffix] = plot_figure_data(exhibit)
        return figures

    def write(self, out: StrPath = "reports") -> Path:
        """Write the directory `out`/ID, update the index, and return the path of report.md.

        Raise RestudyError if that directory holds the report of another spec.
        """
        from restudy.report.output.report_writer import write_index, write_report

        results, output_directory = self.results, Path(out)
        if self.spec_directory:
            results = rebase_leak_free_spec(results, self.spec_directory, output_directory)
        report_path = write_report(results, output_directory, self.origin)
        write_index(output_directory)
        return report_path

    def __repr__(self) -> str:
        answers = build_summary_answers(self.results)
        return "\n".join(f"{question} {answer}" for question, answer in answers.items())

    def _repr_markdown_(self) -> str:
        paragraphs = (
            markup.join_inline([markup.format_bold(question), answer])
            for question, answer in build_summary_answers(self.results).items()
        )
        return markup.join_blocks(*paragraphs)


def load(study: StrPath) -> Study:
    """Return the validated study for a shipped id or the path of a spec."""
    return load_with_origin(Path(study))


def check(study: Study | StrPath, *, data: StrPath | Sequence[StrPath] = ()) -> Report:
    """Check the published arithmetic and the protocol's leaks, without cohort data or network.

    `data` names directories that may hold NCBI's gene table.
    """
    from restudy.runner.static_check import check_study

    study = study if isinstance(study, Study) else load(study)
    results = check_study(study, _build_file_locator(data, study.base_directory, offline=True))
    return Report(results, origin=_get_origin(study))


def run(
    study: Study | StrPath,
    *,
    data: StrPath | Sequence[StrPath] = (),
    offline: bool = False,
    seeds: int | None = None,
    jobs: int = 1,
    effort: Effort = "default",
    audit: bool = True,
    allow_missing: bool = False,
    scheduler: str = "",
) -> Report:
    """Reproduce and audit a study. The keyword arguments are the options of `restudy run`."""
    from restudy.runner.progress import track_progress
    from restudy.runner.study_runner import RunSettings, run_study

    study = study if isinstance(study, Study) else load(study)
    if effort not in get_args(Effort):
        hint = suggest_name(effort, get_args(Effort))
        raise RestudyError(f"There is no effort '{effort}'. {hint}")
    _validate_counts(seeds, jobs)
    locator = _build_file_locator(data, study.base_directory, offline)
    with track_progress(study.id) as progress:
        settings = RunSettings(
            seeds=seeds,
            effort=effort,
            audit=audit,
            jobs=jobs,
            scheduler=scheduler,
            allow_missing=allow_missing,
            progress=progress,
        )
        results = run_study(study, locator, settings)
    return Report(results, study.base_directory.absolute(), _get_origin(study))


def read(path: StrPath) -> Report:
    """Return an earlier run, from its results.json or its report directory."""
    return Report(read_results(Path(path)))


def audit_pipeline(
    pipeline: Any,
    X: pd.DataFrame | ArrayLike,
    y: pd.Series[Any] | ArrayLike,
    *,
    before_split: str | Sequence[str],
    split: Mapping[str, Any] | None = None,
    positive: object = None,
    samples: pd.DataFrame | None = None,
    patient: str | None = None,
    external: tuple[Any, Any] | tuple[Any, Any, pd.DataFrame] | None = None,
    seeds: int = 40,
    jobs: int = 1,
    id: str = "pipeline",
) -> Report:
    """Find the leaks of a scikit-learn or imbalanced-learn pipeline, and estimate their optimism.

    It cannot see a selection that was made before X was passed, and the report says so.

    Args:
        pipeline: Every step in the order that it ran, ending in a classifier. It is only cloned.
        X: Shape (samples, features), before any step.
        y: Shape (samples,).
        before_split: The names of the steps that ran on all samples; [] if none did.
        split: The keys of a spec's `split`. By default {"test": 0.3}.
        positive: The positive class, unless the labels are 0 and 1.
        samples: Characteristics, indexed like X, for the cohort checks and the clinical baseline.
        patient: The column of `samples` that names the patient. Grouped splitters receive it.
        external: `(X, y)` or `(X, y, samples)` of a cohort to score as `validation`.
        seeds: The number of seeds.
        jobs: The number of worker processes.
        id: The name of the report's directory.
    """
    from restudy.integrations.scikit_learn.study_builder import (
        UNSEEN_STEPS_CAVEAT,
        build_pipeline_inputs,
        build_shapley_notes,
    )
    from restudy.runner.progress import track_progress
    from restudy.runner.study_runner import RunSettings, run_loaded_study

    _validate_counts(seeds, jobs)
    step_names = [before_split] if isinstance(before_split, str) else list(before_split)
    inputs = build_pipeline_inputs(
        pipeline,
        X,
        y,
        before_split=step_names,
        split={"test": 0.3} if split is None else split,
        positive=positive,
        samples=samples,
        patient_column=patient,
        external=external,
        study_id=id,
    )
    with track_progress(id) as progress:
        results = run_loaded_study(inputs, RunSettings(seeds=seeds, jobs=jobs, progress=progress))
    results.audit[results.main].notes += build_shapley_notes(inputs.study.analyses[results.main])
    results.analyses[results.main].caveats.append(UNSEEN_STEPS_CAVEAT)
    results.leak_free_spec = ""  # A spec cannot name an estimator.
    results.provenance.command = f"restudy.audit_pipeline(..., before_split={step_names})"
    return Report(results)


def _build_file_locator(
    data: StrPath | Sequence[StrPath], spec_directory: Path, offline: bool
) -> FileLocator:
    """Return the locator for the options `data` and `offline`.

    RESTUDY_DATA applies if `data` is empty, and RESTUDY_OFFLINE if `offline` is false.
    """
    directories = [data] if isinstance(data, str | PathLike) else data
    if not directories:
        directories = list(filter(None, os.environ.get("RESTUDY_DATA", "").split(os.pathsep)))
    for directory in directories:
        if not Path(directory).is_dir():
            raise RestudyError(f"Expected a data directory at {directory}, and there is none.")
    offline = offline or os.environ.get("RESTUDY_OFFLINE", "").lower() not in _FALSE_VALUES
    return FileLocator(tuple(map(Path, directories)), spec_directory, offline)


def _get_origin(study: Study) -> SpecOrigin | None:
    return study.origin if isinstance(study, LoadedStudy) else None


def _validate_counts(seeds: int | None, jobs: int) -> None:
    if seeds is not None and not 1 <= seeds <= limits.MAX_SEEDS:
        raise RestudyError(f"Expected seeds from 1 to {limits.MAX_SEEDS:,}, got {seeds}.")
    if jobs < 1:
        raise RestudyError(f"Expected jobs to be at least 1, got {jobs}.")


def _build_frame(record_type: type[Record], records: Iterable[Record]) -> pd.DataFrame:
    """Return a row per record and a column per field, even if there are no records."""
    import pandas as pd

    rows = [record.model_dump() for record in records]
    return pd.DataFrame(rows, columns=list(record_type.model_fields))
