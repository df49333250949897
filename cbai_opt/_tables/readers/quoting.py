"""Where the rows of CSV text end.

Arrow splits rows into cells, but it forgives a quote that is never closed, and takes all later rows for one cell. So it
is handed only rows that match the patterns here. They also tell which line a row is on, which Arrow does not.
"""

import re

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

LINE_END = rb"(?:\r\n|\n|\r)"


def count_lines(text: bytes) -> int:
    """How many line ends the text has, of any kind."""
    characters = np.frombuffer(text, np.uint8)  # Faster than bytes.count.
    is_feed = characters == ord("\n")
    is_lone_return = characters == ord("\r")
    is_lone_return[:-1] &= ~is_feed[1:]
    return int(np.count_nonzero(is_feed) + np.count_nonzero(is_lone_return))


def _last_line_end(text: bytes, before: int) -> int:
    """The offset just past it, or 0."""
    return max(text.rfind(b"\n", 0, before), text.rfind(b"\r", 0, before)) + 1


class Quoting:
    """The patterns for one separator."""

    def __init__(self, separator: str) -> None:
        between = b"[%s]" % separator.encode()
        ends = separator.encode() + rb"\r\n"
        quoted = rb'"(?:[^"]++|"")*+"'
        quoted_in_one_line = rb'"(?:[^"\r\n]++|"")*+"'
        at_end = rb"(?= *[%s])" % ends
        rest = rb"[^%s]*+" % ends
        # Text may follow a closing quote, unless the cell spans lines: that is two stray quotes, with rows between.
        cell = rb'(?: *%s%s|%s%s|%s|(?!"))%s' % (quoted_in_one_line, at_end, quoted, at_end, quoted_in_one_line, rest)
        row = rb"(?>%s)(?:%s(?>%s))*+%s" % (cell, between, cell, LINE_END)
        self.row = re.compile(row)
        self._rows = re.compile(rb"(?:%s)*+" % row)
        self._padded = re.compile(rb"(?<![^%s])(?: +(?=%s%s))?(%s)" % (ends, quoted_in_one_line, at_end, quoted))
        # Nearly all text has only cells of this form, which Arrow's engine checks far faster.
        standard = rb'(?:"(?:[^"]|"")*"| *(?:[^" %s][^%s]*)?)' % (ends, ends)
        self._standard = (rb"\A(?:%s[%s])*\z" % (standard, ends)).decode()

    def _standard_rows(self, text: bytes) -> bytes:
        """Whole rows from the start of the text, if they are quoted in the standard way. Often that is all of them."""
        end = _last_line_end(text, len(text))
        if b'"' not in text:
            return text[:end]
        quotes = np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord('"'))
        while quotes % 2:  # This line ends inside a cell.
            earlier = _last_line_end(text, text.rfind(b'"', 0, end))
            quotes -= text.count(b'"', earlier, end)
            end = earlier
        rows = text[:end]
        return rows if pc.match_substring_regex(pa.scalar(rows), self._standard).as_py() else b""

    def split(self, text: bytes) -> tuple[bytes, bytes]:
        """The whole rows that the text starts with, less any spaces before an opening quote; and the rest."""
        standard = self._standard_rows(text)
        others = self._rows.match(text, len(standard))
        assert others is not None  # It also matches no rows at all.
        rows = others[0]
        if b' "' in rows:
            rows = self._padded.sub(rb"\1", rows)
        return standard + rows, text[others.end() :]
