"""Renders the report's sections on what was run: cohorts, analyses, departures and provenance."""

from collections.abc import Iterator, Sequence

from restudy.exhibits import Exhibit, TableData
from restudy.report import formatting, markup
from restudy.report.coverage import list_score_caveats
from restudy.report.figures.figure_cache import FigureCache
from restudy.report.figures.step_figures import plot_figure_data
from restudy.report.formatting import format_score
from restudy.report.markup import Markdown, format_labelled
from restudy.report.pages.audit_sections import (
    format_analysis_name,
    render_audited_values,
    render_finding_details,
)
from restudy.report.summary import is_stand_in, summarize_primary_metric
from restudy.results import AnalysisResult, CohortResult, Departure, Finding, Results, StepResult

MAX_TABLE_ROWS = 50
DEPARTURE_TITLES = {
    "substituted": "Substituted: what the paper used was not available",
    "partial": "Partial: a part of what the paper used was not available",
    "inferred": "Inferred from the paper's own numbers",
    "assumed": "Assumed: the paper is silent",
    "effort": "Run at reduced effort",
    "implementation": "Implemented differently",
    "stated": "As stated, with a remark",
}


def render_cohorts(results: Results) -> Markdown:
    """Return the cohorts' sizes, each one's filters and notes, and the findings on the data."""
    rows = [
        [
            name,
            *map(formatting.format_number, [cohort.samples, cohort.patients, cohort.features]),
            ", ".join(f"{label}: {count:,}" for label, count in cohort.classes.items()),
            _describe_data_status(cohort),
        ]
        for name, cohort in results.cohorts.items()
    ]
    findings = map(_render_cohort_finding, results.cohort_findings)
    return markup.join_blocks(
        markup.format_table(["Cohort", "Samples", "Patients", "Features", "Classes", "Data"], rows),
        *(_render_cohort_flow(name, cohort) for name, cohort in results.cohorts.items()),
        markup.format_section(3, "Checks on the data", *findings),
    )


def _describe_data_status(cohort: CohortResult) -> str:
    caveats = [
        "stand-in, not the paper's data" if cohort.stand_in else "",
        "not available" if cohort.missing else "",
        "partial copy" if cohort.fidelity == "partial" else "",
    ]
    return "; ".join(filter(None, caveats)) or cohort.fidelity or "not read"


def _render_cohort_flow(cohort_name: str, cohort: CohortResult) -> Markdown:
    rows = [[row.rule, f"{row.removed:,}", f"{row.remaining:,}"] for row in cohort.flow]
    notes = [cohort.missing, *cohort.notes, *(file.note for file in cohort.files)]
    return markup.format_section(
        3,
        f"Cohort {cohort_name}",
        markup.format_table(["Rule", "Removed", "Remaining"], rows),
        markup.format_bullets(dict.fromkeys(notes)),
    )


def _render_cohort_finding(finding: Finding) -> Markdown:
    title = formatting.capitalize_first(formatting.format_finding_name(finding))
    return markup.join_blocks(
        markup.join_inline([markup.format_bold(f"{title}."), finding.message]),
        markup.format_bullets(render_finding_details(finding)),
    )


def render_analyses(results: Results, figure_cache: FigureCache) -> Markdown:
    """Return a table of the analyses that ran, then the collapsed details of every analysis."""
    completed_names = [name for name, analysis in results.analyses.items() if not analysis.not_run]
    skipped_names = [name for name, analysis in results.analyses.items() if analysis.not_run]
    header = ["Analysis", "Cohorts", "Seeds", "Score", "Mean", "95% of seeds"]
    rows = [_build_analysis_row(results, name) for name in completed_names]
    skipped = formatting.format_count(len(skipped_names), "analysis", "analyses")
    return markup.join_blocks(
        markup.format_table(header, rows),
        *(_render_analysis(results, name, figure_cache) for name in completed_names),
        markup.format_collapsible(
            f"{skipped} that could not be run",
            *(_render_analysis(results, name, figure_cache) for name in skipped_names),
        ),
    )


def _build_analysis_row(results: Results, analysis_name: str) -> list[str]:
    analysis = results.analyses[analysis_name]
    primary = summarize_primary_metric(results, analysis_name)
    address = primary.address if primary else ""
    # Only the audit stores a step's output by seed.
    spread = analysis.scores.get(address) or (
        primary.variants.get("as_published") if primary else None
    )
    return [
        format_analysis_name(results, analysis_name),
        ", ".join([analysis.cohort, *analysis.external]),
        str(analysis.seeds or ""),
        formatting.format_score_name(address) if primary else "",
        format_score(spread.mean, address) if spread else "",
        formatting.format_seed_range(spread, address),
    ]


