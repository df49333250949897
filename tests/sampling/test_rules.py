"""The baselines, each against its definition, and a user's own `Rule`."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import cbai_opt as cb
from cbai_opt._models.independent import families
from cbai_opt._sampling.learner import Learner
from cbai_opt._sampling.rules import chance, t3c
from cbai_opt._sampling.strategy import checked_strategy
from cbai_opt._stopping.stopping_test import StoppingTest

THREE = cb.Instance(cb.Maximize(cb.Gaussian([1.5, 0.5, 0.0])))
BASELINES = ("lucb", "t3c", "eb-tc", "gradient-ascent", "lingape", "elimination", "unconstrained")


def choices(instance, rule, counts, steps, **options):
    """The cells that a rule chooses from these counts on, while its estimates stay at the truth."""
    strategy = checked_strategy(instance._problem, rule, StoppingTest.named("heuristic", 0.1), **options)
    learner = Learner(instance._problem, strategy, instance._problem.model.clairvoyant(), np.random.default_rng(0))
    learner.pretend(np.array(counts, float))
    chosen = []
    for _ in range(steps):
        learner.advance(learner.samples + 1, stops=False)
        chosen.append(int(learner.state.clock.cell[0]))
    return chosen


def level(samples):
    return math.log((math.log(samples) + 1) / 0.1)


@pytest.mark.parametrize("objective", [cb.Maximize, cb.Minimize])
def test_lucb_alternates_the_leader_and_the_highest_upper_bound(objective):
    rates, counts = np.array([0.6, 0.5, 0.35, 0.0]), np.array([50.0, 80, 12, 2])
    given = rates if objective is cb.Maximize else 1 - rates
    chosen = choices(cb.Instance(objective(cb.Bernoulli(given))), "lucb", counts, 40)

    def upper(arm):
        def excess(q):
            kl = special.rel_entr([rates[arm], 1 - rates[arm]], [q, 1 - q]).sum()
            return counts[arm] * kl - level(counts.sum())

        return optimize.brentq(excess, rates[arm], 1 - 1e-12)

    for step, cell in enumerate(chosen):
        assert cell == (max((1, 2, 3), key=upper) if step % 2 else 0)
        counts[cell] += 1
    assert set(chosen) == {0, 1, 2, 3}


def test_lingape_shrinks_the_width_of_the_most_hopeful_rival():
    features, theta = np.array([[1, 0], [0, 1], [math.cos(0.3), math.sin(0.3)], [0.2, -0.9]]), np.array([2.0, 0.1])
    sds, counts = np.array([1, 2, 1, 1.5]), np.array([1.0, 1, 1, 30])
    chosen = choices(cb.Instance(cb.Maximize(cb.ArmLinear(features, theta, sds))), "lingape", counts, 30)

    def width(rival, extra=0):
        contrast = features[0] - features[rival]
        return math.sqrt(contrast @ np.linalg.solve(features.T * (counts + extra) / sds**2 @ features, contrast))

    for cell in chosen:
        hopes = {
            j: math.sqrt(2 * level(counts.sum())) * width(j) - (features[0] - features[j]) @ theta for j in (1, 2, 3)
        }
        rival = max(hopes, key=hopes.get)
        assert cell == np.argmin([width(rival, one) for one in np.eye(4)])
        counts[cell] += 1
    assert len(set(chosen)) > 1


def test_gradient_ascent_follows_its_recursion():
    means = np.array([1.5, 0.6, 0.0])
    chosen = choices(cb.Instance(cb.Maximize(cb.Gaussian(means))), "gradient-ascent", [1, 1, 1], 60)
    weights, sums, lag = np.full(3, 1 / 3), np.zeros(3), np.zeros(3)
    for step, cell in enumerate(chosen, 1):
        rival = min((1, 2), key=lambda j: (means[0] - means[j]) ** 2 / (1 / weights[0] + 1 / weights[j]))
        pair = [0, rival]
        divergences = (means[pair] - np.average(means[pair], weights=weights[pair])) ** 2
        sums[pair] += divergences / divergences.max()
        weights = special.softmax(sums / math.sqrt(step))
        lag += weights + (1 / 3 - weights) / (4 * math.sqrt(step))
        assert lag[cell] == pytest.approx(lag.max())
        lag[cell] -= 1


@pytest.mark.parametrize("rule", ["eb-tc", "t3c", "top-two"])
def test_a_top_two_rule_gives_the_leader_beta_and_the_rest_to_the_least_evidence(rule):
    shares = np.bincount(choices(THREE, rule, [5000, 200, 5000], 300, beta=0.75), minlength=3) / 300
    assert shares == pytest.approx([0.75, 0.25, 0], abs=0.07)


def test_an_experiment_keeps_its_beta(tmp_path):
    experiment = cb.Experiment(THREE, rule="top-two", beta=0.8)
    experiment.tell({"arm": [1, 2, 3] * 30, "objective": [1.0, 0.5, 0.0] * 30})
    experiment.save(tmp_path / "saved.json")
    assert cb.Experiment.load(tmp_path / "saved.json").ask(50).flat[0] == pytest.approx(40, abs=1)


def test_t3c_lets_an_uncertain_arm_lead_and_then_challenges_it_with_a_better_one():
    instance = cb.Instance(cb.Maximize(cb.Gaussian([0.1, 0.0, -1.0], sd=[1e-3, 1e3, 1e-3])))
    led, challenged = (np.bincount(choices(instance, "t3c", [9, 9, 9], 200, beta=beta)) for beta in (0.999, 0.001))
    assert led / 200 == pytest.approx([0.5, 0.5], abs=0.1)
    assert challenged / 200 == pytest.approx([0.5, 0.5], abs=0.1)
    assert set(choices(instance, "eb-tc", [9, 9, 9], 20, beta=0.999)) == {0}


@pytest.mark.parametrize(
    ("family", "posterior"),
    [
        (families.GAUSSIAN, stats.norm(0.25, 2 / math.sqrt(8))),
        (families.BERNOULLI, stats.beta(3, 7)),
        (families.POISSON, stats.gamma(3, scale=1 / 8)),
        (families.GAMMA, stats.invgamma(17, scale=4)),
    ],
)
def test_posterior_draws(family, posterior):
    rng = np.random.default_rng(0)
    draws = chance.Draws(rng.random(20_000), rng.standard_normal(20_000), np.zeros(1, np.int64), 1)
    drawn = [t3c.posterior_draw(draws, family, 2.0, 0.25, 8.0) for _ in range(4_000)]
    assert stats.kstest(drawn, posterior.cdf).pvalue > 0.01


def with_a_limit(costs):
    reward, cost = cb.JointGaussian(np.column_stack([[1.0, 0.9, -3.0], costs]), [[1, 0.5], [0.5, 1]])
    return cb.Instance(cb.Maximize(reward), [cost <= 0])


def test_elimination_drops_no_arm_until_the_leader_is_shown_feasible():
    assert choices(with_a_limit([-0.01, -1, -1]), "elimination", [20, 20, 20], 6) == [0, 1, 2, 0, 1, 2]
    assert choices(with_a_limit([-3, -1, -1]), "elimination", [20, 20, 20], 6) == [0, 1, 0, 1, 0, 1]


def test_elimination_drops_for_good_where_racing_takes_an_arm_back():
    counts = np.array([20.0, 20, 20])
    gap = math.sqrt(level(60) * 1.001 * 2 * (2 / 20))  # The third arm's term has only just passed.
    instance = cb.Instance(cb.Maximize(cb.Gaussian([0, -0.001, -gap], sd=[1e-9, 1, math.sqrt(2)])))
    assert 2 not in choices(instance, "elimination", counts, 30)
    assert 2 in choices(instance, "racing", counts, 30)


def test_unconstrained_tracks_the_weights_that_ignore_the_limit():
    chosen = choices(with_a_limit([2, -1, -1]), "unconstrained", [1, 1, 30], 150)
    assert np.bincount(chosen) / 150 == pytest.approx([0.5, 0.5], abs=0.01)
    assert cb.solve(with_a_limit([2, -1, -1]), method="direct").weights[0, 0] < 0.2


@pytest.mark.parametrize("rule", BASELINES)
def test_a_baseline_finds_each_task_s_answer_and_leaves_out_absent_arms(rule):
    metric = cb.Bernoulli([[0.1, 0.9, 0.2], [0.0, 1.0, 0.5]])
    if rule == "lingape":
        metric = cb.ArmLinear([[1, 0], [0, 1], [1, 1]], [[-1, 2], [-2, 3]])
    available = [[True, True, True], [False, False, True]]
    instance = cb.Instance(cb.Minimize(metric, tolerance=0.3), available=available)
    result = cb.simulate(instance, rule=rule, runs=2, initial_samples=1, threshold="heuristic", max_samples=1_000)
    assert (result.error_rate, result.undecided) == (0, 0)
    assert not result.shares[1, :2].any()
    experiment = cb.Experiment(instance, rule=rule)
    experiment.tell({"task": [1, 1, 1, 2] * 10, "arm": [1, 2, 3, 3] * 10, "objective": [0, 1, 1, 0, 1, 0, 0, 1] * 5})
    batch = experiment.ask(12)
    assert (batch.sum(), batch[1, :2].sum()) == (12, 0)


@pytest.mark.parametrize(
    ("instance", "options", "message"),
    [
        (THREE, {"rule": "lingape"}, "only to the linear-arms model"),
        (cb.example("linear-near-parallel"), {"rule": "lucb"}, "only to the independent model"),
        (cb.example("linear-near-parallel"), {"rule": "unconstrained"}, "share no parameter"),
        (cb.example("cbai-easy"), {"rule": "t3c"}, "no constraint"),
        (cb.example("risk-gaussian"), {"rule": "eb-tc"}, "whole arms"),
        (cb.Instance(cb.Top(2, THREE.objective)), {"rule": "elimination"}, "only the best arm"),
        (THREE, {"rule": "lucb", "beta": 0.5}, "no top-two rule"),
        (THREE, {"rule": "t3c", "beta": 1}, "beta is 1"),
        (THREE, {"assume_for": "stopping"}, "assume_for is 'stopping'"),
        (THREE, {"assume_for": "sampling"}, "no model is assumed"),
    ],
)
def test_refusals(instance, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.simulate(instance, **options)


def test_a_model_assumed_for_sampling_chooses_the_samples_but_does_not_stop():
    easy, shared = cb.example("cbai-easy"), {"runs": 1, "assume": "gaussian-known-covariance"}
    own_stop = {"threshold": "heuristic", "delta": 0.01, "rule": "track-and-stop"}
    for_sampling, for_both = (cb.simulate(easy, assume_for=role, **shared, **own_stop) for role in ("sampling", "both"))
    assert for_sampling.mean_stopping_time > for_both.mean_stopping_time
    cap = {"max_samples": for_sampling.stopping_times[0], "rule": "track-and-stop", "delta": 1e-300}
    assert np.array_equal(cb.simulate(easy, **shared, **cap).shares, for_sampling.shares)

    plain, guided = (
        cb.simulate(easy, rule="uniform", **each) for each in ({"runs": 1}, shared | {"assume_for": "sampling"})
    )
    assert (guided.mean_stopping_time, guided.guarantee) == (plain.mean_stopping_time, "proven")


class Script(cb.Rule):
    """Goes round a list. It never resets its place, so that a run would show another's memory."""

    name = "script"

    def __init__(self, *cells):
        self.cells, self.place = cells, -1

    def choose(self, state):
        self.place += 1
        return self.cells[self.place % len(self.cells)]


