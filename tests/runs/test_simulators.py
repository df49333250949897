"""`evaluate` on seeds without end."""

import json

import numpy as np
import pytest

import cbai_opt as cb


class Simulator(list):
    """Gaussian outputs on common random numbers, and a record of the calls."""

    def __init__(self, throughputs, waits=None):
        self.means = np.array([throughputs, waits or np.zeros(len(throughputs))], float)

    def __call__(self, arm, seed):
        self.append((arm, seed))
        rng = np.random.default_rng(seed)
        throughput, wait = (self.means + rng.normal(size=(2, 1)) + 0.5 * rng.normal(size=self.means.shape))[:, arm]
        return {"throughput": throughput, "wait": wait}

    def evaluate(self, **options):
        usual = {"maximize": "throughput", "tolerances": {"throughput": 0.1}, "model": "gaussian"}
        return cb.evaluate(self, arms=range(self.means.shape[1]), **usual | options)


def test_the_best_design_within_its_limit_is_proven_on_few_seeds():
    run = Simulator([10, 11, 12, 9], [1, 3, 7, 1])
    result = run.evaluate(subject_to=["wait <= 5"])
    assert (result.stop, result.best_arms, result.guarantee, result.total_items) == (True, ("1",), "proven", None)
    assert result.evaluations == len(run) == len(set(run)) < 150
    seeds = [[seed for own, seed in run if own == arm] for arm in range(4)]
    assert all(own == max(seeds, key=len)[: len(own)] for own in seeds)
    assert all(type(seed) is int and 0 < seed < 2**31 for _, seed in run)


def test_another_seed_gives_other_seeds():
    runs = [Simulator([0, 0]) for _ in range(3)]
    for run, seed in zip(runs, (0, 0, 1), strict=True):
        run.evaluate(budget=40, seed=seed)
    assert runs[0] == runs[1] and not set(runs[0]) & set(runs[2])


def test_it_goes_on_from_its_log_which_decide_reads_too(tmp_path):
    run, log = Simulator([0, 0.3, 0.1]), tmp_path / "log.jsonl"
    assert not run.evaluate(budget=25, log=log).stop
    result = run.evaluate(log=log)
    assert (result.stop, result.from_log) == (True, 25) and result.evaluations == len(run) == len(set(run))
    options = {"maximize": "throughput", "tolerances": {"throughput": 0.1}, "model": "gaussian"}
    decision = cb.decide(log, arm="arm", item="item", **options)
    assert (decision.stop, decision.evidence) == (True, pytest.approx(result.evidence))
    with pytest.raises(cb.InputError, match="other items"):
        run.evaluate(log=log, items=range(10))
    log.write_text(json.dumps(json.loads(log.read_text().splitlines()[0]) | {"cbai_position": 10**15, "item": "5"}))
    with pytest.raises(cb.InputError, match="no such item"):
        run.evaluate(log=log)


def test_a_saved_experiment_keeps_the_model(tmp_path):
    rows = [{"arm": arm, "item": seed} | Simulator([0, 2])(arm, seed) for seed in range(20) for arm in (0, 1)]
    decision = cb.decide(rows, arm="arm", item="item", maximize="throughput", model="gaussian")
    experiment = cb.Experiment(decision.instance)
    experiment.tell(rows)
    experiment.save(tmp_path / "saved.json")
    assert cb.Experiment.load(tmp_path / "saved.json").status().evidence == decision.evidence > 5


@pytest.mark.parametrize(
    ("means", "options", "wrong"),
    [
        (([0.501, 0],), {"tolerances": {"throughput": 0.5}}, ("1",)),
        (([9, 0], [5.001, 0]), {"subject_to": ["wait <= 5"], "budget": 40}, ("0",)),
    ],
    ids=["near a tie", "on a limit"],
)
def test_errors_stay_within_delta(means, options, wrong):
    runs = [Simulator(*means).evaluate(delta=0.3, seed=seed, **options) for seed in range(100)]
    assert 0 < np.mean([run.stop and run.best_arms == wrong for run in runs]) <= 0.3


def test_without_the_model_seeds_get_bets_or_the_large_sample_test():
    def run(arm, seed):
        return np.random.default_rng([arm, seed]).random() < (0.3, 0.8)[arm]

    bounded = cb.evaluate(run, arms=[0, 1], maximize="won", budget=1_000)
    assert (bounded.stop, bounded.guarantee) == (True, "proven") and bounded.evaluations < 100
    unbounded = Simulator([0, 1]).evaluate(model=None)
    assert (unbounded.stop, unbounded.guarantee) == (True, "asymptotic") and unbounded.counts.min() >= 300


def test_listed_items_may_be_gaussian_too():
    result = Simulator([0, 2]).evaluate(items=range(100), tolerances=None)
    assert (result.stop, result.guarantee, result.total_items) == (True, "proven", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerances": None}, r"Give a budget, or .* tolerances=\{'throughput'"),
        ({"epochs": 2}, "epochs is about the items"),
        ({"unit": str}, "unit is about the items"),
        ({"model": "normal"}, "model is 'normal'.*'gaussian'"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, message):
    run = Simulator([0, 1])
    with pytest.raises(cb.InputError, match=message):
        run.evaluate(**options)
    assert not run
