"""A handout as one HTML page with no outside files. It is built as a tree, so that users' names stay text.

The pictures place things by per cents, so they stretch to any width while their text keeps its size.
"""

from collections.abc import Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element, fromstring, tostring

from .._printable import printable
from .bars import Bar, view_of
from .handout import Bars, Block, Chart, Figures, Handout, Items, range_in_words

_BAR_HEIGHT, _SCALE_HEIGHT, _CHART_HEIGHT = 22, 16, 170  # In pixels.
_LINE_WIDTHS = 240  # The pixels that the ranges of all the days may take together.


def _tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """An attribute's name may end in _, and has _ in place of a hyphen."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = printable(part)
        else:
            element.text = printable(part)
    return element


def _place(value: float, start: float, end: float) -> str:
    """Along an axis. What lies beyond it is put at its end."""
    return f"{100 * min(max((value - start) / (end - start), 0.0), 1.0):.2f}%"


def _drawn_bar(bar: Bar, view: tuple[float, float]) -> Element:
    low, estimate, high, zero = (_place(x, *view) for x in (bar.low, bar.estimate, bar.high, 0.0))
    middle, limits = _BAR_HEIGHT / 2, [_place(x, *view) for x in bar.limits]
    return _tag(
        "svg",
        _tag("line", class_="axis", x1=0, x2="100%", y1=middle, y2=middle),
        _tag("line", class_="changed", x1=zero, x2=zero, y1=0, y2=_BAR_HEIGHT),
        *(_tag("line", class_="mark worse", x1=x, x2=x, y1=0, y2=_BAR_HEIGHT) for x in limits),
        _tag("line", class_="range", x1=low, x2=high, y1=middle, y2=middle),
        _tag("circle", cx=estimate, cy=middle, r=6),
        class_=bar.tone,
        height=_BAR_HEIGHT,
        aria_hidden="true",
    )


def _bars(picture: Bars) -> Iterator[Element]:
    view = view_of([x for bar in picture.bars for x in bar.finite()])
    for name, bar in zip(picture.names, picture.bars, strict=True):
        limits = "".join(f"; limit {bar.in_words(limit)}" for limit in bar.limits)
        estimate = _tag("b", bar.in_words(bar.estimate), class_=bar.tone)
        yield _tag("div", _tag("span", name), _tag("span", estimate, f" ({range_in_words(bar)}{limits})"), class_="bar")
        yield _drawn_bar(bar, view)
    zero = _tag("text", "0", x=_place(0.0, *view), y=_SCALE_HEIGHT - 3, text_anchor="middle")
    yield _tag("svg", zero, height=_SCALE_HEIGHT, aria_hidden="true")


def _chart(chart: Chart) -> Element:
    (bottom, top), count, latest = chart.course.view(), len(chart.days), chart.course.latest
    parts = []
    for value in (0.0, *(x for x in (bottom, top) if abs(x) > (top - bottom) / 10)):
        y = _place(value, top, bottom)
        parts.append(_tag("line", class_="axis" if value else "changed", x1=0, x2="100%", y1=y, y2=y))
        parts.append(_tag("text", latest.in_words(value) if value else "0", x=-6, y=y, dy=4, text_anchor="end"))
    if chart.stop is not None:
        x = _place(chart.stop, -0.5, count - 0.5)
        parts.append(_tag("line", class_="mark changed", x1=x, x2=x, y1=0, y2="100%"))
        parts.append(_tag("text", "first stop", x=x, y=-6, text_anchor="end" if 2 * chart.stop > count else "start"))
    width = min(max(_LINE_WIDTHS / count, 1), 8)
    for day, bar in chart.course.bars.items():
        x, ends = _place(day, -0.5, count - 0.5), [_place(each, top, bottom) for each in (bar.low, bar.high)]
        line = _tag("line", class_="range", x1=x, x2=x, y1=ends[0], y2=ends[1], style=f"stroke-width: {width:.1f}")
        dot = _tag("circle", cx=x, cy=_place(bar.estimate, top, bottom), r=f"{max(0.55 * width, 1.5):.1f}")
        parts.append(_tag("g", line, *[dot] * (bottom <= bar.estimate <= top), class_=bar.tone))
    parts.append(_tag("text", chart.days[0], x=0, y="100%", dy=16))
    parts.append(_tag("text", chart.days[-1], x="100%", y="100%", dy=16, text_anchor="end"))
    return _tag(
        "div", _tag("svg", *parts, height=_CHART_HEIGHT, role="img", aria_label=printable(chart.title)), class_="chart"
    )


def _element(block: Block) -> Element:
    if isinstance(block, str):
        return _tag("p", block)
    if isinstance(block, Items):
        return _tag("ul", *(_tag("li", text) for text in block.texts))
    if isinstance(block, Figures):
        return _tag("details", _tag("summary", block.title), _tag("div", fromstring(block.table.html()), class_="wide"))
    drawn = _bars(block) if isinstance(block, Bars) else [_chart(block)]
    return _tag("figure", _tag("figcaption", block.title), *drawn)


def as_page(handout: Handout) -> str:
    headline, *opening = handout.opening
    style = _tag("style")
    style.text = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", headline),
        style,
    )
    main = _tag(
        "main",
        _tag("header", _tag("h1", headline), *map(_element, opening), class_=handout.verdict),
        *(
            _tag("section", *[_tag("h2", title)] * bool(title), *map(_element, own))
            for title, own in handout.sections.items()
        ),
    )
    return f"<!DOCTYPE html>\n{tostring(_tag('html', head, _tag('body', main), lang='en'), 'unicode', 'html')}\n"