def test_a_rule_is_obeyed_exactly_and_gets_no_forced_samples():
    rule = Script(0, 0, np.int64(0), (0, 1, 0))
    result = cb.simulate(THREE, rule=rule, runs=2, delta=1e-300, initial_samples=1, max_samples=405)
    assert (result.shares.ravel() * 405).round().tolist() == [303, 101, 1]
    assert (result.rule, rule.place) == ("script", -1)


@pytest.mark.parametrize("instance", [cb.example("risk-single-task"), cb.Instance(cb.Top(2, THREE.objective))])
def test_a_rule_sees_each_term_s_evidence(instance):
    states = []

    class Watching(cb.Rule):
        def choose(self, state):
            states.append(state)
            return state.samples % state.counts.size

    cb.simulate(instance, rule=Watching(), runs=1, delta=1e-300, initial_samples=60, max_samples=500)
    state, content = states[3], instance.to_dict()
    for metric, table in enumerate([content["objective"], *content["constraints"]]):
        table["mean"] = state.means[..., metric].tolist()
    expected = cb.evidence(cb.from_dict(content), state.counts)
    assert [str(term) for term in state.terms] == [str(term) for term in expected.terms]
    assert [term.value for term in state.terms] == pytest.approx([term.value for term in expected.terms])
    for seen, term in zip(state.terms, expected.terms, strict=True):
        assert set(np.flatnonzero(term.divergences)) <= set(seen.cells)
    assert (state.evidence, state.samples) == (pytest.approx(expected.value), state.counts.sum())


