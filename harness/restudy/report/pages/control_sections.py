"""Renders the report's sections on the controls: permuted labels, baselines and stand-ins."""

from restudy.report import formatting, markup
from restudy.report.coverage import list_score_caveats
from restudy.report.figures.audit_figures import (
    STAND_IN_NOTICE,
    has_null_distribution,
    plot_null_distribution,
)
from restudy.report.figures.figure_cache import FigureCache
from restudy.report.formatting import format_score, format_score_name, format_variant_name
from restudy.report.markup import Markdown
from restudy.report.pages.audit_sections import (
    format_analysis_name,
    format_figure_name,
    render_optimism,
    render_scores_figure,
)
from restudy.report.summary import get_displayed_variants, get_repaired_variant_key, is_stand_in
from restudy.results import Audit, Results

MAX_EXPANDED_NOTES = 6
PERMUTATION_EXPLANATION = (
    "Permuted labels go through the whole protocol as published, so a sound protocol scores at "
    "chance on them."
)
EMPTY_SELECTION_EXPLANATION = (
    "A seed whose selection is empty predicts the training prevalence. It is counted in the "
    "means, and no threshold is relaxed for it."
)
STAND_IN_EXPLANATION = (
    "These runs apply the paper's protocol to other data. They show how the protocol behaves. "
    "They are not the paper's results, and they neither confirm nor refute its numbers."
)


def render_null_distributions(results: Results, figure_cache: FigureCache) -> Markdown:
    """Return the scores on permuted labels and of the baselines, then the audits' notes."""
    return markup.join_blocks(
        _render_controls(results, results.main, figure_cache),
        markup.format_collapsible("The other analyses", _render_other_analyses(results)),
        _render_audit_notes(results),
    )


def render_stand_ins(results: Results, figure_cache: FigureCache) -> Markdown:
    """Return a collapsed audit for each scored stand-in, other than the main analysis."""
    sections = [
        markup.format_collapsible(
            f"{analysis.title or name}, on {analysis.cohort}",
            markup.format_labelled("Stands in for", ", ".join(analysis.stand_in_for)),
            render_scores_figure(results, name, figure_cache),
            render_optimism(results, name, figure_cache),
            _render_controls(results, name, figure_cache),
        )
        for name, analysis in results.analyses.items()
        if is_stand_in(results, name) and name != results.main and analysis.scores
    ]
    return markup.join_blocks(STAND_IN_EXPLANATION, *sections) if sections else Markdown()


def _render_controls(results: Results, analysis_name: str, figure_cache: FigureCache) -> Markdown:
    audit = results.audit.get(analysis_name, Audit())
    spreads = get_displayed_variants(audit)
    if not spreads.keys() - {"as_published", get_repaired_variant_key(audit)}:
        return Markdown()
    uses_stand_in = is_stand_in(results, analysis_name)
    empty_selections = _format_empty_selections(audit)
    score_name = formatting.capitalize_first(format_score_name(audit.headline))
    header = ["Protocol variant", score_name, "95% of seeds", "Seeds with an empty selection"]
    rows = [
        [
            format_variant_name(variant, uses_stand_in),
            format_score(spread.mean, audit.headline),
            formatting.format_seed_range(spread, audit.headline),
            empty_selections.get(variant, ""),
        ]
        for variant, spread in spreads.items()
    ]
    blocks = [
        formatting.join_sentences(
            STAND_IN_NOTICE if uses_stand_in else "",
            PERMUTATION_EXPLANATION if "shuffled" in spreads else "",
            "The baselines show what simpler models reach" if audit.baselines else "",
        ),
        markup.format_table(header, rows),
        EMPTY_SELECTION_EXPLANATION if empty_selections else "",
    ]
    if has_null_distribution(audit):
        blocks.append(
            figure_cache.add_figure(
                format_figure_name(results, analysis_name, "null"),
                "The scores on permuted labels, against those on the real labels",
                plot_null_distribution,
                audit,
                uses_stand_in,
                list_score_caveats(results.analyses.get(analysis_name)),
            )
        )
    return markup.join_blocks(*blocks)


def _render_other_analyses(results: Results) -> Markdown:
    spreads_by_analysis = {
        name: spreads
        for name, audit in results.audit.items()
        if name != results.main and (spreads := get_displayed_variants(audit))
    }
    variants = dict.fromkeys(key for spreads in spreads_by_analysis.values() for key in spreads)
    rows = []
    for name, spreads in spreads_by_analysis.items():
        audit = results.audit[name]
        scores = [
            format_score(spreads[key].mean, audit.headline) if key in spreads else ""
            for key in variants
        ]
        empty_selections = "; ".join(
            f"{format_variant_name(variant).lower()}: {seeds}"
            for variant, seeds in _format_empty_selections(audit).items()
        )
        label = format_analysis_name(results, name)
        rows.append([label, format_score_name(audit.headline), *scores, empty_selections])
    header = ["Analysis", "Score", *map(format_variant_name, variants), "Empty selections"]
    return markup.format_table(header, rows)


def _format_empty_selections(audit: Audit) -> dict[str, str]:
    """Return, for example, '3 of 40' for each protocol variant with an empty selection."""
    counts = audit.empty_selections
    return {variant: f"{count} of {audit.seeds}" for variant, count in counts.items() if count}


def _render_audit_notes(results: Results) -> Markdown:
    names_by_note: dict[str, list[str]] = {}
    for name, audit in results.audit.items():
        for note in audit.notes:
            names_by_note.setdefault(note, []).append(name)
    notes = markup.format_bullets(
        note if len(results.audit) == 1 else f"{formatting.format_list(names, 4)}: {note}"
        for note, names in names_by_note.items()
    )
    if len(names_by_note) > MAX_EXPANDED_NOTES:
        return markup.format_collapsible("Notes on the audit", notes)
    return notes
