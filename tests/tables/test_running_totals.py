"""Running totals give what the sums of their own periods give."""

import numpy as np
import pandas as pd
import pytest
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb

ROWS = sessions(2_000, effect=0.2).assign(site=lambda rows: rows.user % 3 == 0)
SPREADS = [{"squares": {"spend": "squares"}}, {"variance": {"spend": "variance"}}]
FAILED = {"maximize": "failed", "sums_of": "n", "ranges": {"failed": (0, 1)}}


def summed(rows, *keys):
    figures = {"n": ("spend", "size"), "failed": ("failed", "sum"), "spend": ("spend", "sum")}
    figures |= {"squares": ("spend", lambda values: (values**2).sum()), "variance": ("spend", "var")}
    return rows.groupby(["arm", *keys], as_index=False).agg(**figures)


def snapshots(*keys):
    return pd.concat([summed(ROWS[ROWS.day <= day], *keys).assign(day=day) for day in range(4)], ignore_index=True)


DAILY, TOTALS = summed(ROWS, "day"), snapshots()


@pytest.mark.parametrize("table", [TOTALS, TOTALS[::-1], snapshots("site")])
@pytest.mark.parametrize("period", [None, "day"])
@pytest.mark.parametrize("options", [FAILED, *({"maximize": "spend", "sums_of": "n"} | each for each in SPREADS)])
def test_they_are_their_increments(table, period, options):
    status = decide(table, cumulative=True, period=period, **options)
    assert_same(status, decide(DAILY, period=period, cumulative=False, **options), rtol=1e-6)
    assert "running totals" in str(status)


def test_several_totals_of_one_day_are_not_added_up():
    times = pd.to_datetime(["2026-01-01 08:00", "2026-01-01 20:00", "2026-01-02 08:00", "2026-01-02 20:00"])
    expected = decide(summed(ROWS.assign(day=ROWS.day // 2), "day"), period="day", **FAILED)
    for table in (TOTALS, snapshots("site")):
        assert_same(decide(table.assign(day=times[table.day]), cumulative=True, period="day", **FAILED), expected)


def test_what_came_after_the_last_value_is_blank():
    late = TOTALS.assign(failed=TOTALS.failed.mask(TOTALS.day.isin([1, 3])))
    expected = DAILY.assign(failed=DAILY.failed.mask(DAILY.day == 3))
    assert_same(decide(late, cumulative=True, **FAILED), decide(expected, **FAILED))


def test_rounded_means_are_less_sure_by_period():
    table = {"arm": ["a", "b"] * 3, "day": [1, 1, 2, 2, 3, 3], "n": np.repeat([1e5, 2e5, 3e5], 2), "y": [0.1, 0.13] * 3}
    options = {"maximize": "y", "means_of": "n", "ranges": {"y": (0, 1)}, "cumulative": True}
    assert decide(table, **options).stop and "rounded" in decide(table, period="day", **options).reason


def test_an_experiment_is_told_them_in_any_batches(tmp_path):
    options = {"arm": "arm", "cumulative": True, "period": "day"} | FAILED
    experiment = cb.Experiment(cb.from_data(TOTALS, **options))
    assert not experiment.status().stop
    for day in (0, 2, 1, 3):
        experiment.tell(TOTALS[TOTALS.day == day])
        experiment.save(tmp_path / "experiment.json")
        experiment = cb.Experiment.load(tmp_path / "experiment.json")
    assert_same(experiment.status(), decide(TOTALS, **options))
    for batch, message in ((TOTALS[:2].assign(day=9), "falls"), (ROWS, "no column 'n'")):
        with pytest.raises(cb.InputError, match=message):
            experiment.tell(batch)
    assert experiment.status().samples == len(ROWS)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (DAILY, {}, "the count 'n' of the arm \"a\" falls"),
        (snapshots("site").drop(columns="day"), {}, "with --time"),
        (TOTALS.assign(failed=TOTALS.failed.mask(TOTALS.day == 3, 0)), {"period": "day"}, 'changes in "3"'),
        (TOTALS.assign(day=TOTALS.day // 2), {}, "several running totals for one value of 'day'"),
        (TOTALS, {"sums_of": None}, "give --sums-of or --means-of too"),
        (TOTALS, {"unit": "day"}, "not of units"),
        (TOTALS, {"overdispersed": True}, "name their column with --period"),
        (TOTALS, {"cumulative": "yes"}, "cumulative"),
    ],
)
def test_what_is_no_running_total_is_refused(table, options, message):
    with pytest.raises(cb.InputError, match=message):
        decide(table, **FAILED | {"cumulative": True} | options)
