"""Renders report.md: its summary, and its sections in order."""

from restudy.report import formatting, markup
from restudy.report.figures.figure_cache import FigureCache
from restudy.report.markup import Markdown
from restudy.report.pages import audit_sections, claim_sections, control_sections, method_sections
from restudy.report.summary import build_summary_answers, select_featured_analysis
from restudy.results import Paper, Results


def render_report_page(results: Results, figure_cache: FigureCache) -> str:
    """Return the page without its empty sections, and add its figures to `figure_cache`."""
    featured_name = select_featured_analysis(results)
    scores_figure = audit_sections.render_scores_figure(results, featured_name, figure_cache)
    sections = {
        "Arithmetic": claim_sections.render_contradictions(results),
        "Claims": claim_sections.render_claims(results),
        "Findings": audit_sections.render_findings(results, figure_cache),
        "Permuted labels and baselines": control_sections.render_null_distributions(
            results, figure_cache
        ),
        "Stand-in cohorts": control_sections.render_stand_ins(results, figure_cache),
        "Cohorts": method_sections.render_cohorts(results),
        "Analyses": method_sections.render_analyses(results, figure_cache),
        "Departures from the paper": method_sections.render_departures(results),
        "Sources not consulted": method_sections.render_unavailable_sources(results),
        "Provenance": method_sections.render_provenance(results),
    }
    sections = {title: body for title, body in sections.items() if body}
    section_links = [
        markup.format_link(title, "#" + title.lower().replace(" ", "-")) for title in sections
    ]
    answers = [
        markup.join_inline([markup.format_bold(question), answer])
        for question, answer in build_summary_answers(results).items()
    ]
    page = markup.format_section(
        1,
        results.paper.title or results.id,
        _render_citation(results.paper),
        *answers,
        scores_figure,
        markup.format_bullets(results.paper.notes),
        markup.join_inline(section_links, " · "),
        *(markup.format_section(2, title, body) for title, body in sections.items()),
    )
    return page + "\n"


def _render_citation(paper: Paper) -> Markdown:
    publication = paper.journal + (f" ({paper.year})" if paper.year else "")
    link = paper.url
    if paper.doi:
        link = markup.format_link(f"doi {paper.doi}", f"https://doi.org/{paper.doi}")
    elif paper.url.startswith(("https://", "http://")):
        link = markup.format_link("The paper", paper.url)
    return markup.join_inline([formatting.join_sentences(paper.authors, publication), link])
