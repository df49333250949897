"""Where a table suggests another way to read it, a stop must also hold under that reading."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import compute, parquet

import cbai_opt as cb
from cbai_opt._checks import LIMITS
from cbai_opt._tables.readers import source

SUMS = {"sums_of": "n", "ranges": {"y": (0, 1)}}


def decide(table, **options):
    return cb.decide(table, **{"arm": "arm", "maximize": "y"} | options)


def held_by(status):
    return [reading.option for reading in status.readings if not reading.stops]


def customers(effect=0.02, users=1_600, seed=1):
    """Each has a rate of their own, and 25 rows."""
    rng = np.random.default_rng(seed)
    arm, rate = np.arange(users) % 2, np.repeat(rng.beta(0.3, 0.9, users // 2), 2)
    user = rng.permutation(np.repeat(np.arange(users), 25))
    return pd.DataFrame(
        {"arm": np.array(["a", "b"])[arm[user]], "y": rng.random(len(user)) < (rate + effect * arm)[user], "who": user}
    )


def ramp(effect=0.0, seed=0):
    """The share of "b" rises as the weekend comes."""
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(7), 3_000)
    is_new = rng.random(len(day)) < np.where(day < 5, 0.1, 0.5)
    y = rng.random(len(day)) < np.where(day < 5, 0.1, 0.2) + effect * is_new
    when = pd.Timestamp("2026-03-02") + pd.to_timedelta(day * 86_400 + rng.integers(86_400, size=len(day)), unit="s")
    return pd.DataFrame({"arm": np.where(is_new, "b", "a"), "y": y, "when": when})


def daily(effect=0.0, spread=0.0, days=14, seed=0):
    """Sums by day. Each arm's rate on each day is off by `spread`."""
    rng = np.random.default_rng(seed)
    n, is_new = rng.binomial(10_000, 0.5, 2 * days), np.tile([0, 1], days)
    y = rng.binomial(n, 0.2 + effect * is_new + rng.normal(0, spread, 2 * days))
    return pd.DataFrame({"day": np.repeat(np.arange(days), 2), "arm": np.array(["a", "b"])[is_new], "n": n, "y": y})


def running(sums):
    return sums.assign(**sums.groupby("arm")[["n", "y"]].cumsum())


def adjusted(effect=0.0):
    """The arm moves the covariate."""
    rng = np.random.default_rng(0)
    is_new, level = np.arange(2_000) % 2, rng.normal(20, 4, 2_000)
    y = level + effect * is_new + rng.normal(size=2_000)
    return pd.DataFrame({"arm": np.array(["a", "b"])[is_new], "y": y, "z": level - 2 * is_new})


def fewer_visits(effect=1.0):
    """Users of "b" spend more on a visit, and make fewer."""
    rng = np.random.default_rng(0)
    is_new = np.arange(2_000) % 2
    user = np.repeat(np.arange(2_000), 1 + rng.poisson(3 - is_new))
    y = rng.normal(10 + effect * is_new[user], 2)
    return pd.DataFrame({"arm": np.array(["a", "b"])[is_new[user]], "y": y, "user": user})


# By name: a table that misleads, one with a large true effect, the options, the reading, and what settles it each way.
CASES = {
    "units": (customers(), customers(0.2), {}, "--unit who", {"unit": "who"}, {"ignore": "who"}),
    "periods": (ramp(), ramp(0.1), {}, "--period when", {"period": "when"}, {"ignore": ["WHEN"]}),
    "days": (
        daily(0.01, 0.04, seed=3),
        daily(0.15, 0.04),
        SUMS,
        "--period day --overdispersed",
        {"period": "day", "overdispersed": True},
        {"overdispersed": False},
    ),
    "rows of sums": (
        daily(0.01, 0.04, seed=3).drop(columns="day"),
        daily(0.15, 0.04).drop(columns="day"),
        SUMS,
        "--overdispersed",
        {"overdispersed": True},
        {"overdispersed": False},
    ),
    "running totals": (
        running(daily(seed=0)),
        running(daily(0.05)),
        SUMS,
        "--cumulative",
        {"cumulative": True},
        {"cumulative": False, "overdispersed": False},
    ),
    "covariate": (
        adjusted(),
        adjusted(3),
        {"covariate": {"y": "z"}},
        "no --covariate y=z",
        {"covariate": None, "model": "asymptotic"},
        {"ignore": "z"},
    ),
    "rows per unit": (
        fewer_visits(),
        fewer_visits(8),
        {"unit": "user"},
        "--maximize 'sum(y)'",
        {"maximize": "sum(y)"},
        {"maximize": "per_row(y)"},
    ),
}
cases = pytest.mark.parametrize("case", CASES)


