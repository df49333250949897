"""Calls that are asynchronous, batched or flaky. Nothing that was paid for is lost, or paid twice."""

import asyncio
import itertools
import json
import signal
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cbai_opt as cb
from cbai_opt._runs.evaluation import calls

SKILLS = {"a": 8, "b": 5, "c": 2}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(calls, "_FIRST_PAUSE", 1e-4)


def solves(arm, item):
    return item % 10 < SKILLS[arm]


def evaluate(run, **options):
    usual = {"arms": list(SKILLS), "items": range(300), "maximize": "solved", "deterministic": True}
    return cb.evaluate(run, **usual | options)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_bare_number_is_the_objective(tmp_path):
    result = evaluate(solves, log=tmp_path / "log")
    assert (result.best_arms, result.evidence) == (("a",), evaluate(lambda *pair: {"solved": solves(*pair)}).evidence)
    assert evaluate(solves, log=tmp_path / "log").from_log == result.evaluations
    with pytest.raises(cb.InputError, match=r"Return a dict, as in \{'solved': 0.8, 'fee': 0.8\}"):
        evaluate(solves, cost="fee")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_frames_rows_are_items(frame, tmp_path):
    items = frame({"number": list(range(100)), "text": ["why?"] * 100})
    first, again = (evaluate(lambda a, row: solves(a, row["number"]), items=items, log=tmp_path / "log") for _ in "12")
    assert (first.stop, first.best_arms, first.total_items, again.from_log) == (True, ("a",), 100, first.evaluations)


def test_async_calls_are_awaited_n_jobs_at_a_time_also_within_a_running_loop():
    flying, most, gate = set(), [], asyncio.Semaphore(3)  # It stays bound to the first loop that waits on it.

    async def run(arm, item):
        flying.add((arm, item))
        most.append(len(flying))
        while len(most) < 5:
            await asyncio.sleep(0.001)
        async with gate:
            await asyncio.sleep(0.001)
        flying.remove((arm, item))
        return solves(arm, item)

    async def in_a_notebook():
        return evaluate(lambda *pair: run(*pair), n_jobs=5)

    assert evaluate(run, n_jobs=5).best_arms == asyncio.run(in_a_notebook()).best_arms == ("a",)
    assert max(most) == 5
    assert evaluate(run).evidence == evaluate(solves).evidence


@pytest.mark.parametrize(
    "container", [list, tuple, np.array, iter, pd.Series, lambda own: pd.DataFrame({"solved": own})]
)
def test_a_batch_gets_up_to_so_many_items(container):
    batches = []

    def run(arm, items):
        batches.append([(arm, item) for item in items])
        return container([solves(arm, item) for item in items])

    result = evaluate(run, batch=8)
    pairs = [pair for batch in batches for pair in batch]
    assert (result.stop, result.best_arms) == (True, ("a",)) and result.evaluations == len(pairs) == len(set(pairs))
    assert max(map(len, batches)) == 8 and min(map(len, batches)) >= 4


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_batches_keep_the_budget(n_jobs):
    result = evaluate(lambda arm, items: [True] * len(items), batch=16, budget=101, n_jobs=n_jobs)
    assert result.evaluations == 101


@pytest.mark.parametrize(
    ("returned", "found"), [([True] * 3, "3 results"), ([True] * 5, "5 results"), ({"solved": True}, "{'solved'")]
)
def test_a_batch_of_the_wrong_length_is_refused_and_kept_but_never_used(returned, found, tmp_path):
    with pytest.raises(cb.InputError, match=rf"For arm 'a' on item '\d+' and 3 more, run returned {found}.*list of 4"):
        evaluate(lambda *_: returned, batch=4, log=tmp_path / "log", retries=2, on_error=False)
    (line,) = lines_of(tmp_path / "log")
    assert line["rejected"]["result"] == {"cbai_batch": returned}
    assert evaluate(solves, log=tmp_path / "log").from_log == 0


def test_one_bad_result_does_not_lose_the_rest_of_its_batch(tmp_path):
    with pytest.raises(cb.InputError, match="solved is nan"):
        evaluate(lambda *_: [True, np.nan, True, False], batch=4, log=tmp_path / "log")
    assert evaluate(solves, log=tmp_path / "log").from_log == 3


def test_a_call_is_tried_again_after_pauses_that_grow(monkeypatch):
    tries, pauses, wait = Counter(), [], threading.Event.wait
    monkeypatch.setattr(
        threading.Event, "wait", lambda self, seconds=None: pauses.append(seconds) or wait(self, seconds)
    )

    def run(arm, item):
        tries[arm, item] += 1
        if item % 7 == 0 and tries[arm, item] < 3:
            raise TimeoutError
        return solves(arm, item)

    result = evaluate(run, retries=2)
    assert (result.evidence, result.failures) == (evaluate(solves).evidence, {})
    assert set(tries.values()) == {1, 3} and pauses[:2] == pytest.approx([1e-4, 3e-4])
    tries.clear()
    with pytest.raises(TimeoutError) as caught:
        evaluate(run, retries=1)
    assert "at try 2" in caught.value.__notes__[0] and max(tries.values()) == 2


