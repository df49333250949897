"""`evaluate`, as a user calls it."""

import itertools
import json
import math
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt import _progress

SKILLS = {"a": 1.5, "b": 0.6, "c": 0.0, "d": -1.5, "dear": 2.5}
PRICES = {"a": 0.3, "b": 0.2, "c": 0.1, "d": 0.25, "dear": 0.9}
OPEN = (-math.inf, math.inf)
QUESTION = {"maximize": "solved", "subject_to": ["cost <= 0.5"], "ranges": {"cost": (0, 2)}}


class Benchmark:
    """Made-up results, and a record of the calls."""

    def __init__(self, size=300):
        rng, self.size, self.calls = np.random.default_rng(0), size, []
        difficulty = rng.normal(0, 2, size)
        self.solved = {arm: skill + rng.logistic(0, 0.5, size) > difficulty for arm, skill in SKILLS.items()}
        self.cost = {arm: price * rng.uniform(0.5, 1.5, size) for arm, price in PRICES.items()}

    def __call__(self, arm, item):
        self.calls.append((arm, item))
        return {"solved": bool(self.solved[arm][item]), "cost": self.cost[arm][item]}

    def evaluate(self, run=None, **options):
        grid = {"arms": list(SKILLS), "items": range(self.size), "deterministic": True}
        return cb.evaluate(run or self, **grid | QUESTION | options)


def on_grid(grid, **options):
    grid = np.asarray(grid)
    options = {"maximize": "y", "deterministic": True, **options}
    return cb.evaluate(lambda a, i: {"y": grid[a, i]}, arms=range(len(grid)), items=range(grid.shape[1]), **options)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_it_finds_the_best_feasible_arm_for_a_fraction_of_the_grid():
    benchmark = Benchmark()
    result = benchmark.evaluate(cost="cost")
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("a",), "proven")
    assert result.evaluations == len(benchmark.calls) == len(set(benchmark.calls)) < 400
    assert result.spent == pytest.approx(sum(benchmark.cost[arm][item] for arm, item in benchmark.calls))
    assert result.standings == (("selected", *['does not beat "a"'] * 3, "breaks the limit on cost"),)
    assert "this benchmark of 300 items" in str(result)
    assert json.loads(json.dumps(pickle.loads(pickle.dumps(result)).to_dict(), allow_nan=False))["stop"]
    orders = [[item for each, item in benchmark.calls if each == arm] for arm in SKILLS]
    assert all(order == orders[0][: len(order)] for order in orders) and orders[0] != sorted(orders[0])


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ({"find": "top", "count": 2}, ("a", "b")),
        ({"find": "near-best", "within": 0.02}, ("a",)),
        ({"find": "pareto", "minimize": "cost", "subject_to": []}, ("a", "b", "c", "dear")),
        ({"find": "feasible", "maximize": None}, ("a", "b", "c", "d")),
        ({"find": "any", "maximize": None, "subject_to": ["solved >= 0.8"], "ranges": None}, ("dear",)),
        ({"subject_to": ["cost <= 1.2 * control"], "control": "b"}, ("b",)),
        ({"control": "b", "margin": 0.3}, ("b",)),
        ({"subject_to": ["p90(cost) <= 0.31"], "ranges": None}, ("b",)),
        ({"subject_to": ["cost <= 0.01"]}, ()),
        ({"subject_to": ["cost <= 0.5", "solved >= 0.2"]}, ("a",)),
    ],
)
def test_every_question_is_answered(options, selected):
    result = Benchmark().evaluate(**options)
    assert (result.stop, result.selected) == (True, (selected,))
    assert result.evaluations < 1500 and "STOP" in str(result)


def test_a_question_of_ones_own():
    solved = cb.Bernoulli(name="solved")
    claim = solved["a"] + solved["c"] >= 2 * solved["d"] + 0.1
    result = Benchmark().evaluate(
        find=cb.Which({"yes": claim, "no": ~claim}), maximize=None, subject_to=[], ranges=None
    )
    assert (result.stop, result.selected) == (True, (("yes",),))
    assert result.counts[0, [1, 4]].tolist() == [1, 1]


def test_a_tolerance_saves_evaluations_in_a_tie():
    twins = np.tile(np.arange(1000) % 2 == 1, (2, 1))
    assert on_grid(twins).evaluations == 2000
    assert on_grid(twins, tolerances={"y": 0.05}).evaluations < 300


@pytest.mark.parametrize("find", ["best", "top", "near-best"])
def test_ties_end_with_the_full_grid_and_a_correct_answer(find):
    values = np.random.default_rng(1).uniform(0, 1, 30)
    grid = [values, values[::-1], np.roll(values, 7)]
    options = {"top": {"count": 2}, "near-best": {"within": 0.0}}.get(find, {})
    result = on_grid(grid, find=find, ranges={"y": (0, 1)}, **options)
    assert (result.stop, result.evaluations, result.evidence) == (True, 90, math.inf)
    assert len(result.selected[0]) == {"best": 1, "top": 2, "near-best": 3}[find]


