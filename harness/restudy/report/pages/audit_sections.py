"""Renders the report's sections on the findings of the audit and their optimism."""

from restudy.report import formatting, markup
from restudy.report.coverage import describe_audit_coverage, list_score_caveats
from restudy.report.figures.audit_figures import has_waterfall_data, plot_scores, plot_waterfall
from restudy.report.figures.figure_cache import FigureCache
from restudy.report.formatting import format_score, format_score_name, format_variant_name
from restudy.report.markup import Markdown, format_labelled
from restudy.report.metric_lookup import is_step_output
from restudy.report.pages.protocol_diagram import render_protocol_diagram
from restudy.report.summary import (
    FindingGroup,
    classify_repairs,
    get_repaired_variant_key,
    group_findings,
    is_stand_in,
    summarize_primary_metric,
)
from restudy.results import Audit, Finding, Price, Results

MAX_EXPANDED_FINDINGS = 6
DATA_LEAK_KINDS = {"duplicates", "confounding", "illegitimate_feature"}
BASIS_DESCRIPTIONS = {
    "stated": "the paper states this step",
    "inferred": "inferred from the paper's own numbers, not stated in it",
    "assumed": "the step involves a choice that is assumed, as the paper is silent",
    "partial": "the step uses a part of what the paper used",
    "substituted": "a substitute for what the paper did, which may not share the leak",
}
LEAK_EXPLANATION = (
    "A leak is a path by which the patients who are scored can influence the model that scores "
    "them, or by which the data reveal the outcome. These findings are about the protocol as the "
    "study file describes it."
)
NO_LEAK_EXPLANATION = (
    "The audit found no leak in what it examined. It sees the protocol as the study file describes "
    "it; it cannot see choices that the paper does not report."
)
OPTIMISM_EXPLANATION = (
    "Optimism is the score as published minus the leak-free score, so it is negative where a leak "
    "lowers an error. The number after ± is its Monte Carlo error, which is about these seeds on "
    "this cohort. The bootstrap interval is about patients, with the fitted models held fixed."
)
UNCERTAINTY_EXPLANATION = (
    "The confidence interval is over patients, and allows for refitting. The permutation p is how "
    "often permuted labels do as well: under the repaired protocol, unless marked 'as published'."
)
SHAPLEY_EXPLANATION = (
    "Leaks mask each other, so each is given its Shapley value: the change from repairing it, "
    "averaged over every order of repair. These values add up to the optimism."
)


def format_analysis_name(results: Results, analysis_name: str) -> str:
    """Return `analysis_name`, marked if the analysis is a stand-in."""
    return f"{analysis_name} (stand-in)" if is_stand_in(results, analysis_name) else analysis_name


def format_figure_name(results: Results, analysis_name: str, figure_kind: str) -> str:
    """Return the base of a figure's file name. That of the main analysis has no prefix."""
    return figure_kind if analysis_name == results.main else f"{analysis_name} {figure_kind}"


def render_scores_figure(
    results: Results, analysis_name: str, figure_cache: FigureCache
) -> Markdown:
    """Return the figure of the primary metric by protocol variant; "" if there is no score."""
    primary = summarize_primary_metric(results, analysis_name)
    if primary is None:
        return Markdown()
    scores = "; ".join(
        f"{format_variant_name(variant, primary.is_stand_in)} "
        f"{format_score(spread.mean, primary.address)}"
        for variant, spread in primary.variants.items()
    )
    subject = formatting.capitalize_first(format_score_name(primary.address))
    if primary.is_stand_in:
        subject += " on a stand-in cohort"
    figure_name = format_figure_name(results, analysis_name, "scores")
    return figure_cache.add_figure(figure_name, f"{subject}: {scores}", plot_scores, primary)


def render_findings(results: Results, figure_cache: FigureCache) -> Markdown:
    """Return an overview of the audits, the main analysis's optimism, and every finding."""
    if not results.audit:
        return Markdown()
    groups = group_findings(results)
    sections = [_render_finding(results, number, group) for number, group in enumerate(groups, 1)]
    collapsed = sections[MAX_EXPANDED_FINDINGS:]
    has_optimism = any(audit.price and audit.findings for audit in results.audit.values())
    return markup.join_blocks(
        LEAK_EXPLANATION if groups else NO_LEAK_EXPLANATION,
        _render_overview(results, groups) if len(results.audit) > 1 else "",
        OPTIMISM_EXPLANATION if has_optimism else "",
        _render_coverage(results),
        markup.format_section(
            3,
            f"The main analysis: {format_analysis_name(results, results.main)}",
            render_optimism(results, results.main, figure_cache),
        ),
        *sections[:MAX_EXPANDED_FINDINGS],
        markup.format_collapsible(
            formatting.format_count(len(collapsed), "more finding"), *collapsed
        ),
        _render_leak_free_link() if results.leak_free_spec else "",
    )