@cases
def test_a_doubtful_stop_is_held_up_until_the_user_settles_it(case):
    table, _, options, option, stated, denied = CASES[case]
    status, as_stated = decide(table, **options), decide(table, **options | stated)
    assert (status.stop, held_by(status)) == (False, [option]) and status.evidence > status.threshold
    assert f"Read with {option}, this log does not stop." in str(status).splitlines()[1]
    assert str(status).count(status.readings[0].cause) == 1
    assert option in status.doubts[0] and status.readings[0].cause in status.reason and status.guarantee != "proven"
    assert vars(status.readings[0]) in json.loads(json.dumps(status.to_dict()))["readings"]
    assert pickle.loads(pickle.dumps(status)).readings == status.readings

    assert not as_stated.readings and not (as_stated.stop and as_stated.selected == status.selected)
    if not as_stated.stop:
        assert status.next.tolist() == as_stated.next.tolist() and status.bottleneck == as_stated.bottleneck
        assert status.contenders == (("a", "b"),)
    trusted = decide(table, **options | denied)
    assert trusted.stop and not trusted.readings


@cases
def test_a_clear_effect_stops_under_the_weakest_guarantee(case):
    _, table, options, option, stated, _ = CASES[case]
    status, as_stated = decide(table, **options), decide(table, **options | stated)
    assert (status.stop, status.best_arms, status.guarantee) == (True, ("b",), as_stated.guarantee)
    assert option in [reading.option for reading in status.readings] and not status.doubts
    assert set(as_stated.assumptions) <= set(status.assumptions) and f"also stops when read with {option}" in str(
        status
    )
    if case != "rows per unit":
        (ours,), (theirs,) = status.intervals, as_stated.intervals
        assert ours.low <= theirs.low < theirs.high <= ours.high


@cases
def test_commands_name_the_option_first(case, run, tmp_path):
    table, _, options, option, _, _ = CASES[case]
    table.to_csv(tmp_path / "log.csv", index=False)
    flags = {
        "sums_of": ["--sums-of", "n", "--range", "y=0:1"],
        "covariate": ["--covariate", "y=z"],
        "unit": ["--unit", "user"],
    }
    typed = ["decide", tmp_path / "log.csv", "--arm", "arm", "--maximize", "y"]
    typed += [word for key in options for word in flags.get(key, ())]
    printed = " ".join(run(*typed)[1].split())
    assert f"Held up: Read with {option}," in printed[:100]
    denial = printed.partition("how it is, give ")[2].partition(". ")[0].replace("'", "").split()
    if case != "running totals":
        typed = typed[:4] + typed[6:] if case == "rows per unit" else typed
        assert json.loads(run(*typed, *denial, "--json")[1])["stop"]


@pytest.mark.parametrize("case", ["units", "periods", "running totals", "rows per unit"])
def test_an_engine_finds_the_same(load, case):
    table, _, options, option, _, _ = CASES[case]
    assert held_by(decide(load(pa.Table.from_pandas(table.sort_values("arm"), preserve_index=False)), **options)) == [
        option
    ]


def clean_log(seed, size=20_000, share=0.5):
    rng = np.random.default_rng(seed)
    is_new, day = rng.random(size) < share, np.sort(rng.integers(10, size=size))
    y = rng.random(size) < 0.1 + 0.05 * (day % 7 > 4) + 0.1 * is_new
    dates = pd.Series(pd.Timestamp("2026-01-01") + pd.to_timedelta(day, unit="D"))
    return pd.DataFrame({"arm": np.where(is_new, "b", "a"), "y": y, "date": dates, "id": rng.permutation(size)}).assign(
        country=rng.zipf(1.5, size) % 200,
        views=rng.poisson(40 + 10 * is_new),
        cents=y * rng.integers(1, 50_000, size),
        seconds=(rng.normal(50 + 100 * is_new, 5)).round(1),
        bought_at=dates.where(y),
        session=rng.integers(20 * size, size=size),
        label=np.where(is_new, "new", "old"),
    )