@pytest.mark.parametrize("size", [3, 10, 49])
def test_a_mean_exactly_on_its_limit_is_feasible_however_it_is_summed(size):
    result = on_grid([[0.1] * size], maximize=None, find="feasible", subject_to=["y <= 0.1"], ranges={"y": (0, 1)})
    assert (result.stop, result.selected) == (True, (("0",),))


def test_without_a_range_the_answer_is_exact_and_the_cost_is_explained():
    grid = np.array([[1.5] * 40, [0.5] * 39 + [50.0]])
    result = on_grid(grid, ranges={"y": OPEN})
    assert (result.best_arms, result.evaluations, result.guarantee) == (("1",), 80, "proven")
    assert "y has no known range" in str(result) and "costs evaluations" in str(result)


def test_a_range_that_is_open_at_one_end_is_still_of_use():
    without, half, whole = (
        Benchmark().evaluate(ranges={"cost": ends}).counts[0] for ends in (OPEN, (0, math.inf), (0, 2))
    )
    assert without[4] == 300 > half[4] and half[0] == 300 > whole[0]
    below = on_grid([[-3.0] * 200], maximize=None, find="any", subject_to="y >= -1", ranges={"y": (-math.inf, 0)})
    assert below.selected == ((),) and below.evaluations < 20


def test_arms_one_item_apart_are_confused_at_most_delta_of_the_time():
    first = np.arange(21) % 2 == 0
    runs = [on_grid([~first, first], delta=0.3, seed=seed) for seed in range(80)]
    assert 0 < np.mean([run.best_arms != ("1",) for run in runs]) <= 0.3


def test_items_like_these():
    result = Benchmark(1000).evaluate(generalize=True)
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("a",), "proven")
    assert "for items like these" in str(result)
    short = on_grid([[1, 0, 1], [0, 0, 1]], generalize=True)
    assert not short.stop and short.evaluations == 6 and "items have run out" in short.reason


def test_numerals_with_no_range_are_a_doubt_only_if_the_question_reads_them():
    options = {"arms": ["a", "b"], "items": range(50), "maximize": "y", "generalize": True, "cost": "fee"}
    free, limited = (
        cb.evaluate(lambda arm, _: {"y": arm == "a", "fee": 0}, subject_to=limits, **options)
        for limits in ([], ["fee <= 0.5"])
    )
    assert (free.stop, free.guarantee, free.doubts) == (True, "proven", ())
    assert (limited.stop, limited.guarantee, len(limited.doubts)) == (False, "asymptotic", 1)
    assert "ranges={'fee': (0, 1)}" in limited.doubts[0]


def test_items_like_these_without_ranges_are_asymptotic():
    rng = np.random.default_rng(0)
    grid = rng.normal(0, 5, 2000) + rng.normal([[0.0], [0.5]], 1, (2, 2000))
    result = on_grid(grid, generalize=True)
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("1",), "asymptotic")
    assert 300 <= result.counts.min() < 400


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_the_budget_is_kept(n_jobs):
    result = Benchmark().evaluate(budget=120, n_jobs=n_jobs)
    assert (result.stop, result.evaluations, result.spent) == (False, 120, 120)
    assert "budget" in result.reason and result.best_arms == ("a",) and "a" in result.contenders[0]
    assert len(result.intervals) == 8 and all(each.low <= each.difference <= each.high for each in result.intervals)
    assert 20 <= Benchmark().evaluate(budget=20, cost="cost", n_jobs=n_jobs).spent < 20 + n_jobs * 1.35


@pytest.mark.parametrize("budget", [0, 3])
def test_a_budget_too_small_for_every_arm(budget):
    result = Benchmark().evaluate(budget=budget)
    assert (result.stop, result.evaluations, result.contenders) == (False, budget, (tuple(SKILLS),))
    assert "CONTINUE" in str(result) and result.to_dict()["evaluations"] == budget


def test_n_jobs_calls_are_in_flight_at_once():
    benchmark, barrier = Benchmark(), threading.Barrier(8, timeout=20)

    def run(arm, item):
        barrier.wait()
        return benchmark(arm, item)

    assert benchmark.evaluate(run, arms=["a", "b"], n_jobs=8, budget=32).evaluations == 32


def test_calls_that_return_early_do_not_bias_the_test():
    """The worse arm wins on the quick items, and nothing slow returns until many of those are in."""
    quick_calls, release = [], threading.Event()

    def run(arm, item):
        if item < 45:
            quick_calls.append(item)
        elif not release.wait(0.3):
            release.set()
        return {"y": (item < 45) == (arm == "quick")}

    result = cb.evaluate(run, arms=["quick", "slow"], items=range(100), maximize="y", n_jobs=64, delta=0.01)
    assert result.best_arms == ("slow",) and len(quick_calls) > 30


