"""Builds GitHub markdown. A plain str is always escaped; only a `Markdown` value is not."""

import html
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from restudy.report.formatting import sanitize_text

_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~$]"
    r"|&(?=#?\w+;)"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is not emphasis.
    r"|:(?=//)|(?<=www)\."
    r"|(?<!\S)#|^[-+=](?![\d.])"
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


class Markdown(str):
    """Text that is already markdown, and is not escaped again."""


def escape_text(text: str) -> Markdown:
    """Return markdown that renders as `text`, on one line."""
    if isinstance(text, Markdown):
        return text
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", sanitize_text(text))
    return Markdown(_LIST_NUMBER.sub(r"\1\\\2", escaped))


def join_inline(fragments: Iterable[str], separator: str = " ") -> Markdown:
    """Join the non-empty `fragments`. `separator` is not escaped."""
    return Markdown(separator.join(escape_text(fragment) for fragment in fragments if fragment))


def join_blocks(*blocks: str) -> Markdown:
    """Join the non-empty markdown `blocks`, such as paragraphs and tables, with blank lines."""
    return join_inline(blocks, "\n\n")


def format_bold(text: str) -> Markdown:
    """Return `text` in bold; "" if it is blank."""
    return Markdown(f"**{escape_text(text)}**" if sanitize_text(text) else "")


def format_labelled(label: str, text: str) -> Markdown:
    """Return `text` after a bold `label` and a colon; "" if `text` is empty."""
    return join_inline([format_bold(f"{label}:"), text]) if text else Markdown()


def format_section(level: int, title: str, *blocks: str) -> Markdown:
    """Return a heading of `level` followed by `blocks`; "" if they are all empty."""
    heading = Markdown(f"{'#' * level} {escape_text(title)}")
    return join_blocks(heading, *blocks) if any(blocks) else Markdown()


def format_bullets(items: Iterable[str]) -> Markdown:
    """Return a bulleted list of the non-empty `items`."""
    return Markdown("\n".join(f"- {escape_text(item)}" for item in items if item))


def format_link(text: str, url: str) -> Markdown:
    """Return a link to `url`, which is percent-encoded."""
    return Markdown(f"[{escape_text(text)}]({quote(url, safe='/:#?=&%')})")


def format_image(description: str, path: str) -> Markdown:
    """Return an image whose alternative text is `description`."""
    return Markdown(f"!{format_link(description, path)}")


def format_code_block(text: str, language: str = "") -> Markdown:
    """Return `text` in a fence that is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", text))])
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def format_collapsible(summary: str, *blocks: str) -> Markdown:
    """Return `blocks` in a collapsed `<details>` element; "" if they are all empty."""
    if not any(blocks):
        return Markdown()
    opening = f"<details><summary>{html.escape(sanitize_text(summary), quote=False)}</summary>"
    return join_blocks(Markdown(opening), *blocks, Markdown("</details>"))


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markdown:
    """Return a table without its empty columns; "" if no cell has text.

    A row may be shorter than `header`. Cells are not aligned, because one long cell would pad
    every row of its column.
    """
    from tabulate import DataRow, TableFormat, tabulate

    full_rows = [[*row, *[""] * (len(header) - len(row))] for row in rows]
    column_indices = [i for i in range(len(header)) if any(row[i] for row in full_rows)]
    if not column_indices:
        return Markdown()
    headings, *body = (
        [escape_text(row[index]) for index in column_indices] for row in [header, *full_rows]
    )
    row_format = DataRow("| ", " | ", " |")
    table_format = TableFormat(
        lineabove=None,
        linebelowheader=lambda widths, _: "|" + " --- |" * len(widths),
        linebetweenrows=None,
        linebelow=None,
        headerrow=row_format,
        datarow=row_format,
        padding=0,
        with_header_hide=None,
    )
    return Markdown(tabulate(body, headings, table_format, stralign=None, disable_numparse=True))
