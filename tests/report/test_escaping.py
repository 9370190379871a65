"""Text from a spec or a data file is displayed literally in every output."""

import io
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from matplotlib.text import Text
from rich.console import Console

from restudy.report import markup
from restudy.report.figures import figures_of
from restudy.report.figures.step_figures import plot_figure_data
from restudy.report.figures.style import render_png
from restudy.report.formatting import sanitize_text
from restudy.report.pages.protocol_diagram import render_protocol_diagram
from restudy.report.terminal import print_summary
from tests.report.example_results import make_figure_data, make_results, render_page_without_figures

MARKUP_TEXT = '<b>x</b> | *y* [/z](u) `c` ``` "]\n# h\n</details> $\\bad{$ :smile: \x1b[2J &amp;'
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def list_token_types(markdown):
    """Return the types of the markdown tokens, other than text."""
    tokens = [t for block in PARSER.parse(markdown) for t in [block, *(block.children or [])]]
    return [token.type for token in tokens if token.type != "text"]


@settings(max_examples=300)
@given(st.text("\\`*_[]()<>|~$&#;!:/-+=.1a é\n").filter(sanitize_text))
@example(MARKUP_TEXT)
@example("1. first")
@example("---")
def test_escaped_text_renders_as_itself(text):
    table = markup.format_table(["head"], [[text]])
    for markdown in (
        markup.escape_text(text),
        table,
        markup.format_bullets([text]),
        markup.format_section(2, text, markup.Markdown("<hr>")),
    ):
        inline = [token for token in PARSER.parse(markdown) if token.type == "inline"][-1]
        assert [(t.type, t.content) for t in inline.children] == [("text", sanitize_text(text))]


def test_markup_in_text_does_not_change_the_report_structure():
    page = render_page_without_figures(make_results(text=MARKUP_TEXT, include_figures=True))
    plain = render_page_without_figures(make_results(include_figures=True))
    assert list_token_types(page) == list_token_types(plain)
    html, plain_html = PARSER.render(page), PARSER.render(plain)
    assert re.findall(r"</?\w+", html) == re.findall(r"</?\w+", plain_html)
    assert "\x1b" not in page


def test_diagram_labels_contain_no_mermaid_syntax():
    analysis = make_results(text=MARKUP_TEXT).analyses["main"]
    diagram = render_protocol_diagram(analysis)
    plain = render_protocol_diagram(make_results().analyses["main"])
    assert [diagram.count(c) for c in '"<>|`$\n'] == [plain.count(c) for c in '"<>|`$\n']


@pytest.mark.parametrize("ran", [True, False])
def test_terminal_prints_markup_literally(ran):
    console = Console(file=io.StringIO())
    print_summary(make_results(text=MARKUP_TEXT).model_copy(update={"ran": ran}), console)
    assert sanitize_text(MARKUP_TEXT) in console.file.getvalue()
    assert "\x1b" not in console.file.getvalue()


@pytest.mark.parametrize(
    "figure_data", make_figure_data(r"_$\bad{$ 乳"), ids=lambda figure_data: figure_data.kind
)
def test_figure_text_is_not_parsed_as_math(figure_data):
    figure = plot_figure_data(figure_data)
    assert 1_000 < len(render_png(figure)) < 30_000
    dollar_texts = [text for text in figure.findobj(Text) if "$" in text.get_text()]
    assert dollar_texts and not any(text.get_parse_math() for text in dollar_texts)


def test_savefig_does_not_parse_text_as_math():
    results = make_results()
    results.audit["main"].findings[0].step = r"$\bad{$"
    figure = figures_of(results)["waterfall"]
    figure.savefig(io.BytesIO(), format="svg")
    assert r"$\bad{$" in figure.axes[0].get_yticklabels()[1].get_text()


def test_table_cells_are_neither_parsed_nor_padded():
    rows = [["0.500", "", "a long cell"], ["1e5", ""], ["007", "", "True"]]
    assert markup.format_table(["Value", "Unused", "Note"], rows).splitlines() == [
        "| Value | Note |",
        "| --- | --- |",
        "| 0.500 | a long cell |",
        "| 1e5 |  |",
        "| 007 | True |",
    ]
