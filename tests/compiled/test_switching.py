"""A run is the same however it is divided into calls, and wherever it switches to machine code."""

import pytest

import cbai_opt as cb
from cbai_opt._compiled import entry_point, work
from cbai_opt._sampling import loop

INSTANCE = cb.example("risk-gaussian")
TAKE_STEPS = loop._take_steps.__wrapped__


def simulated(monkeypatch, take_steps=None):
    """By default with a new entry point, which holds no machine code."""
    monkeypatch.setenv("CBAI_OPT_COMPILE", "never")
    monkeypatch.setattr(loop, "_take_steps", take_steps or entry_point(TAKE_STEPS))
    return cb.simulate(INSTANCE, runs=2, seed=5, trace=True, max_samples=400).to_dict(), cb.forecast(INSTANCE).samples


@pytest.mark.parametrize("steps", [1, 7, 10**6])
def test_the_length_of_a_call_changes_nothing(steps, monkeypatch):
    usual = simulated(monkeypatch)
    monkeypatch.setattr(loop, "_steps_a_call", lambda: steps)
    assert simulated(monkeypatch) == usual


def test_a_switch_in_the_middle_of_a_run_changes_nothing(monkeypatch):
    usual = simulated(monkeypatch)
    take_steps, were_interpreted = entry_point(TAKE_STEPS), []

    def switching(*arguments):
        before = work.Interpreted.turns
        with monkeypatch.context() as patch:
            patch.setenv("CBAI_OPT_COMPILE", "never" if len(were_interpreted) < 3 else "always")
            need = take_steps(*arguments)
        were_interpreted.append(work.Interpreted.turns > before)
        return need

    assert simulated(monkeypatch, switching) == usual
    assert were_interpreted[:5] == [True, True, True, False, False]
