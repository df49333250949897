"""The choice between interpreting and compiling, and the cache, on small kernels of the tests' own."""

import contextlib
import gc
import math
import subprocess
import sys
from typing import Any, NamedTuple

import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt._compiled import compiled, dispatched, entry, entry_point, implement, record, without_compiling, work
from cbai_opt._compiled.fingerprint import fingerprint
from cbai_opt._display import Result

STEP = 1.0


@record
class Adder(NamedTuple):
    total: np.ndarray


@record
class Twice(NamedTuple):
    inner: Any


@record
class Own(NamedTuple):
    total: np.ndarray
    amount: Any


@record
class Table(NamedTuple):
    total: np.ndarray

    def expected_turns(self):
        return 0


@dispatched
def step(counter): ...


@compiled
def add(counter):
    counter.total[0] += STEP


@compiled
def step_twice(counter):
    step(counter.inner)
    step(counter.inner)


@compiled
def add_own(counter):
    counter.total[0] += counter.amount()


implement(Adder, {step: add})
implement(Table, {step: add})
implement(Twice, {step: step_twice})
implement(Own, {step: add_own})


def repeat(counter, times):
    for _ in range(times):
        step(counter)
    return times


def arithmetic(x, out):
    zero = 0.0
    out[0], out[1], out[2] = 1.0 / zero, 1 / float(x), x / x
    out[3], out[4], out[5] = math.log(x), math.log1p(x), math.sqrt(x)
    out[6], out[7], out[8] = math.exp(x), math.expm1(x), math.lgamma(x)
    out[9], out[10], out[11] = math.hypot(x, 0.3), x * x, x**-0.9


