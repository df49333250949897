"""The site's hooks, on a small manual of their own."""

import base64
import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from helpers import ROOT

PICTURE = b"not really a picture"
GUIDE = r"""# Guide

From $5 to $10, with $x_1$ and $`y_2`$, but not `$z_3$`. See [the notebook](../../notebooks/one.ipynb#one).

```math
\frac{a}{b} \qquad \max_{c} d
```

| Arm | Share of "all" |
|---|---|
| a | 1 |
"""
OUTPUTS = [
    {"output_type": "stream", "text": ["1 < 2\n"]},
    {"output_type": "display_data", "data": {"image/png": base64.b64encode(PICTURE).decode(), "text/plain": "Figure"}},
]
CELLS = [
    {"cell_type": "markdown", "source": ["# One\n", "Back to [the guide](../docs/guides/guide.md)."]},
    {"cell_type": "code", "source": ["raise SystemExit"], "outputs": OUTPUTS},
]


def build(folder, guide):
    """Under the real configuration, less what names the real pages."""
    shutil.copytree(ROOT / "docs" / "hooks", folder / "docs" / "hooks")
    real = yaml.load((ROOT / "mkdocs.yml").read_text(encoding="utf-8"), yaml.BaseLoader)
    config = {key: real[key] for key in ("site_name", "hooks", "exclude_docs")}
    config |= {"use_directory_urls": False, "markdown_extensions": ["pymdownx.superfences"]}
    files = dict.fromkeys(("README.md", "CHANGELOG.md", "CITATION.cff", "notebooks/README.md"), "")
    files |= {"mkdocs.yml": json.dumps(config), "docs/guides/guide.md": guide}
    for name, text in (files | {"notebooks/one.ipynb": json.dumps({"cells": CELLS})}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=folder, capture_output=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    result = build(folder, GUIDE)
    assert result.returncode == 0, result.stderr
    return folder / "site"


@pytest.fixture(scope="module")
def guide(site):
    return (site / "guides" / "guide.html").read_text(encoding="utf-8")


def test_formulas_become_mathml_and_prices_do_not(guide):
    assert re.findall(r'<math [^>]*display="(\w+)"', guide) == ["inline", "inline", "block", "block"]
    assert "From $5 to $10" in guide
    assert "<code>$z_3$</code>" in guide


def test_a_formula_that_cannot_be_set_fails_the_build(tmp_path):
    result = build(tmp_path, "```math\n\\nonsense x\n```\n")
    assert result.returncode != 0
    assert b"unknown command \\nonsense" in result.stderr


def test_a_notebook_is_a_page_with_its_saved_outputs(site, guide):
    page = (site / "notebooks" / "one.html").read_text(encoding="utf-8")
    assert 'href="../notebooks/one.html#one"' in guide
    assert 'href="../guides/guide.html"' in page
    assert "1 &lt; 2" in page
    assert 'src="one-1.png"' in page
    assert (site / "notebooks" / "one-1.png").read_bytes() == PICTURE


def test_each_cell_knows_its_title(guide):
    assert re.findall(r'data-title="([^"]*)"', guide) == ["Arm", "Share of &quot;all&quot;"]


def test_the_configuration_names_no_other_host():
    for name in ("mkdocs.yml", "docs/site.css"):
        assert "//" not in (ROOT / name).read_text(encoding="utf-8")
