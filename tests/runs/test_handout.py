"""The short report, and the page to hand over."""

import json
import shlex
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import cbai_opt as cb

NAMES = [
    "<script>alert(1)</script>",
    "</title><img src=x onerror=y>",
    "[a](http://b.example) www.c.example @d",
    "*a* _b_ `c` ~~d~~ | e \\",
    "# a &amp; $b$ :smile:",
    "1. a",
    "- a",
]
OWN_TAGS = """html head meta title style body main header section h1 h2 p ul li figure figcaption div span b
    svg g line circle text details summary table thead tbody tr th td"""


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


def log_with(lift=0.05, size=8_000):
    rng, is_new = np.random.default_rng(0), np.arange(size) % 2 == 1
    log = {"arm": np.where(is_new, "new", "old"), "bought": rng.random(size) < 0.2 + lift * is_new}
    log |= {name: rng.random(size) < 0.3 for name in ("failed", "slow", "left")}
    return pd.DataFrame(log | {"day": np.arange(size) * 4 // size, "shop": rng.choice(["web", "app"], size)})


def test_four_metrics_take_half_a_screen(run, tmp_path):
    log_with().to_csv(tmp_path / "log.csv", index=False)
    limits = [part for name in ("failed", "slow", "left") for part in ("--subject-to", f"{name} <= control + 20%")]
    command = ["decide", tmp_path / "log.csv", "--arm", "arm", "--maximize", "bought", "--control", "old", *limits]
    short, full = run(*command)[1], run(*command, "--verbose")[1]
    lines = short.splitlines()
    assert len(lines) <= 15 and lines[0].startswith("SHIP") and short.count("------  ---  ") == 1
    assert lines[-2].startswith("Guarantee: proven") and "--verbose" in lines[-1] and "flattering" in short
    assumptions = json.loads(run(*command, "--json")[1])["assumptions"]
    assert all(each in " ".join(full.split()) for each in assumptions) and f"under {len(assumptions)}" in short


def test_long_names_keep_to_one_table():
    log = log_with().replace({"new": "the new checkout, in one page"})
    lines = str(cb.decide(log, arm="arm", maximize="bought", control="old", report="failed")).splitlines()
    assert lines[3].split() == ["metric", "arm", "change", "interval"] and max(map(len, lines[3:7])) <= 80


def test_a_short_report_keeps_the_notes_that_call_for_a_change():
    log = log_with().astype({"bought": object})
    log.loc[0, "bought"] = None
    text = str(cb.decide(log, arm="arm", maximize="bought", control="old"))
    assert "bought is blank in 1 of" in text and "Estimated from" not in text


def test_the_page_has_its_parts_in_order(run, tmp_path):
    log_with().to_csv(tmp_path / "log.csv", index=False)
    flags = shlex.split("--arm arm --maximize bought --control old --time day --by shop --report failed --horizon 9000")
    files = "--html", tmp_path / "page.html", "--plot", tmp_path / "page.png"
    status, output, _ = run("decide", tmp_path / "log.csv", *flags, *files, "--json")
    page, content = Parsed((tmp_path / "page.html").read_text(encoding="utf-8")), json.loads(output)
    parts = ['SHIP "new"', "What changed", "only reported", "Day by day", "By shop", "Checks", *content["assumptions"]]
    places = [page.text.index(part) for part in parts]
    assert status == 0 and places == sorted(places) and (tmp_path / "page.png").exists()
    assert page.tags.count("circle") == 2 + len(content["history"]) + len(content["segments"])
    assert page.attributes.isdisjoint({"src", "href"}) and "url(" not in page.text and "@import" not in page.text


@pytest.mark.parametrize("name", ["page.csv", "nowhere/page.html"])
def test_a_bad_path_for_the_page_is_refused(name, run, tmp_path):
    log_with().to_csv(tmp_path / "log.csv", index=False)
    status, _, error = run(
        "decide", tmp_path / "log.csv", "--arm", "arm", "--maximize", "bought", "--html", tmp_path / name
    )
    assert status == 2 and name in error


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    log = log_with(size=2_000).replace({"new": name, "web": name}).rename(columns={"bought": name, "shop": f"{name}2"})
    log[name] = log[name].astype(object).mask(log.index == 0)  # Its note begins with the name.
    status = cb.decide(log, arm="arm", maximize=name, control="old", by=f"{name}2", time="day")
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(status.to_markdown())
    for page in (Parsed(status.to_html()), Parsed(rendered)):
        assert set(page.tags) <= set(OWN_TAGS.split()) and page.tags.count("h1") == 1 and page.tags.count("ul") == 3
        assert f'"{name}" changes {name} by' in page.text and f"{name} is blank" in page.text
    assert not any(mark in status.to_markdown() for mark in ("http://", "www.", " @d", " :smile"))
    assert Parsed(rendered).tags.count("td") == Parsed(status.to_html()).tags.count("td")


@pytest.mark.parametrize(
    "options",
    [
        {"maximize": "bought"},
        {"maximize": "bought", "control": "old", "task": "shop", "time": "day", "horizon": 8_000},
        {"find": "feasible", "subject_to": "failed <= 0.5", "time": "day"},
        {"find": "pareto", "maximize": ["bought", "left"], "control": "old", "by": "shop", "horizon": 8_000},
        {"maximize": "bought", "item": "item", "report": "failed"},
    ],
    ids=str,
)
@pytest.mark.parametrize("size", [1, 4, 8_000])
def test_any_status_has_a_page(options, size):
    log = log_with(0.0).assign(item=np.arange(8_000) // 2, shop=np.resize(["web", "web", "app", "app"], 8_000))
    status = cb.decide(log[(log.index < size) | (log.index == 0)], arm="arm", **options)
    headline = str(status).splitlines()[0]
    assert headline in Parsed(status.to_html()).text and status.to_markdown().startswith(f"# {headline}")
    assert len(json.loads(json.dumps(status.to_dicts(), allow_nan=False))) >= len(status.intervals)


def test_the_plot_of_a_history_has_each_days_lift():
    status = cb.decide(log_with(), arm="arm", maximize="bought", control="old", time="day", report="failed")
    curve = cb.plot(status, "history").lines[0]
    assert curve.get_ydata().tolist() == [day.intervals[0].lift for day in status.history]
    assert cb.plot(status, constraint="failed").get_yticklabels()[0].get_text() == "failed: new"