@pytest.mark.parametrize(("seed", "share"), [(0, 0.5), (1, 0.5), (2, 0.9), (3, 0.98)])
def test_a_clean_log_gives_what_it_gives_without_its_other_columns(seed, share):
    table = clean_log(seed, share=share)
    status = decide(table, control="a")
    assert status.stop and str(status) == str(decide(table[["arm", "y"]], control="a"))


def test_other_columns_are_read_only_for_a_stop(monkeypatch):
    monkeypatch.delattr(source.Source, "sample")
    assert not decide(clean_log(0, size=30)).stop
    with pytest.raises(AttributeError, match="sample"):
        decide(clean_log(0))


@pytest.mark.parametrize(
    "respell",
    [
        lambda who: "c" + who.astype(str) + "@example.org",
        lambda who: who.astype(float).mask(who % 41 == 0),
        lambda who: who.astype(str).mask(who % 11 == 0, "NULL"),
        lambda who: (who + 10**9).astype(str) + ".1609459200",
        lambda who: who.astype("category"),
        lambda who: [str(each) if each % 2 else each for each in who],
    ],
)
def test_ids_of_any_kind_and_with_blanks(respell):
    for table, expected in ((customers(0.03, 800), ["--unit who"]), (customers(0.3, 800), [])):
        status = decide(table.assign(who=respell(table.who)))
        assert (held_by(status), len(status.readings)) == (expected, 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda who: who + 0.5,
        lambda who: pd.Timestamp("2026-01-01") + pd.to_timedelta(who, unit="s"),
        lambda who: who % 28,
        lambda who: who.mask(who < 200, who // 2),
    ],
)
def test_fractions_times_few_values_and_shared_ones_are_no_units(change):
    table = customers()
    assert decide(table.assign(who=change(table.who))).stop


def test_a_unit_is_within_its_task():
    table = customers(0.03)
    swapped = table.assign(who=table.who + 1, site="other")
    assert held_by(decide(pd.concat([table.assign(site="one"), swapped]), task="site")) == ["--unit who"]


