"""A user's own exponential family."""

import math

import numpy as np
import pytest
from helpers import Normal
from scipy import optimize

import cbai_opt as cb


class Counts(cb.Family):
    means = (0, math.inf)

    def kl(self, p, q):
        return p * math.log(p / q) - p + q

    def variance(self, mean):
        return mean

    def draw(self, rng, mean, size):
        return rng.poisson(mean, size)


class Trials(cb.Family):
    """The trials up to a first success. Its means do not begin at zero."""

    means = (1, math.inf)

    def kl(self, p, q):
        return math.log(q / p) + (p - 1) * math.log((1 - 1 / p) / (1 - 1 / q))

    def variance(self, mean):
        return mean * (mean - 1)

    def draw(self, rng, mean, size):
        return rng.geometric(1 / mean, size)


class Coin(cb.Family):
    means = (0, 1)

    def kl(self, p, q):
        return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))

    def variance(self, mean):
        return mean * (1 - mean)


class Secant(cb.Family):
    """The hyperbolic secant family, whose variance is not log-concave."""

    means = (-math.inf, math.inf)

    def kl(self, p, q):
        return p * (math.atan(p) - math.atan(q)) + math.log((1 + q * q) / (1 + p * p)) / 2

    def variance(self, mean):
        return 1 + mean * mean


QUESTIONS = {
    "best": lambda kind, m: cb.Instance(cb.Maximize(kind(m))),
    "least": lambda kind, m: cb.Instance(cb.Minimize(kind(m))),
    "tolerance": lambda kind, m: cb.Instance(cb.Maximize(kind(m), tolerance=(m[0] - m[1]) / 3)),
    "limit": lambda kind, m: cb.Instance(cb.Maximize(cb.Gaussian([2, 1, 0])), [kind(m) <= (m[0] + m[1]) / 2]),
    "top": lambda kind, m: cb.Instance(cb.Top(2, cb.Maximize(kind(m)))),
}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize(
    ("own", "built_in", "means"),
    [
        (Counts, cb.Poisson, [3.0, 2.0, 0.5]),
        (Counts, cb.Poisson, [2_000_100.0, 2_000_000.0, 1_999_000.0]),  # The plain formula has no digits left here.
        (Normal, cb.Gaussian, [-1.0, -1.5, -3.0]),
        (Coin, cb.Bernoulli, [0.999, 0.6, 0.4]),
    ],
)
def test_a_copy_of_a_built_in_family_has_its_time(own, built_in, means, question):
    ours, theirs = (cb.solve(QUESTIONS[question](kind, means), method="direct") for kind in (own, built_in))
    low, high = ours.certified_interval
    assert high == pytest.approx(low, rel=1e-8)
    assert high == pytest.approx(theirs.characteristic_time, rel=1e-8)


@pytest.mark.parametrize("tolerance", [0, 0.7])
def test_evidence_is_the_least_over_the_alternatives(tolerance):
    family = Trials([3.0, 1.2])
    least = optimize.minimize_scalar(
        lambda level: 5 * family.kl(3.0, level) + 70 * family.kl(1.2, level + tolerance),
        bounds=(1, 3),
        options={"xatol": 1e-12},
    )
    assert cb.evidence(cb.Instance(cb.Maximize(family, tolerance)), [5, 70]).value == pytest.approx(least.fun, rel=1e-7)


def test_it_works_in_the_conic_method_sweep_and_validate():
    def make(top):
        return cb.Instance(cb.Maximize(Trials([top, 2.0, 1.5])))

    swept = cb.sweep(make, top=[3.0, 4.0])
    assert cb.solve(make(3.0), method="conic").characteristic_time == pytest.approx(swept.characteristic_time[0])
    assert cb.validate(lambda instance: swept.weights[0], [make(3.0)])
    assert not cb.validate(lambda instance: swept.weights[0], [make(4.0)])