@pytest.mark.parametrize("n_jobs", [1, 4])
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_after_a_failure_the_same_call_pays_for_nothing_twice(tmp_path, n_jobs, failure):
    benchmark, log, count = Benchmark(), tmp_path / "log.jsonl", iter(range(10**6))

    def run(arm, item):
        if next(count) == 50:
            raise failure("no connection")
        return benchmark(arm, item)

    with pytest.raises(failure) as caught:
        benchmark.evaluate(run, log=log, n_jobs=n_jobs)
    notes = " ".join(caught.value.__notes__)
    assert str(log) in notes and ("on item" in notes or failure is KeyboardInterrupt)
    assert len(lines_of(log)) == len(benchmark.calls) >= 50
    result = benchmark.evaluate(run, log=log, n_jobs=n_jobs)
    assert result.best_arms == ("a",) and result.evaluations == len(benchmark.calls) == len(set(benchmark.calls))
    assert benchmark.evaluate(run, log=log).stop and len(benchmark.calls) == result.evaluations


def test_every_failed_call_is_reported_and_the_rest_are_kept():
    barrier = threading.Barrier(3, timeout=20)

    def run(arm, item):
        barrier.wait()
        if arm != "fine":
            raise ValueError(f"{arm} broke")
        return {"y": True}

    with pytest.raises(ValueError, match="broke") as caught:
        cb.evaluate(run, arms=["x", "z", "fine"], items=[0], maximize="y", n_jobs=3)
    told = " ".join([str(caught.value), *caught.value.__notes__])
    assert "x broke" in told and "z broke" in told
    assert [(row["arm"], row["y"]) for row in caught.value.results] == [("fine", 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_a_killed_process_loses_only_its_calls_in_flight(tmp_path):
    script = (
        "import itertools, os, cbai_opt as cb\n"
        "count = itertools.count()\n"
        "def run(arm, item):\n"
        "    if next(count) == 30: os.kill(os.getpid(), 9)\n"
        "    return {'y': item % 2 == 0}\n"
        f"cb.evaluate(run, arms=['a', 'b'], items=range(40), maximize='y', log={str(tmp_path / 'log')!r})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    calls = []
    options = {"arms": ["a", "b"], "items": range(40), "maximize": "y", "log": tmp_path / "log"}
    assert cb.evaluate(lambda arm, item: calls.append(item) or {"y": item % 2 == 0}, **options).stop
    assert len(calls) == 50 + 16  # A tie is exact only if its calls repeat themselves.


@pytest.mark.parametrize(("cut", "lost"), [(1, 0), (2, 1), (40, 1), (-3, 1)])
def test_a_last_line_that_was_cut_short(tmp_path, cut, lost):
    benchmark, log = Benchmark(), tmp_path / "log.jsonl"
    benchmark.evaluate(log=log, budget=20)
    *lines, last = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines) + last[:-cut])
    benchmark.evaluate(log=log, budget=40)
    assert (len(lines_of(log)), len(benchmark.calls)) == (40, 40 + lost)


def test_arms_may_be_added_to_a_log_and_the_items_listed_in_any_order(tmp_path):
    benchmark, log = Benchmark(), tmp_path / "log.jsonl"
    assert benchmark.evaluate(arms=["c", "b", "d"], log=log).best_arms == ("b",)
    assert benchmark.evaluate(log=log, items=range(299, -1, -1)).best_arms == ("a",)
    assert len(benchmark.calls) == len(set(benchmark.calls))
    decision = cb.decide(log, arm="arm", item="item", total_items=300, **QUESTION)
    assert (decision.stop, decision.best_arms) == (True, ("a",))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "Give seed=0"),
        ({"items": range(299)}, "other items"),
        ({"items": range(1, 301)}, "other items"),
        ({"ranges": {"cost": (0, 0.2)}}, r"Line \d+ of .* outside its range"),
    ],
)
def test_a_log_that_does_not_fit_is_refused_and_left_alone(tmp_path, change, message):
    benchmark, log = Benchmark(), tmp_path / "log.jsonl"
    benchmark.evaluate(log=log, budget=10)
    before = log.read_bytes()
    with pytest.raises(cb.InputError, match=message):
        benchmark.evaluate(log=log, **change)
    assert log.read_bytes() == before and len(benchmark.calls) == 10