@pytest.mark.parametrize("choice", [3, -1, 1.0, True, None, "1", (0, 3, 0), (0, 1), 2])
def test_a_bad_index_names_the_rule_and_the_step(choice):
    instance = cb.Instance(THREE.objective, available=[True, True, False])
    with pytest.raises(cb.InputError, match=r"rule 'script' chose .* at step 4\b"):
        cb.simulate(instance, rule=Script(0, choice), initial_samples=1, delta=1e-300)


def test_a_rule_s_runs_do_not_depend_on_the_workers():
    class Random(cb.Rule):
        def start(self, instance, rng):
            self.rng, self.arms = rng, len(instance.arms)

        def choose(self, state):
            return self.rng.integers(self.arms)

    alone, shared = (cb.simulate(THREE, rule=Random(), runs=6, threshold="heuristic", n_jobs=jobs) for jobs in (1, 2))
    assert np.array_equal(alone.stopping_times, shared.stopping_times)
    assert len(set(alone.stopping_times)) > 1


def test_in_an_experiment_a_rule_remembers_an_ask_once_results_are_told(tmp_path):
    experiment = cb.Experiment(THREE, rule=Script(2, 0, 0))
    experiment.tell({"arm": [1, 2, 3] * 10, "objective": np.arange(30.0) % 2})
    assert [experiment.ask(1).argmax() for _ in range(2)] == [2, 2]
    experiment.tell({"arm": [3], "objective": [0.5]})
    assert experiment.ask(2).ravel().tolist() == [2, 0, 0]
    assert experiment.ask(3_000).ravel().tolist() == [2_000, 0, 1_000]

    experiment.save(tmp_path / "saved.json")
    with pytest.raises(cb.InputError, match="user rule"):
        cb.Experiment.load(tmp_path / "saved.json")
    assert cb.Experiment.load(tmp_path / "saved.json", rule=Script(1)).ask(5).ravel().tolist() == [0, 5, 0]
