"""Every example in the README and docs/ runs, in order, in one folder for each page."""

import doctest
import itertools
import re
import shlex
import shutil
import tomllib

import numpy as np
import pytest
from helpers import ROOT

import cbai_opt as cb
from cbai_opt._checks import LIMITS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES.append(ROOT / "notebooks" / "README.md")
BLOCK = re.compile(r"^```(python|pycon|console|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?:e-\d+)?")


def text_of(page):
    return page.read_text(encoding="utf-8")


def says_the_same(shown, printed):
    """Simulated figures depend a little on the machine's rounding."""
    words = [NUMBER.sub("#", line).split() for line in (shown, printed)]
    numbers = [[float(number.replace(",", "")) for number in NUMBER.findall(line)] for line in (shown, printed)]
    return words[0] == words[1] and numbers[0] == pytest.approx(numbers[1], rel=0.03, abs=1e-8)


def check_console(block, run):
    for part in block.replace("\\\n", "").split("$ cbai-opt ")[1:]:
        command, *shown = part.splitlines()
        status, output, _ = run(*shlex.split(command))
        assert status == 0
        printed = iter(output.splitlines())
        for line in shown:
            assert line == "..." or any(says_the_same(line, each) for each in printed), f"{line}\nis not in\n{output}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    if page.name == "harnesses.md":
        shutil.copytree(ROOT / "tests" / "stored" / "lm-eval", "results")
    names = {}
    for language, block in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(block, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs
        elif language == "console":
            check_console(block, run)
        else:
            assert cb.solve(cb.from_dict(tomllib.loads(block))).cause is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_public_name_is_on_an_api_page():
    lines = [line for page in (ROOT / "docs" / "api").glob("*.md") for line in text_of(page).splitlines()]
    assert [name for name in cb.__all__ if f"::: cbai_opt.{name}" not in lines] == []


def test_every_limit_is_documented():
    limits = text_of(ROOT / "docs" / "limits.md")
    assert [what for what, size in LIMITS.items() if f"| {what} | {size:,} |" not in limits] == []


def test_the_paths_that_the_manual_names_exist():
    paths = {path for page in PAGES for path in re.findall(r"`((?:_|tests/)[\w/]*(?:/|\.pyi?))`", text_of(page))}
    assert paths
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "cbai_opt" / path).exists())] == []


# What each heading of the table in docs/tables.md stands for. Every one of its variants is tried.
SUMS = [{"sums_of": "n"}, {"means_of": "n"}]
KINDS_OF_ROW = {
    "one row": [{}],
    "`--repeats`": [{"repeats": "n"}],
    "`--sums-of`, `--means-of`": SUMS,
    "`--unit`": [{"unit": "user"}, {"unit": "user", "repeats": "n"}],
    "`--unit` on sums": [{"unit": "user"} | sums for sums in SUMS],
    "`--item`": [{"item": "item"}],
}
OPTIONS = {
    "nothing more": [{}],
    "`--period`": [{"period": "day"}],
    "a ratio": [{"maximize": "y/x"}],
    "`--covariate`": [{"covariate": {"y": "x"}}],
    "`sum(y)`": [{"maximize": "sum(y)"}],
    "`--squares`, `--variance`": [{"squares": {"y": "squares"}}, {"variance": {"y": "squares"}}],
    "`--cumulative`": [{"cumulative": True, "time": "item"}],
    "`--overdispersed`, with no `--period`": [{"overdispersed": True}],
    "a percentile, `--cap`": [{"subject_to": ["p90(x) <= 2"]}, {"cap": {"y": 1}}],
    "`--horizon`": [{"horizon": 600}],
    "`--split`, `--expect`": [{"split": {"a": 1, "b": 1}}, {"expect": 0.1}],
    "`--total-items`, `--shuffled`, `--epochs`": [
        {"total_items": 24},
        {"total_items": 24, "shuffled": True},
        {"epochs": 1},
    ],
    "`--model asymptotic`": [{"model": "asymptotic"}],
    "`--model independent`": [{"model": "independent"}],
    "known covariance": [{"model": "gaussian-known-covariance"}],
    "unknown covariance": [{"model": "gaussian-unknown-covariance"}],
    "`--model gaussian`": [{"model": "gaussian"}],
    "`--threshold heuristic`": [{"threshold": "heuristic"}],
}


def guarantee_with(options):
    rng, row = np.random.default_rng(0), np.arange(48)
    table = {"arm": ["a", "b"] * 24, "user": row, "item": row // 2, "day": row // 24, "n": [4] * 48}
    table |= {"y": rng.random(48), "x": 1 + rng.random(48), "squares": [4.0] * 48}
    try:
        return cb.decide(table, **{"arm": "arm", "maximize": "y", "ranges": {"y": (0, 1)}} | options).guarantee
    except cb.InputError:
        return "no"


def cells_of_the_table():
    section = text_of(ROOT / "docs" / "tables.md").split("## Which options combine")[1].split("\n## ")[0]
    header, *rows = (line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| "))
    return {(row[0], kind): cell for row in rows for kind, cell in zip(header[1:], row[1:], strict=True)}


@pytest.mark.parametrize(("option", "kind"), list(itertools.product(OPTIONS, KINDS_OF_ROW)))
def test_options_combine_as_the_table_says(option, kind):
    cells = cells_of_the_table()
    assert len(cells) == len(OPTIONS) * len(KINDS_OF_ROW)
    variants = itertools.product(OPTIONS[option], KINDS_OF_ROW[kind])
    assert {guarantee_with(first | second) for first, second in variants} == {cells[option, kind]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"period": "day"}, {"model": "nonparametric"}),
        ({"covariate": {"y": "x"}}, {"threshold": "heuristic"}),
        ({"item": "item", "total_items": 24}, {"model": "asymptotic"}),
        ({"item": "item", "total_items": 24}, {"model": "gaussian"}),
        ({"model": "gaussian-known-covariance"}, {"subject_to": ["p90(x) <= 2"]}),
        (
            {"sums_of": "n", "subject_to": ["x <= 1"], "ranges": {"y": (0, 1), "x": (0, 2)}},
            {"model": "gaussian-known-covariance"},
        ),
        ({"unit": "user"}, {"period": "user"}),
        ({"repeats": "n"}, {"sums_of": "n"}),
    ],
    ids=str,
)
def test_the_clashes_under_the_table(first, second):
    assert guarantee_with(first) != "no"
    assert guarantee_with(first | second) == "no"