def render_optimism(results: Results, analysis_name: str, figure_cache: FigureCache) -> Markdown:
    """Return an analysis's protocol diagram, table of optimism and waterfall figure."""
    audit, analysis = results.audit.get(analysis_name), results.analyses.get(analysis_name)
    if audit is None:
        return Markdown()
    blocks: list[str] = []
    if analysis and analysis.protocol:
        diagram = render_protocol_diagram(analysis, audit.findings)
        blocks.append(markup.format_code_block(diagram, "mermaid"))
    if any(finding.repairable for finding in audit.findings):
        repaired_label = format_variant_name(classify_repairs(audit.findings))
        header = ["Score", "As published", repaired_label, "Optimism", "95% bootstrap", "Leakage"]
        rows = [
            _build_optimism_row(audit, address, optimism)
            for address, optimism in audit.price.items()
            if address == audit.headline or not is_step_output(address)
        ]
        blocks.append(markup.format_table(header, rows))
    blocks.append(render_audited_values(audit))
    if has_waterfall_data(audit):
        blocks.append(
            figure_cache.add_figure(
                format_figure_name(results, analysis_name, "waterfall"),
                "From the score as published to the leak-free score, leak by leak",
                plot_waterfall,
                audit,
                is_stand_in(results, analysis_name),
                list_score_caveats(analysis),
            )
        )
    if sum(finding.share is not None for finding in audit.findings) > 1:
        blocks.append(SHAPLEY_EXPLANATION)
    return markup.join_blocks(*blocks)


def render_audited_values(audit: Audit) -> Markdown:
    """Return a table of the values that have an uncertainty or that a step reports."""
    rows = []
    for address, as_published in audit.as_published.items():
        uncertainty, is_output = audit.uncertainty.get(address), is_step_output(address)
        if not (uncertainty or is_output):
            continue
        p_value = formatting.format_permutation_p(uncertainty)
        rows.append(
            [
                format_score_name(address),
                format_score(as_published, address),
                format_score(audit.leak_free.get(address), address),
                formatting.format_confidence_interval(uncertainty),
                format_score(audit.shuffled.get(address), address),
                f"{p_value}, as published" if p_value and is_output else p_value,
            ]
        )
    repaired_label = format_variant_name(classify_repairs(audit.findings) or "partly_repaired")
    header = [
        "Value",
        "As published",
        repaired_label,
        "95% confidence",
        "Permuted",
        "Permutation p",
    ]
    return markup.join_blocks(
        markup.format_table(header, rows), UNCERTAINTY_EXPLANATION if audit.uncertainty else ""
    )


def render_finding_details(finding: Finding, analysis_name: str = "") -> list[str]:
    """Return a finding's bullet items. `analysis_name` qualifies its count of patients."""
    patients = ""
    if finding.patients is not None:
        patients = f"{finding.patients:,}" + (f" in {analysis_name}" if analysis_name else "")
        if finding.patient_ids:
            patients += f" ({formatting.format_list(finding.patient_ids, 5)})"
    unrepairable_note = "" if finding.repairable else "No change of protocol repairs this"
    return [
        format_labelled("Kapoor and Narayanan's taxonomy", finding.taxonomy),
        format_labelled("Partitions affected", ", ".join(finding.parts)),
        format_labelled("Patients affected", patients),
        format_labelled("Remedy", formatting.join_sentences(unrepairable_note, finding.remedy)),
        format_labelled("Accepted in the study file", finding.accepted),
    ]


def _render_coverage(results: Results) -> Markdown:
    """Return what each audit examined and its caveats, once for analyses that share the text."""
    names_by_text: dict[str, list[str]] = {}
    for name, audit in results.audit.items():
        coverage = describe_audit_coverage(audit, is_complete=True)
        if text := formatting.join_sentences(
            coverage, *list_score_caveats(results.analyses.get(name))
        ):
            names_by_text.setdefault(text, []).append(name)
    items = [
        format_labelled(formatting.format_list(names), text)
        for text, names in names_by_text.items()
    ]
    if results.ran and (names := [name for name in results.analyses if name not in results.audit]):
        items.append(format_labelled("Not audited", formatting.format_list(names)))
    items += [
        format_labelled("Unused entry in accept", text) for text in results.unmatched_acceptances
    ]
    return markup.format_bullets(items)