def _render_analysis(results: Results, analysis_name: str, figure_cache: FigureCache) -> Markdown:
    analysis = results.analyses[analysis_name]
    title = format_analysis_name(results, analysis_name)
    if analysis.title:
        title += f": {analysis.title}"
    if analysis.not_run:
        title += " (not run)"
    step_rows = _build_step_rows(analysis.protocol)
    output_rows = [[key, formatting.format_value(value)] for key, value in analysis.learned.items()]
    stability = ", ".join(f"{name} {fraction:.0%}" for name, fraction in analysis.stability.items())
    title_prefix = "Stand-in data: " if is_stand_in(results, analysis_name) else ""
    audit = None if analysis_name == results.main else results.audit.get(analysis_name)
    return markup.format_collapsible(
        title,
        format_labelled("Not run", analysis.not_run),
        markup.format_table(["Step", "Settings", "Fitted on", "Basis"], step_rows),
        markup.format_bullets([*list_score_caveats(analysis), *analysis.notes]),
        _render_scores_table(analysis),
        render_audited_values(audit) if audit else "",
        markup.format_table(["Learned on the first seed", "Value"], output_rows),
        format_labelled("Fraction of seeds on which a feature is selected", stability),
        "What follows is from the first seed." if analysis.exhibits and analysis.seeds > 1 else "",
        *(
            _render_figure_data(data, analysis_name, title_prefix, figure_cache)
            for data in analysis.exhibits
        ),
    )


def _build_step_rows(steps: Sequence[StepResult], depth: int = 0) -> Iterator[list[str]]:
    for step in steps:
        name = step.id if step.id == step.name else f"{step.id} ({step.name})"
        yield ["↳ " * depth + name, step.settings, ", ".join(step.fit_on), step.basis]
        yield from _build_step_rows(step.inner, depth + 1)


def _render_scores_table(analysis: AnalysisResult) -> Markdown:
    header = ["Score", "Mean", "Monte Carlo error", "95% of seeds", "95% bootstrap, first seed"]
    rows = [
        [
            address,
            formatting.format_number(spread.mean),
            f"{spread.error:.3f}" if spread.error else "",
            formatting.format_seed_range(spread),
            " to ".join(map(format_score, analysis.intervals.get(address, ()))),
        ]
        for address, spread in analysis.scores.items()
    ]
    return markup.format_table(header, rows)


def _render_figure_data(
    data: Exhibit, analysis_name: str, title_prefix: str, figure_cache: FigureCache
) -> Markdown:
    figure_name = f"{analysis_name} {data.title}"
    data = data.model_copy(update={"title": title_prefix + data.title})
    if not isinstance(data, TableData):
        return figure_cache.add_figure(figure_name, data.title, plot_figure_data, data)
    rows = [[formatting.format_value(cell) for cell in row] for row in data.rows[:MAX_TABLE_ROWS]]
    blocks = [markup.format_bold(data.title), markup.format_table(data.header, rows) or "No rows."]
    if omitted_count := len(data.rows) - len(rows):
        blocks.append(f"results.json has {formatting.format_count(omitted_count, 'more row')}.")
    return markup.join_blocks(*blocks)


def render_departures(results: Results) -> Markdown:
    """Return a table of the departures from the paper for each basis."""
    blocks = [] if results.departures else ["The study file declares none."]
    partial_names = [name for name, c in results.cohorts.items() if c.fidelity == "partial"]
    if cohorts := formatting.join_with_and(partial_names):
        blocks.append(f"The data for {cohorts} are a partial copy; see Cohorts.")
    for basis, title in DEPARTURE_TITLES.items():
        rows = [_build_departure_row(results, d) for d in results.departures if d.basis == basis]
        table = markup.format_table(["Where", "What", "Why", "Analyses"], rows)
        blocks.append(markup.format_section(3, title, table))
    return markup.join_blocks(*blocks)


def _build_departure_row(results: Results, departure: Departure) -> list[str]:
    affects_all = departure.analyses and set(departure.analyses) == results.analyses.keys()
    analyses = "all" if affects_all else formatting.format_list(departure.analyses, 4)
    return [departure.where, departure.what, departure.why, analyses]


def render_unavailable_sources(results: Results) -> Markdown:
    """Return the list of the paper's materials that were not consulted; "" if it is empty."""
    if not results.paper.not_to_hand:
        return Markdown()
    return markup.join_blocks(
        "These were not consulted. They may settle what this report leaves open.",
        markup.format_bullets(results.paper.not_to_hand),
    )


def render_provenance(results: Results) -> Markdown:
    """Return the command, the settings, the versions and each input file's checksum."""
    provenance = results.provenance
    files = [file for cohort in results.cohorts.values() for file in cohort.files]
    file_rows = dict.fromkeys((f.path, f.fidelity, f.sha256) for f in files + provenance.references)
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    command = formatting.sanitize_text(provenance.command)
    results_link = markup.format_link("results.json", "results.json")
    return markup.join_blocks(
        markup.format_code_block(command, "text") if command else "",
        markup.format_bullets(
            [
                format_labelled("Seeds", str(provenance.seeds or "")),
                format_labelled("Effort", provenance.effort),
                format_labelled("SHA-256 of the study file", provenance.spec_sha256),
                format_labelled("Versions", versions),
                *(format_labelled(file.path, file.note) for file in provenance.references),
            ]
        ),
        markup.format_table(["File", "Copy", "SHA-256"], file_rows),
        markup.join_inline(["restudy generated this report from", results_link, "alone."]),
    )