@pytest.mark.parametrize("rule", ["auto", "track-and-stop", "lucb"])
def test_it_is_simulated_from_estimates_on_its_end_and_never_called_proven(rule):
    result = cb.simulate(cb.Instance(cb.Maximize(Trials([4.0, 1.01]))), rule=rule, runs=3, initial_samples=1)
    assert (result.error_rate, result.undecided, result.guarantee) == (0, 0, "approximate")
    assert any("Trials" in line for line in result.assumptions)


def test_an_experiment_takes_it_but_cannot_save_it(tmp_path):
    experiment = cb.Experiment(cb.Instance(cb.Minimize(Trials(name="tries")), arms=["a", "b"]))
    with pytest.raises(cb.InputError, match="lies between 1 and inf"):
        experiment.tell({"arm": ["a"], "tries": [0]})
    experiment.tell({"arm": ["a", "b"] * 40, "tries": [1, 5, 2, 9] * 20})
    status = experiment.status()
    assert (status.stop, status.best_arms, status.guarantee) == (True, ("a",), "approximate")
    for save in (experiment.save, lambda path: cb.save(experiment.instance, path)):
        with pytest.raises(cb.InputError, match="cannot be saved"):
            save(tmp_path / "own.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"kl": lambda self, p, q: Counts.kl(self, p, q) + 0.1}, "zero at equal means"),
        ({"kl": lambda self, p, q: -Counts.kl(self, p, q)}, "must be positive"),
        ({"kl": lambda self, p, q: Counts.kl(self, q, p)}, "Swap p and q"),
        ({"kl": lambda self, p, q: math.log(-p)}, "failed: math domain error|failed: expected"),
        ({"kl": cb.Family.kl}, "no method kl"),
        ({"variance": lambda self, mean: mean * mean}, "does not agree with variance"),
        ({"variance": lambda self, mean: 0}, "variance is positive"),
        ({"means": None}, "open interval"),
        ({"means": (0, 2.5)}, r"mean\[0\] is 3.0"),
        ({"draw": cb.Family.draw}, "no method draw"),
        ({"draw": lambda self, rng, mean, size: rng.poisson(mean, size) + 1}, "asked for a mean of 3"),
        ({"draw": lambda self, rng, mean, size: rng.poisson(mean, 2)}, "returned 2 numbers"),
        ({"draw": lambda self, rng, mean, size: rng.normal(mean, 9, size)}, "lies between 0 and inf"),
    ],
)
def test_a_wrong_part_is_named(parts, message):
    with pytest.raises(cb.InputError, match=message):
        cb.simulate(cb.Instance(cb.Maximize(type("Wrong", (Counts,), parts)([3, 1]))), runs=1)


def test_what_cannot_be_certified_is_refused():
    counts = Counts([3, 1], name="calls")
    assert cb.solve(cb.Instance(cb.Maximize(Secant([1, 0]))), method="direct").characteristic_time > 0
    for build, message in [
        (lambda: cb.solve(cb.Instance(cb.Maximize(Secant([1, 0]), tolerance=0.1))), "log-concave"),
        (lambda: cb.solve(cb.Instance(cb.Maximize(counts), [counts <= 2 * counts["2"]])), "cannot be certified"),
        (lambda: cb.Instance(cb.Maximize(cb.Gaussian([1, 0])), [counts.quantile(0.9) <= 4]), "no quantiles"),
        (lambda: cb.program(cb.Instance(cb.Maximize(counts))), "no DCP form"),
        (lambda: cb.simulate(cb.Instance(cb.Maximize(counts)), rule="t3c"), "built-in families"),
    ]:
        with pytest.raises(cb.InputError, match=message):
            build()


def test_its_runs_do_not_depend_on_the_workers():
    instance = cb.Instance(cb.Maximize(Trials([4.0, 2.0])))
    alone, shared = (cb.simulate(instance, runs=4, threshold="heuristic", n_jobs=jobs) for jobs in (1, 2))
    assert np.array_equal(alone.stopping_times, shared.stopping_times)
