"""Gives each cell its column's title, so that site.css can stack the rows of a table that is too wide to show."""

import html
import re
from itertools import cycle


def on_page_content(content: str, **_: object) -> str:
    return re.sub(r"<table>(.*?)</table>", labelled, content, flags=re.DOTALL)


def labelled(table: re.Match[str]) -> str:
    titles = [text_of(title) for title in re.findall(r"<th(?: [^>]*)?>(.*?)</th>", table[1], flags=re.DOTALL)]
    if not titles:
        return table[0]
    in_turn = cycle(titles)

    def with_title(cell: re.Match[str]) -> str:
        return f'<td data-title="{next(in_turn)}"{cell[1]}><div>{cell[2]}</div></td>'

    rows = re.sub(r"<td([^>]*)>(.*?)</td>", with_title, table[1], flags=re.DOTALL)
    width = "narrow" if len(titles) <= 2 else "wide" if len(titles) <= 5 else "very-wide"
    return f'<div class="table {width}"><table>{rows}</table></div>'


def text_of(markup: str) -> str:
    return html.escape(html.unescape(re.sub(r"<[^>]*>", "", markup)))
