"""Rows of text as a Markdown table."""

from collections.abc import Sequence

from terminaltables import GithubFlavoredMarkdownTable


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the heading. All columns but the first are aligned right."""
    table = GithubFlavoredMarkdownTable(rows)
    table.justify_columns = dict.fromkeys(range(1, len(rows[0])), "right")
    return table.table