def _render_leak_free_link() -> Markdown:
    link = markup.format_link("leak_free.yaml", "leak_free.yaml")
    return markup.join_inline(["The leak-free protocols are a study file that can be run:", link])


def _render_overview(results: Results, groups: list[FindingGroup]) -> Markdown:
    scored_rows = []
    unscored_names_by_findings: dict[str, list[str]] = {}
    for name, audit in results.audit.items():
        numbers = (str(number) for number, group in enumerate(groups, 1) if name in group)
        findings = ", ".join(numbers) or "none"
        if audit.as_published:
            label = format_analysis_name(results, name)
            scored_rows.append([label, findings, *_build_overview_cells(audit)])
        else:
            unscored_names_by_findings.setdefault(findings, []).append(name)
    header = ["Analysis", "Findings", "Score", "As published", "Leak-free", "Optimism"]
    unscored_rows = [
        [formatting.format_list(names, 6), findings]
        for findings, names in unscored_names_by_findings.items()
    ]
    return markup.join_blocks(
        markup.format_table([*header, "95% bootstrap", "Permuted"], scored_rows),
        markup.format_table(["Analyses with no estimate of optimism", "Findings"], unscored_rows),
    )


def _build_overview_cells(audit: Audit) -> list[str]:
    leak_free = format_score(audit.leak_free.get(audit.headline), audit.headline)
    repaired_variant = get_repaired_variant_key(audit)
    if not repaired_variant:
        leak_free = "not repairable"
    elif leak_free and repaired_variant == "partly_repaired":
        leak_free += " (a leak remains)"
    optimism = audit.price.get(audit.headline) if audit.findings and repaired_variant else None
    return [
        format_score_name(audit.headline),
        format_score(audit.as_published.get(audit.headline), audit.headline),
        leak_free,
        formatting.format_with_error(optimism.total, optimism.error) if optimism else "",
        formatting.format_bootstrap_interval(optimism) if optimism else "",
        format_score(audit.shuffled.get(audit.headline), audit.headline),
    ]


def _build_optimism_row(audit: Audit, address: str, optimism: Price) -> list[str]:
    effect = formatting.describe_optimism(optimism.total, optimism.error, address)
    spans_zero = optimism.interval is not None and optimism.interval[0] < 0 < optimism.interval[1]
    if spans_zero and formatting.is_optimism_measurable(optimism.total, optimism.error):
        effect += " here, but the interval over patients includes zero"
    return [
        format_score_name(address),
        format_score(audit.as_published.get(address), address),
        format_score(audit.leak_free.get(address), address),
        formatting.format_with_error(optimism.total, optimism.error),
        formatting.format_bootstrap_interval(optimism),
        effect,
    ]


def _render_finding(results: Results, number: int, group: FindingGroup) -> Markdown:
    first_name, finding = next(iter(group.items()))
    analyses = formatting.format_list((format_analysis_name(results, name) for name in group), 6)
    basis = BASIS_DESCRIPTIONS[finding.basis]
    if finding.kind in DATA_LEAK_KINDS and finding.basis == "stated":
        basis = "a check on the data that the study file names"
    details = [
        format_labelled("Analyses", analyses) if len(results.audit) > 1 else "",
        *render_finding_details(finding, first_name if len(group) > 1 else ""),
        format_labelled("Basis", formatting.join_sentences(basis, finding.why)),
        format_labelled("Optimism (Shapley value)", _describe_shapley_values(results, group)),
    ]
    title = f"Finding {number}: {formatting.format_finding_name(finding)}"
    return markup.format_section(3, title, finding.message, markup.format_bullets(details))


def _describe_shapley_values(results: Results, group: FindingGroup) -> str:
    values = {name: finding.share for name, finding in group.items() if finding.share is not None}
    text = "; ".join(
        f"{formatting.format_with_error(value, group[name].share_error)} "
        f"in {format_analysis_name(results, name)}"
        for name, value in values.items()
    )
    if len(values) == 1:
        ((name, value),) = values.items()
        address = results.audit[name].headline
        effect = formatting.describe_optimism(value, group[name].share_error, address)
        return f"{text} ({format_score_name(address)}). This leak {effect}."
    if values and max(map(abs, values.values())) < formatting.NEGLIGIBLE_OPTIMISM:
        return f"This leak has no measurable effect: {text}."
    return text