@pytest.mark.parametrize("on_error", [{"solved": False}, {"solved": 0}, False])
def test_a_call_that_still_fails_is_scored_counted_and_logged(on_error, tmp_path):
    failed = []

    def run(arm, item):
        if arm == "a" and item % 2:
            failed.append(item)
            raise ConnectionError("reset\x1b[0m")
        return solves(arm, item)

    result = evaluate(run, retries=1, on_error=on_error, log=tmp_path / "log")
    assert (result.best_arms, result.failures) == (("b",), {"a": len(failed) // 2})
    assert (
        f'{len(failed) // 2} of "a"' in str(result) and "ConnectionError" in str(result) and "\x1b" not in str(result)
    )
    assert json.loads(json.dumps(result.to_dict()))["failures"] == result.failures
    assert sum("cbai_error" in line for line in lines_of(tmp_path / "log")) == len(failed) // 2
    again = evaluate(run, log=tmp_path / "log")
    assert (again.failures, again.from_log, again.stop) == (result.failures, result.evaluations, True)


def test_only_the_items_of_a_batch_that_failed_are_tried_again():
    tries = Counter()

    async def one(arm, item):
        tries[arm, item] += 1
        if item % 5 == 4:
            raise ValueError
        return solves(arm, item)

    async def run(arm, items):
        return await asyncio.gather(*(one(arm, item) for item in items), return_exceptions=True)

    result = evaluate(run, batch=6, retries=2, on_error=False, n_jobs=2)
    assert all(count == (3 if item % 5 == 4 else 1) for (_, item), count in tries.items())
    assert result.failures == Counter(arm for arm, item in tries if item % 5 == 4)


def test_a_narrow_win_that_comes_from_passing_failures_is_not_exact():
    tried = set()

    def run(arm, item):
        if arm == "a" and item in (0, 2) and item not in tried:
            tried.add(item)
            raise TimeoutError
        return item % 2 == (arm == "b") or (arm, item) == ("a", 1)

    result = evaluate(run, arms=["a", "b"], items=range(200), on_error=False, deterministic=False)
    assert not result.stop and "run is random" in result.reason


def test_there_is_no_stop_if_every_call_failed():
    result = evaluate(lambda *_: 1 / 0, items=range(5), on_error=False)
    assert not result.stop and "every call failed" in result.reason and "ZeroDivisionError" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_error": {"right": False}}, "on_error stands for .* has no 'solved'"),
        ({"on_error": {"solved": False}, "cost": "fee"}, "on_error stands for .* has no 'fee'"),
        ({"on_error": "skip"}, "on_error stands for .* 'skip'"),
        ({"retries": -1}, "retries is -1"),
        ({"batch": 0}, "batch is 0"),
        ({"epochs": 0}, "epochs is 0"),
        ({"epochs": 10**6}, "Too many results"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, message):
    with pytest.raises(cb.InputError, match=message):
        evaluate(lambda *_: pytest.fail("It was called."), **options)


def test_an_interrupt_ends_the_retries_and_scores_no_failure(monkeypatch, tmp_path):
    monkeypatch.setattr(calls, "_FIRST_PAUSE", 600.0)
    barrier = threading.Barrier(2, timeout=20)

    def run(arm, item):
        barrier.wait()
        raise KeyboardInterrupt if arm == "a" else OSError

    with pytest.raises(KeyboardInterrupt):
        evaluate(run, arms=["a", "b"], n_jobs=2, retries=3, on_error=False, log=tmp_path / "log")
    assert lines_of(tmp_path / "log") == []


SCRIPT = """
import asyncio, itertools, os, sys, cbai_opt as cb
signal, n_jobs = map(int, sys.argv[1:])
count = itertools.count()
async def run(arm, items):
    if next(count) == 6:
        os.kill(os.getpid(), signal)
    await asyncio.sleep(0.05)
    print("".join(f"{arm} {item} " for item in items), flush=True)
    return [item % 2 == 0 for item in items]
cb.evaluate(run, arms=["a", "b"], items=range(60), maximize="solved", log="log", batch=4, n_jobs=n_jobs)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
@pytest.mark.parametrize(("sent", "n_jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 3), (9, 1)])
def test_async_batches_that_came_back_outlive_ctrl_c_and_a_kill(sent, n_jobs, tmp_path):
    command = [sys.executable, "-c", f"import signal; signal.signal(2, signal.default_int_handler)\n{SCRIPT}"]
    ended = subprocess.run([*command, str(int(sent)), str(n_jobs)], cwd=tmp_path, capture_output=True, text=True)
    words, later = ended.stdout.split(), []
    paid = list(zip(words[::2], map(int, words[1::2]), strict=True))
    assert ended.returncode == -sent and len(paid) >= (28 if sent == signal.SIGINT else 24)

    def run(arm, item):
        later.append((arm, item))
        return item % 2 == 0

    assert evaluate(run, arms=["a", "b"], items=range(60), log=tmp_path / "log").stop
    assert sorted(paid + later) == list(itertools.product("ab", range(60)))


@pytest.mark.parametrize("batch", [None, 5])
def test_epochs_are_averaged_and_the_answer_is_for_items_like_these(batch, tmp_path):
    made, log = Counter(), tmp_path / "log.jsonl"

    def one(arm, item):
        made[arm, item] += 1
        return solves(arm, item + 3 * made[arm, item])

    def run(arm, given):
        return [one(arm, item) for item in given] if batch else one(arm, given)

    assert evaluate(run, epochs=3, batch=batch, log=log, budget=20).evaluations == 20
    result = evaluate(run, epochs=3, batch=batch, log=log)
    assert (result.stop, result.best_arms, result.guarantee, result.total_items) == (True, ("a",), "proven", None)
    assert set(made.values()) == {3} and result.evaluations == 3 * result.samples == made.total()
    decision = cb.decide(log, arm="arm", item="item", maximize="solved", epochs=3)
    assert (decision.evidence, decision.guarantee) == (pytest.approx(result.evidence), "proven")