@pytest.mark.parametrize(
    ("name", "respell"),
    [
        ("at", lambda when: when.dt.strftime("%Y-%m-%dT%H:%M:%SZ")),
        ("at", lambda when: when.dt.strftime("%d/%m/%Y %H:%M")),
        ("at", lambda when: when.dt.strftime("%b %d, %Y")),
        ("at", lambda when: when.dt.strftime("%Y%m%d").astype(int)),
        ("at", lambda when: when.dt.date),
        ("at", lambda when: when.dt.tz_localize("UTC")),
        ("at", lambda when: when.mask(when.index % 20 == 0)),
        ("at", lambda when: when.dt.strftime("%Y-%m-%d %H:%M").mask(when.index % 20 == 0, "N/A")),
        ("Day", lambda when: when.dt.day_name()),
        ("week", lambda when: when.dt.day // 7),
    ],
)
def test_times_of_any_kind_and_with_blanks(name, respell):
    for table, expected in ((ramp(), [f"--period {name}"]), (ramp(0.1), [])):
        status = decide(table.drop(columns="when").assign(**{name: respell(table.when)}))
        assert (held_by(status), len(status.readings)) == (expected, 1)


def test_time_names_a_column_that_would_not_be_found():
    table = ramp().assign(when=lambda rows: rows.when.dt.day)
    assert decide(table).stop and held_by(decide(table, time="when")) == ["--period when"]
    for option in ("time", "ignore"):
        with pytest.raises(cb.InputError, match="no column 'wen'"):
            decide(table, **{option: "wen"})


def test_an_engine_takes_timestamps_in_text_by_day(load, monkeypatch):
    monkeypatch.setitem(LIMITS, "array entries", 50_000)
    table = ramp().assign(when=lambda rows: rows.when.dt.strftime("%d/%m/%Y %H:%M:%S"))
    assert held_by(decide(load(pa.Table.from_pandas(table)))) == ["--period when"]


def test_too_many_days_are_an_error_only_in_a_column_that_was_named(monkeypatch):
    monkeypatch.setitem(LIMITS, "array entries", 50_000)
    table = ramp(0.1).assign(when=lambda rows: pd.Timestamp("2000-01-01") + pd.to_timedelta(rows.index % 999, unit="D"))
    assert decide(table.assign(date=table.index)).stop
    with pytest.raises(cb.InputError, match="Too many"):
        decide(table, time="when")


def test_periods_leave_fixed_limits_and_steady_metrics_alone():
    """Under the asymptotic model, a metric that never varies is never tested."""
    table = ramp(0.1).assign(failed=False)
    for limit in ("failed <= 0.01", "failed <= control + 0.02"):
        options = {"subject_to": limit, "control": "a"}
        assert "has not varied" in decide(table, period="when", **options).reason
        status = decide(table, **options)
        assert status.verdict == "ship" and [reading.option for reading in status.readings] == ["--period when"]
    assert decide(table, maximize=None, find="feasible", subject_to="y >= 0.05").guarantee == "proven"


@pytest.mark.parametrize("options", [{"minimize": "lost", "maximize": None}, {"subject_to": "y >= 0.05"}])
def test_a_row_is_found_again_under_another_model(options):
    for table, stops in ((ramp(), False), (ramp(0.1), True)):
        status = decide(table.assign(lost=~table.y), **options)
        assert (status.stop, status.best_arms, len(status.readings)) == (stops, ("b",), 1)


@pytest.mark.parametrize("options", [{"threshold": "heuristic"}, {"model": "independent"}, {"expect": 0.05}])
def test_any_test_and_model_has_second_readings(options):
    status = decide(customers(0.03), **options)
    assert held_by(status) == ["--unit who"] and status.next.sum() == 100 and status.remaining > 0
    assert decide(customers(0.2), **options).stop


def test_another_answer_holds_up_the_stop():
    status = decide(ramp(-0.03).pipe(lambda rows: pd.concat([rows] * 20)))
    assert (status.stop, status.best_arms) == (False, ("b",)) and 'the answer would be "a"' in status.reason


def test_with_a_tolerance_the_first_answer_is_the_one_that_is_tested():
    table = pd.concat([ramp(-0.002)] * 10)
    options = {"tolerances": {"y": 0.03}, "overdispersed": False}
    assert decide(table, period="when", **options).best_arms == ("a",)
    status = decide(table, **options)
    assert (status.stop, status.best_arms, len(status.readings)) == (True, ("b",), 1)


def test_several_readings_are_also_made_together():
    table = ramp(0.15)
    table = table.loc[table.index.repeat(3)].reset_index(names="user")
    assert [(each.option, each.stops) for each in decide(table).readings] == [
        ("--unit user", True),
        ("--period when", True),
        ("--unit user --period when", True),
    ]
    table = ramp(0.02).loc[lambda rows: rows.index.repeat(8)].reset_index(names="user")
    assert held_by(decide(table)) == ["--unit user --period when"]


def test_rows_per_unit_are_checked_for_a_unit_that_was_found():
    assert held_by(decide(fewer_visits())) == ["--unit user --maximize 'sum(y)'"]
    assert decide(fewer_visits(), maximize="per_row(y)").stop


def test_a_total_has_the_margin_of_its_rows_and_leaves_limits_per_row():
    """Per row "b" gains 8, and per user 14, which is 4 for each of 3.5 rows."""
    options = {"unit": "user", "control": "a", "subject_to": "y <= 19"}
    assert [decide(fewer_visits(8), margin=margin, **options).stop for margin in (2, 6, "10%")] == [True, False, True]


def test_a_reading_that_fails_holds_up_the_stop_and_is_no_error(tmp_path):
    table = customers(0.2)
    table.assign(who="é" + table.who.astype(str)).to_csv(tmp_path / "log.csv", index=False, encoding="latin-1")
    status = decide(tmp_path / "log.csv")
    assert held_by(status) == ["--unit who"] and "UTF-8" in status.reason and status.next.sum() == 100


def test_columns_that_cannot_be_read_are_passed_over():
    table = {name: column.tolist() for name, column in customers().items()}
    size = len(table["y"])
    odd = {"nested": [{"k": [1]}] * size, "objects": [object()] * size, "": [0] * size, 7: [None] * size}
    odd |= {"Twice": [1] * size, "twice": [2] * size, "date": ["soon", None] * (size // 2), "huge": [10**40] * size}
    assert held_by(decide(table | odd)) == ["--unit who"]


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(np.ones(80, np.float16)),
        pa.array([(1, 2, 3)] * 80, pa.month_day_nano_interval()),
        pa.array(range(80), pa.timestamp("s", "Mars/Olympus")),
        pa.array([2**62] * 80, pa.timestamp("s")),
        pa.array([2**30] * 80, pa.date32()),
        pa.array(range(80), pa.duration("ns")),
        pa.array(range(80), pa.time32("s")),
        pa.array([b"\xff" * 16] * 80, pa.binary(16)),
        pa.array([b"\xff"] * 80),
        pa.array([2**64 - 1] * 80, pa.uint64()),
        pa.array([np.inf, np.nan] * 40),
        pa.array([[1]] * 80),
        pa.array([1] * 80, pa.decimal256(50, 2)),
        pa.nulls(80),
        pa.array(["x"] * 80, pa.string_view()),
        pa.array(["2026-01-01T10:00", "2026-01-01T1\u00e9\u00e9"] * 40),
        compute.run_end_encode(pa.array([1] * 80)),
    ],
    ids=lambda cells: str(cells.type),
)
@pytest.mark.parametrize("name", ["other", "date"])
def test_a_column_of_any_type_is_no_error(cells, name):
    assert decide(pa.table({"arm": ["a", "b"] * 40, "y": [True, False] * 40, name: cells})).stop


def test_an_arm_may_be_called_none():
    assert held_by(decide(customers().replace({"arm": {"a": "None"}}))) == ["--unit who"]


def test_shared_items_have_no_second_readings():
    rows = [(arm, item, arm == "b", f"{arm}{item // 2}") for arm in "ab" for item in range(100)]
    status = decide(pd.DataFrame(rows, columns=["arm", "item", "y", "call"]), item="item", control="a")
    assert (status.stop, status.readings, status.split_mismatch) == (True, (), None)


@pytest.mark.parametrize("form", ["frame", "lists", "csv", "row groups", "one row group"])
@pytest.mark.parametrize("order", ["arm", "who", "when"])
def test_a_sample_of_a_large_table_shows_its_units(form, order, tmp_path, monkeypatch):
    """Each user has two rows, on days that are far apart. Countries repeat too, but are in both arms."""
    monkeypatch.setattr(source, "_SAMPLED_ROWS", 1_000)
    monkeypatch.setattr("cbai_opt._tables.readers.csv_file._BLOCK_BYTES", 2**15)
    monkeypatch.setattr("cbai_opt._tables.readers.csv_file._HEAD_BYTES", 2**15)
    rng, who = np.random.default_rng(0), np.tile(np.arange(20_000), 2)
    table = pd.DataFrame({"arm": who % 2, "y": rng.random(40_000) < 0.2 + 0.3 * (who % 2), "who": who})
    table = table.assign(country=rng.integers(60, size=40_000), when=np.repeat(["2026-01-01", "2026-01-09"], 20_000))
    table = table.sample(frac=1, random_state=0).sort_values(order, kind="stable")
    table.to_csv(tmp_path / "csv", index=False)
    for name, size in (("row groups", 2_000), ("one row group", None)):
        parquet.write_table(pa.Table.from_pandas(table, preserve_index=False), tmp_path / name, row_group_size=size)
    given = {"frame": table, "lists": table.to_dict("list")}.get(form, tmp_path / form)
    assert [reading.option for reading in decide(given).readings] == ["--unit who"]


def test_a_large_csv_file_gives_its_times_in_the_first_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("cbai_opt._tables.readers.csv_file._HEAD_BYTES", 2**15)
    ramp().to_csv(tmp_path / "log.csv", index=False)
    assert held_by(decide(tmp_path / "log.csv")) == ["--period when"]
    with (tmp_path / "log.csv").open("ab") as file:
        file.write(b"a,True,\xff\n")
    assert decide(tmp_path / "log.csv").samples == len(ramp()) + 1


def test_a_lazy_frame_is_followed_past_its_first_rows(load, monkeypatch):
    for module in ("readers.frames", "lazy.repeats"):
        monkeypatch.setattr(f"cbai_opt._tables.{module}.FIRST_ROWS", 300)
    table = customers(0.2, 400).assign(country=lambda rows: rows.index % 50, shop=lambda rows: rows.who % 40)
    frame = load(pa.Table.from_pandas(table.sort_values("shop"), preserve_index=False))
    assert [reading.option for reading in decide(frame).readings] == ["--unit who", "--unit shop"]


def test_rows_of_sums_that_share_their_variation_are_not_overdispersed():
    rates = np.repeat([0.05, 0.3, 0.1, 0.6], 2) + np.tile([0, 0.02], 4)
    table = {"arm": ["a", "b"] * 4, "n": [20_000] * 8, "y": np.random.default_rng(0).binomial(20_000, rates)}
    status = decide(table, **SUMS)
    assert (status.stop, status.readings, status.guarantee) == (True, (), "proven")


def test_users_with_many_sessions_each_are_overdispersed_rows():
    table = customers(0.03).groupby(["who", "arm"], as_index=False).agg(n=("y", "size"), y=("y", "sum"))[3:]
    assert held_by(decide(table.sort_values("y"), **SUMS, control="a")) == ["--overdispersed"]


def test_overdispersion_is_checked_within_a_period_that_was_given():
    table = daily(0.01, 0.04, seed=3)
    assert held_by(decide(table, period="day", **SUMS)) == ["--period day --overdispersed"]


@pytest.mark.parametrize(
    "respell",
    [
        lambda table: table.drop(columns="day"),
        lambda table: table.drop(columns="day")[::-1],
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: pd.concat([table.assign(n=table.n // 3, y=table.y // 3), table]),
    ],
)
def test_running_totals_in_any_order_and_by_segment(respell):
    assert held_by(decide(respell(running(daily(seed=0))), **SUMS)) == ["--cumulative"]


def test_two_rows_or_a_total_that_falls_are_no_running_totals():
    table = running(daily(0.05))
    assert not decide(table[:4], **SUMS).readings
    n = np.repeat([1_000, 9_000, 3_000], 2)
    assert not decide(
        {"arm": ["a", "b"] * 3, "n": n, "y": n // ([10, 5] * 3), "date": ["2026-01-01"] * 6}, **SUMS
    ).readings
    assert "--cumulative" not in str(decide(table.assign(y=table.y.mask(table.day == 5, table.y // 2)), **SUMS))


# The split


def visitors(lost=0.0, share=0.5, size=40_000):
    """The arms are equal, but "b" loses some of its rows that bought nothing."""
    rng = np.random.default_rng(0)
    is_new, y = rng.random(size) < share, rng.random(size) < 0.3
    table = pd.DataFrame({"arm": np.where(is_new, "b", "a"), "y": y, "day": np.arange(size) * 8 // size})
    return table[~(is_new & ~y & (rng.random(size) < lost))]


def test_with_a_control_the_split_is_checked_against_an_equal_one():
    status = decide(visitors(lost=0.1), control="a")
    assert (status.verdict, status.split_mismatch, status.next.tolist()) == ("continue", True, [[50, 50]])
    assert "sample ratio mismatch" in status.reason and "--split adaptive" in status.reason
    assert decide(visitors(), control="a").split_mismatch is False
    for options in ({"control": "a", "split": "adaptive"}, {}, {"control": "a", "arms": 3}):
        trusted = decide(visitors(lost=0.1), **options)
        assert (trusted.stop, trusted.split_mismatch) == (True, None)


def test_an_experiment_is_not_held_to_an_equal_split():
    table = visitors(lost=0.1)
    for instance in (cb.from_data(table, arm="arm", maximize="y", control="a"), decide(table, control="a").instance):
        experiment = cb.Experiment(instance)
        experiment.tell(table)
        assert (experiment.status().stop, experiment.status().split_mismatch) == (True, None)


def test_a_split_that_is_far_from_equal_or_changes_is_not_checked():
    status = decide(visitors(share=0.2), control="a")
    assert (status.split_mismatch, status.next.tolist()) == (None, [[50, 50]]) and "not checked" in str(status)
    assert decide(visitors(share=0.2), control="a", split="adaptive").next[0, 1] > 70
    table = visitors()
    assert decide(table[(table.day > 0) | (table.arm == "a")], control="a").split_mismatch is None


@pytest.mark.parametrize("split", [None, {"a": 1, "b": 1}])
def test_it_is_units_that_are_counted(split):
    status = decide(fewer_visits(8), control="a", split=split)
    assert (status.verdict, status.split_mismatch) == ("ship", False)
    assert decide(running(daily(0.05, days=40)), control="a", split=split, **SUMS).verdict == "ship"


def test_adaptive_on_the_command_line(run, tmp_path):
    visitors(lost=0.1).to_csv(tmp_path / "log.csv", index=False)
    typed = ["decide", tmp_path / "log.csv", "--arm", "arm", "--maximize", "y", "--control", "a"]
    assert run(*typed)[1].startswith("CONTINUE") and run(*typed, "--split", "Adaptive")[1].startswith("SHIP")
    assert "or only --split adaptive" in " ".join(run(*typed, "--split", "equal")[2].split())
