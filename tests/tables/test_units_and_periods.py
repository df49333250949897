"""Units, their ids and their arms; periods and their dates; and the formulas that use them."""

import math

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_logs import assert_same, decide, estimates, sessions
from ordinary_traps import small_periods_table

import cbai_opt as cb

ROWS = sessions(2_000, effect=1.0)
USERS = {"maximize": "spend", "unit": "user"}
ENGINES = {"frame": lambda table: table, "duckdb": duckdb.from_df, "polars": lambda table: pl.from_pandas(table).lazy()}
engines = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def with_strays(count):
    """The first so many users have each row in the other arm too, a day later."""
    again = ROWS[ROWS.user < count]
    return pd.concat([ROWS, again.assign(arm=again.arm.map({"a": "b", "b": "a"}), day=again.day + 1)])


@engines
@pytest.mark.parametrize("metric", ["spend", "sum(spend)", "clicks/views"])
def test_a_unit_of_two_arms_goes_to_the_one_where_it_tells_against_the_answer(engine, metric):
    options, table = USERS | {"maximize": metric}, with_strays(8)
    decision, without = decide(engine(table), **options), decide(ROWS[ROWS.user >= 8], **options)
    assert 0.7 * without.evidence < decision.evidence < without.evidence
    np.testing.assert_allclose(decision.means, without.means)
    assert "8 units (user) were seen in more than one arm" in str(decision)
    assert_same(decision, decide(table, **options))


def test_no_way_to_assign_them_has_a_smaller_lead():
    table = with_strays(6)
    leads = []
    for choice in range(2**6):
        arms = np.array(["a", "b"])[(choice >> table.user.clip(upper=6).to_numpy()) & 1]
        means, _ = estimates(table.assign(arm=table.arm.where(table.user >= 6, arms)), **USERS)
        leads.append(means[1] - means[0])
    (interval,), (without,) = (decide(each, **USERS, control="a").intervals for each in (table, ROWS[ROWS.user >= 6]))
    assert interval.low - without.low == pytest.approx(min(leads) - without.difference, rel=0.25)
    assert interval.high - without.high == pytest.approx(max(leads) - without.difference, rel=0.25)


def test_many_of_them_hold_up_the_stop_and_are_named():
    held = decide(with_strays(700), **USERS)
    assert not held.stop and "700 units" in held.reason and "--period" in held.reason


@engines
def test_with_periods_a_unit_keeps_the_arm_of_its_first(engine):
    table = with_strays(700)
    firsts = ROWS.drop_duplicates("user").set_index("user").arm
    decision = decide(engine(table.sample(frac=1, random_state=0)), **USERS, period="day")
    assert_same(decision, decide(table.assign(arm=firsts[table.user].to_numpy()), **USERS, period="day"))
    instance = cb.from_data(engine(table), arm="arm", **USERS, period="day")
    np.testing.assert_allclose(instance.means, decision.means)
    same_day = pd.concat([ROWS, ROWS[ROWS.user < 3].assign(arm=lambda rows: rows.arm.map({"a": "b", "b": "a"}))])
    assert "3 units (user) were seen in more than one arm in their first" in str(
        decide(engine(same_day), **USERS, period="day")
    )


def test_a_mean_per_row_says_so():
    plain, stated = decide(ROWS, **USERS), decide(ROWS, unit="user", maximize="per_row(spend)")
    assert_same(plain, stated)
    assert "per row" in str(plain) and "sum(spend)" in str(plain)
    assert "per row" in str(stated) and "sum(spend)" not in str(stated)
    assert "per row" not in str(decide(ROWS, unit="user", maximize="sum(spend)"))
    limited = decide(ROWS, **USERS, subject_to="per_row(views) <= 9", tolerances={"per_row(views)": 0.1})
    assert limited.instance.constraints[0].tolerance == 0.1


@engines
@pytest.mark.parametrize("metric", ["spend", "sum(spend)"])
@pytest.mark.parametrize("values", [{"a": 0.1, "b": 0.1}, {"a": 0.1, "b": 0.3}, {"a": 1e6 / 3, "b": -0.7}])
def test_a_covariate_that_does_not_vary_within_the_arms_changes_nothing(engine, metric, values):
    table, options = engine(ROWS.assign(before=ROWS.arm.map(values))), USERS | {"maximize": metric}
    assert_same(decide(table, **options, covariate={metric: "before"}), decide(ROWS, **options))