@pytest.fixture(autouse=True)
def compilations(monkeypatch, tmp_path):
    """As in a new process with an empty cache. The list gains an item for each compilation."""
    announced = []
    monkeypatch.delenv("CBAI_OPT_COMPILE", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(work.Interpreted, "turns", 0)
    monkeypatch.setattr(entry._EntryPoint, "has_imported_numba", False)
    monkeypatch.setattr(entry, "ticking", lambda text: contextlib.nullcontext(announced.append(True)))
    return announced


def count(call, times, size=1):
    total = np.zeros(size)
    assert call(Adder(total), times) == times
    return total[0]


def test_small_work_does_not_import_numba():
    code = (
        "import sys, cbai_opt as cb; cb.solve(cb.example('cbai-easy'), method='direct'); print('numba' in sys.modules)"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (child.stdout, child.stderr) == ("False\n", "")


def test_the_call_after_a_long_one_is_compiled(compilations, monkeypatch):
    monkeypatch.setattr(entry, "COMPILE_AFTER", 5_000)
    call = entry_point(repeat)
    assert (count(call, 3), count(call, 6_000), compilations) == (3, 6_000, [])
    assert (count(call, 10**8), compilations) == (10**8, [True])
    assert gc.isenabled()


def test_many_short_calls_end_up_compiled(compilations, monkeypatch):
    monkeypatch.setattr(entry, "COMPILE_AFTER", 5_000)
    call = entry_point(repeat)
    assert all(count(call, 2) == 2 for _ in range(100))
    assert compilations == [True]


def test_a_record_may_say_that_its_size_is_no_work(compilations):
    assert (entry_point(repeat)(Table(np.zeros(10**6)), 1), compilations) == (1, [])


def test_large_arrays_are_not_interpreted(compilations):
    assert (count(entry_point(repeat), 1, size=10**6), compilations) == (1, [True])


def test_cached_code_is_used_at_once_for_large_work(compilations, monkeypatch):
    count(entry_point(repeat), 1, size=10**6)
    monkeypatch.setattr(entry._EntryPoint, "has_imported_numba", False)
    assert count(entry_point(repeat), 5, size=50_000) == 5
    assert (work.Interpreted.turns, compilations) == (0, [True])


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_without_compiling_large_work_is_interpreted(mode, compilations, monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", mode)
    call = entry_point(repeat)
    with without_compiling():
        assert (count(call, 7, size=10**6), compilations) == (7, [])
    assert (count(call, 7, size=10**6), compilations) == (7, [True])


def test_without_compiling_code_in_memory_or_on_disk_is_used(compilations):
    call = entry_point(repeat)
    count(call, 1, size=10**6)
    with without_compiling():
        assert count(call, 7) == count(entry_point(repeat), 7, size=10**6) == 7
    assert (work.Interpreted.turns, compilations) == (0, [True])


def test_what_was_spared_is_not_charged_to_the_next_call(compilations, monkeypatch):
    monkeypatch.setattr(entry, "COMPILE_AFTER", 5_000)
    call = entry_point(repeat)
    with without_compiling():
        count(call, 6_000)
    assert (count(call, 3), compilations) == (3, [])


def test_printing_never_compiles(compilations, capsys):
    from cbai_opt._cli.options import show

    class Lazy(Result):
        def _blocks(self):
            yield str(self.to_dict())

        def to_dict(self):
            return {"total": float(count(entry_point(repeat), 7, size=10**6))}

    result = Lazy()
    for as_json in (False, True):
        show(as_json, result.to_dict, result._blocks())
    texts = [str(result), repr(result), result._repr_html_(), *capsys.readouterr().out.splitlines()]
    assert (["7.0" in text for text in texts], compilations) == ([True] * 5, [])


def test_another_model_is_interpreted_first_too(monkeypatch):
    call, total = entry_point(repeat), np.zeros(1)
    count(call, 1, size=10**6)
    call(Twice(Adder(total)), 2)
    assert total[0] == 4
    assert work.Interpreted.turns == 2 + entry._TURNS_A_CALL


@pytest.mark.parametrize("mode", ["never", "always"])
def test_dispatch_nests(mode, compilations, monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", mode)
    total = np.zeros(1)
    entry_point(repeat)(Twice(Twice(Adder(total))), 3)
    assert (total[0], bool(compilations)) == (12, mode == "always")


def test_a_record_with_a_python_function_is_always_interpreted(monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", "always")
    call, total = entry_point(repeat), np.zeros(1)
    call(Twice(Adder(total)), 1)
    call(Twice(Own(total, lambda: 0.25)), 3)
    assert total[0] == 3.5


def test_interpreted_arithmetic_is_the_machines(monkeypatch):
    numbers = [0.0, -0.0, -1.0, -2.5, 1e308, 5e-324, math.inf, math.nan, *np.random.default_rng(0).gamma(1, 30, 300)]
    results = {}
    for mode in ("never", "always"):
        monkeypatch.setenv("CBAI_OPT_COMPILE", mode)
        call, results[mode] = entry_point(arithmetic), np.empty((len(numbers), 12))
        for number, out in zip(numbers, results[mode], strict=True):
            call(float(number), out)
    np.testing.assert_array_equal(results["never"], results["always"])


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-100], lambda data: data[:900] + bytes(99) + data[999:]]
)
def test_a_damaged_cache_file_is_made_again(damage, monkeypatch, tmp_path):
    monkeypatch.setenv("CBAI_OPT_COMPILE", "always")
    count(entry_point(repeat), 1)
    (path,) = tmp_path.rglob("*.code")
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert count(entry_point(repeat), 4) == 4
    assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "cbai_opt").touch()
    monkeypatch.setenv("CBAI_OPT_COMPILE", "always")
    assert count(entry_point(repeat), 4) == 4


def test_a_changed_constant_two_calls_away_is_not_missed(monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", "always")
    arguments = (Twice(Adder(np.zeros(1))), 1)
    before = fingerprint(repeat, arguments)
    monkeypatch.setitem(globals(), "STEP", 2.0)
    assert fingerprint(repeat, arguments) != before


def test_a_changed_implementation_touches_only_its_own_model():
    ours, theirs = (Adder(np.zeros(1)), 1), (Twice(Adder(np.zeros(1))), 1)
    before = fingerprint(repeat, ours), fingerprint(repeat, theirs)
    implement(Twice, {step: add})
    try:
        assert fingerprint(repeat, ours) == before[0]
        assert fingerprint(repeat, theirs) != before[1]
    finally:
        implement(Twice, {step: step_twice})


def test_an_unknown_mode_is_refused(monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", "yes")
    with pytest.raises(cb.InputError, match="CBAI_OPT_COMPILE is 'yes'"):
        count(entry_point(repeat), 1)
