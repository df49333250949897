"""The picture of a decision shows every guardrail, with its limit in the right place."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import cbai_opt as cb
from cbai_opt._explore.plots import save_status

RATES = {"bought": 0.3, "failed": 0.1, "kept": 0.8}


def decided(subject_to, arms=("old", "new"), rates=RATES, size=2000, **options):
    """The first arm has exactly these rates, and the others 0.02 more."""
    rows = {"arm": np.repeat(arms, size)}
    for name, rate in rates.items():
        counts = [round(size * (rate + 0.02 * (arm != arms[0]))) for arm in arms]
        rows[name] = np.concatenate([np.arange(size) < count for count in counts])
    return cb.decide(rows, arm="arm", maximize="bought", subject_to=subject_to, **options)


def drawn(decision):
    """The axes, and for each bar's label its limits, as multiples of its estimate."""
    ax = cb.plot(decision, ax=Figure().subplots())
    ax.figure.canvas.draw()
    estimates = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    marks = [line.get_xydata().mean(axis=0) for line in ax.lines if line.get_linestyle() == ":"]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    return ax, {label: [x / estimates[row] for x, y in marks if round(y) == row] for row, label in enumerate(labels)}


@pytest.mark.parametrize(
    ("guardrail", "gap"),
    [("failed <= control + 0.01", 0.01), ("failed <= control + 5%", 0.005), ("failed <= 0.15", 0.05)],
)
def test_every_kind_of_guardrail_is_drawn(guardrail, gap):
    _, limits = drawn(decided([guardrail, "kept >= control - 2%"], control="old"))
    assert limits == {"bought: new": [], "failed: new": [pytest.approx(gap / 0.02)], "kept: new": [pytest.approx(-0.8)]}


def test_metrics_on_their_own_scales_have_their_figures_written():
    ax, _ = drawn(decided(["failed <= control + 0.01", "failed <= 0.15", "kept >= control - 2%"], control="old"))
    _, failed, kept = (text.get_text() for text in ax.texts)
    assert failed.startswith("+0.02 (") and failed.endswith("limit +0.01 and +0.05")
    assert kept.startswith("+2.5% (") and kept.endswith("limit -2%")
    assert "own scale" in ax.get_xlabel()


def test_guardrails_are_drawn_with_no_control():
    _, limits = drawn(decided(["failed <= 0.15"]))
    assert limits == {"bought: old": [], "failed: old": [pytest.approx(0.03 / -0.02)]}


def test_many_arms_crowd_out_no_guardrail():
    arms = ["old", *map(str, range(21))]
    ax, limits = drawn(decided(["failed <= 0.15", "kept >= control - 2%"], arms, size=100, control="old"))
    assert list(limits) == [f"{metric}: {arm}" for metric in RATES for arm in range(13)]
    assert "39 of 63" in ax.get_title()


def test_a_saved_picture_has_every_guardrail(tmp_path):
    rates = {"bought": 0.3} | {f"g{number}": 0.1 for number in range(13)}
    guardrails = [f"{name} <= control + 0.01" for name in rates if name != "bought"]
    save_status(decided(guardrails, rates=rates, size=100, control="old"), tmp_path / "all.svg")
    assert "g12: new" in (tmp_path / "all.svg").read_text()