@engines
@pytest.mark.parametrize("offset", [1e5, -3e7])
def test_a_large_mean_stops_as_a_small_one(engine, offset):
    def assert_alike(table, **options):
        shifted, plain = decide(engine(table), **options), decide(ROWS, **options)
        assert shifted.stop and shifted.evidence == pytest.approx(plain.evidence, rel=1e-5)

    assert_alike(ROWS.assign(spend=ROWS.spend + offset), **USERS)
    assert_alike(ROWS.assign(spend=ROWS.spend + offset), **USERS, period="day")
    assert_alike(ROWS.assign(clicks=ROWS.clicks + offset * ROWS.views), maximize="clicks/views")


def test_the_variance_of_an_adjusted_mean_is_that_of_its_influence():
    """Against a fixed limit, with a slope for each arm. The same test on one plain sample of that variance agrees."""
    rng = np.random.default_rng(0)
    z, is_a = rng.normal(size=8_000), np.arange(8_000) % 2 == 0
    table = pd.DataFrame({"arm": np.where(is_a, "a", "b"), "z": z})
    table["y"] = np.where(is_a, 0.1 + 2 * z, 50.0) + rng.normal(0, 0.5, 8_000)
    options = {"find": "feasible", "subject_to": "y >= 0", "model": "asymptotic"}
    adjusted = decide(table, covariate={"y": "z"}, **options)

    within = table[["y", "z"]] - table.groupby("arm")[["y", "z"]].transform("mean")
    theta = (within.y @ within.z) / (within.z @ within.z)
    influence = is_a * (within.y - theta * within.z) / 4_000 + theta * (z - z.mean()) / 8_000
    alike = adjusted.means[0, 0, 0] + math.sqrt(4_000 * (influence**2).sum()) * np.resize([1, -1], 4_000)
    assert adjusted.evidence == pytest.approx(decide({"arm": ["a"] * 4_000, "y": alike}, **options).evidence, rel=2e-3)


SMALL = {"maximize": "clicks/views", "period": "hour", "control": "old"}


@pytest.mark.parametrize("drift", [0.0, 0.08])
def test_small_periods_are_merged_and_the_estimate_shown_is_the_one_tested(drift):
    tables = [small_periods_table(np.random.default_rng(seed), drift, lift=0.03) for seed in range(6)]
    intervals = [decide(table, **SMALL).intervals[0] for table in tables]
    assert np.mean([each.difference for each in intervals]) == pytest.approx(0.03, abs=0.006)
    tested = [each for each in intervals if math.isfinite(each.low)]
    assert len(tested) > 2 and all(each.difference == pytest.approx((each.low + each.high) / 2) for each in tested)
    assert decide(small_periods_table(np.random.default_rng(0), drift, lift=0.06), **SMALL).verdict == "ship"


def test_periods_are_merged_only_up_to_a_change_of_the_split():
    """All rates rise by 0.2 just when the arms swap their shares."""
    before, after = (pd.DataFrame(small_periods_table(np.random.default_rng(seed), periods=167)) for seed in (0, 1))
    after = after.assign(arm=after.arm.map({"old": "new", "new": "old"}), hour=after.hour + 167)
    table = pd.concat([before, after.assign(clicks=after.clicks + 0.2 * after.views)])
    (interval,) = decide(table, **SMALL).intervals
    assert -0.04 < interval.low < 0 < interval.high < 0.04


def test_periods_that_cannot_be_merged_are_waited_for():
    table = pd.DataFrame(small_periods_table(np.random.default_rng(0), lift=0.1))
    table["arm"] = table.arm.where(table.hour % 2 == 0, table.arm.map({"old": "new", "new": "old"}))
    decision = decide(table, **SMALL)
    assert not decision.stop and "too small for the ratio" in decision.reason


DAYS = pd.to_datetime("2026-10-08") + pd.to_timedelta(ROWS.day, "D")
TIMES = DAYS + pd.to_timedelta(np.arange(len(ROWS)) % 1_400, "min")
SPELLINGS = {
    "unpadded": DAYS.map(lambda day: f"{day.year}/{day.month}/{day.day}"),
    "month first": DAYS.map(lambda day: f"{day.month}/{day.day}/{day.year}"),
    "words": DAYS.dt.strftime("%a, %b %d, %Y"),
    "two spellings": DAYS.dt.strftime("%Y-%m-%d").where(ROWS.user % 2 == 0, DAYS.dt.strftime("%d %B %Y")),
    "timestamps": TIMES,
    "timestamps as text": TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S+02:00"),
}


@engines
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("unit", [None, "user"])
def test_dates_are_dates(engine, spelling, unit):
    options, table = {"maximize": "spend", "unit": unit, "period": "day"}, ROWS.assign(day=SPELLINGS[spelling])
    assert_same(decide(engine(table.sample(frac=1, random_state=0)), **options), decide(ROWS, **options))


