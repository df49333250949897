"""The last bits of a number, which differ from machine to machine, choose no sample."""

import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt._sampling.rules import track_and_stop

FEATURES = np.array([[1, 0.3, 0.2], [0.1, 1, 0.7], [0.4, -0.6, 1]])


def shares(instance, **options):
    """After a fixed number of samples, since no run can stop."""
    return cb.simulate(instance, delta=1e-300, threshold="heuristic", runs=3, max_samples=71, **options).shares.tolist()


def linear(unit):
    return cb.Instance(cb.Maximize(cb.ArmLinear(FEATURES, unit * np.linalg.solve(FEATURES, [1, 0.6, 0]), unit * 0.4)))


def correlated(unit):
    covariance = unit * unit * np.array([[0.16, 0.1], [0.1, 0.16]])
    reward, cost = cb.JointGaussian(unit * np.array([[0.8, 0.1], [0.45, 0.1]]), covariance, True)
    return cb.Instance(cb.Maximize(reward), [cost <= unit * 0.9])


@pytest.mark.parametrize("tracking", ["d", "c"])
def test_rounding_in_the_solvers_answer_chooses_no_sample(tracking, monkeypatch):
    instance = cb.Instance(cb.Maximize(cb.ArmLinear(np.eye(2), [0.8, 0.45], 0.4)))
    solved, found = track_and_stop._optimal_counts, []
    for errors in ([1e-13, 0], [0, 1e-13]):
        monkeypatch.setattr(track_and_stop, "_optimal_counts", lambda *given, e=errors: solved(*given) * np.add(1, e))
        found.append(shares(instance, rule="track-and-stop", tracking=tracking, resolve_every=10))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("build", "rule"),
    [(linear, "auto"), (linear, "lingape"), (correlated, "auto"), (correlated, "fwsr")],
)
def test_a_change_of_unit_moves_no_sample(build, rule):
    """Another unit rounds every number differently, and changes nothing else."""
    first, *others = (shares(build(unit), rule=rule) for unit in (1, 3, 0.7, 1.1))
    assert others == [first] * 3