@pytest.mark.parametrize("content", ["my notes", "a,b\n1,2\n", '{"arm": "a", "item": "1"}\n'])
def test_another_file_is_not_taken_for_a_log(tmp_path, content):
    (tmp_path / "notes").write_text(content)
    with pytest.raises(cb.InputError, match="Line 1 of"):
        Benchmark().evaluate(log=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == content


def test_two_evaluations_cannot_share_a_log(tmp_path):
    with pytest.raises(cb.InputError, match="Another evaluation is writing"):
        Benchmark().evaluate(lambda *_: Benchmark().evaluate(log=tmp_path / "log"), log=tmp_path / "log")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"solved": 1}, "has no 'cost'"),
        ({"solved": math.nan, "cost": 0.1}, "solved is nan"),
        ({"solved": None, "cost": 0.1}, "solved is None"),
        ({"solved": "1", "cost": 0.1}, "solved is '1'"),
        ({"solved": 1, "cost": 2.5}, "cost is 2.5, outside its range of 0 to 2"),
        (None, "Return a dict"),
    ],
)
def test_a_bad_result_names_its_arm_and_item_and_loses_nothing(tmp_path, bad, message):
    benchmark, log = Benchmark(), tmp_path / "log.jsonl"
    with pytest.raises(cb.InputError, match=rf"For arm '\w+' on item '\d+', .*{message}"):
        benchmark.evaluate(lambda *pair: bad if len(benchmark.calls) == 12 else benchmark(*pair), log=log)
    assert len(lines_of(log)) == 13
    result = benchmark.evaluate(log=log)
    assert result.evaluations == len(benchmark.calls) == len(set(benchmark.calls))
    assert cb.decide(log, arm="arm", item="item", total_items=300, **QUESTION).evidence == pytest.approx(
        result.evidence
    )


def test_a_result_out_of_range_is_used_once_the_range_is_widened(tmp_path):
    benchmark, log = Benchmark(), tmp_path / "log.jsonl"
    with pytest.raises(cb.InputError, match="outside its range"):
        benchmark.evaluate(log=log, ranges={"cost": (0, 1)})
    assert benchmark.evaluate(log=log).evaluations == len(benchmark.calls) == len(set(benchmark.calls))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arms": ["a", "b", "a"]}, r"arms\[2\] is 'a', and so is arms\[0\]"),
        ({"items": [{"x": 1, "y": 2}, {"y": 2, "x": 1}]}, r"items\[1\]"),
        ({"items": []}, "items is empty"),
        ({"items": itertools.count()}, "Too many arms or items"),
        ({"items": 300}, "Give a list"),
        ({"arms": "abc"}, "Give a list"),
        ({"items": [object()], "log": "unused"}, "would not know again"),
        ({"log": "no/such/folder/log"}, "cannot be written"),
        ({"control": "e"}, "The control is 'e'"),
        ({"ranges": {"price": (0, 1)}}, "not in the question"),
        ({"budget": -1}, "budget is -1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"delta": 5}, "delta is 5"),
        ({"find": "top", "count": 9}, "count is 9"),
    ],
)
def test_bad_options_are_refused_before_anything_is_paid_for(options, message):
    benchmark = Benchmark()
    with pytest.raises(cb.InputError, match=message):
        benchmark.evaluate(**options)
    assert not benchmark.calls


def test_items_may_be_any_objects(tmp_path):
    items = [{"text": "x" * 200, "folds": np.arange(number, number + 2000), "tags": {"p", "q"}} for number in range(9)]
    seen = []
    for _ in range(2):
        options = {"arms": [0.1, 0.2], "items": items, "maximize": "y", "ranges": {"y": OPEN}, "log": tmp_path / "log"}
        result = cb.evaluate(lambda arm, item: seen.append(item) or {"y": arm, "model": object()}, **options)
    assert result.best_arms == ("0.2",) and len(seen) == 18 + 16 and all(any(s is i for i in items) for s in seen)


def test_a_per_cent_written_as_a_number_holds_up_the_stop():
    result = Benchmark().evaluate(tolerances={"solved": 5})
    assert not result.stop and "0.05" in result.reason


def test_progress_shows_the_contenders_and_what_was_spent(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_IN_FILE", _progress._Pace(0.0, 0.0))
    benchmark = Benchmark()
    benchmark.evaluate(lambda *pair: time.sleep(0.001) or benchmark(*pair), cost="cost", budget=2)
    shown = capsys.readouterr().err
    assert "1 of at most 1,500 evaluations, cost 0." in shown and "5 of 5 arms contend" in shown


def test_the_plot_says_when_each_arm_dropped_out_and_why():
    from matplotlib.figure import Figure

    result = Benchmark().evaluate()
    ax = cb.plot(result, ax=Figure().subplots())
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = {
        name: (bar.get_width(), text.get_text()) for name, bar, text in zip(names, ax.patches, ax.texts, strict=True)
    }
    assert drawn == dict(zip(SKILLS, zip(result.counts[0], result.standings[0], strict=True), strict=True))