def test_a_timestamp_is_on_the_day_of_its_own_time_zone():
    table = ROWS.assign(day=TIMES.dt.tz_localize("Asia/Tokyo"))
    for engine in (ENGINES["frame"], ENGINES["polars"]):
        assert_same(decide(engine(table), **USERS, period="day"), decide(ROWS, **USERS, period="day"))


def test_a_first_period_that_cannot_be_told_holds_up_the_stop():
    ambiguous = np.array(["11/1/2026", "12/1/2026", "1/2/2026", "2/2/2026"])[ROWS.day]
    assert "day or the month first" in decide(ROWS.assign(day=ambiguous), **USERS, period="day").reason
    named = ROWS.assign(day=np.array(["Mon", "Tue", "Wed", "Thu"])[ROWS.day])
    assert "order in time" in decide(named, **USERS, period="day").reason
    assert decide(named.assign(order=ROWS.day).sort_values("order"), **USERS, period="day").stop


@engines
@pytest.mark.parametrize("respell", ["{}.0", "{}\t", "{}\r", "\u00a0{}", "{} "])
def test_an_id_has_one_spelling(engine, respell):
    ids = [respell.format(user) if row % 2 else str(user) for row, user in enumerate(ROWS.user)]
    assert_same(decide(engine(ROWS.assign(user=ids)), **USERS), decide(ROWS, **USERS))


def test_files_may_spell_ids_and_arms_as_floats(tmp_path):
    table = ROWS.assign(arm=(ROWS.arm == "b").astype(int))
    table[::2].to_csv(tmp_path / "1.csv", index=False)
    table[1::2].astype({"user": float, "arm": float}).to_csv(tmp_path / "2.csv", index=False)
    assert_same(decide(tmp_path / "*.csv", **USERS), decide(table, **USERS))
    with_a_blank = pd.concat([table, pd.DataFrame({"user": [0], "spend": [1.0]})])
    for engine in ENGINES.values():
        assert decide(engine(with_a_blank), **USERS, control=0).instance.arms == ("0", "1")


@engines
def test_ids_that_differ_only_in_case_hold_up_the_stop(engine):
    table = ROWS.assign(user=[f"User{user}" for user in ROWS.user])
    assert decide(engine(table), **USERS).stop
    held = decide(engine(pd.concat([table, table[:1].assign(user="USER0")])), **USERS)
    assert not held.stop and '"USER0"' in held.reason and '"User0"' in held.reason


@engines
@pytest.mark.parametrize("word", ["NULL", "None", "nan", "\\N"])
def test_a_null_word_is_a_blank_id(engine, word):
    with pytest.raises(cb.InputError, match=r"unit is blank .*NULL"):
        decide(engine(ROWS.assign(user=ROWS.user.astype(str).where(ROWS.user % 5 > 0, word))), **USERS)


@engines
@pytest.mark.parametrize("model", ["asymptotic", None])
def test_a_column_is_known_by_its_letters_alone(engine, model):
    rows = ROWS.assign(spend=ROWS.clicks % 2, views=ROWS.views % 3)
    table = rows.rename(columns={"spend": "^a.*$", "views": "a.b"})
    options = {"maximize": "^a.*$", "subject_to": "a.b <= 9", "model": model}
    assert_same(decide(engine(table), **options), decide(rows, maximize="spend", subject_to="views <= 9", model=model))


def test_a_name_that_an_engine_cannot_keep_is_refused():
    with pytest.raises(cb.InputError, match="Rename that column"):
        decide(duckdb.from_df(ROWS.rename(columns={"views": "*"})), maximize="*")


@engines
def test_a_float32_is_the_number_that_it_prints_as(engine):
    table = ROWS.assign(y=0.1 * ROWS.failed)
    options = {"maximize": "y", "subject_to": "p90(y) <= 0.1", "ranges": {"y": (0, 0.1)}, "model": "asymptotic"}
    assert_same(decide(engine(table.astype({"y": "float32"})), **options), decide(table, **options), rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"model": "asymptotic"}, {"unit": "arm2"}])
def test_what_an_engine_raises_is_bad_input(options):
    table = pd.DataFrame({"arm": ["a", "b"], "arm2": [1, 2], "text": ["1", "x"]})
    frames = [
        duckdb.from_df(table).select("arm, arm2, text::double as y"),
        pl.from_pandas(table).lazy().with_columns(y=pl.col("text").cast(pl.Float64)),
        pl.from_pandas(table).lazy().with_columns(y=pl.col("absent")),
    ]
    for frame in frames:
        with pytest.raises(cb.InputError, match="engine of this lazy frame failed"):
            decide(frame, maximize="y", **options)
