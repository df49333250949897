"""Under the default test, seeded runs stop at these times on every machine. Any change is a change of behaviour.

The arms are sampled in turn, so no tie in a solver's last digits can move a run.
"""

import numpy as np
import pytest
from helpers import KNOWN, MODELS, UNKNOWN, with_means

import cbai_opt as cb

# The stopping times of two runs.
UNDER_A_LIMIT = {
    "independent": [64, 117],
    "linear-arms": [135, 125],
    "linear-tasks": [120, 124],
    KNOWN: [96, 96],
    UNKNOWN: [119, 114],
    "nonparametric": [153, 135],
}
WITH_CLOSE_RIVALS = {None: [268, 497], 0.3: [168, 158]}  # By the expected gap.
ASYMPTOTIC = [740, 600]
ON_SHARED_ITEMS = [93, 69]


def stopping_times(instance, **options):
    return cb.simulate(instance, rule="uniform", runs=2, seed=7, **options).stopping_times.tolist()


@pytest.mark.parametrize("model", MODELS)
def test_each_model_stops_when_it_did(model):
    instance = with_means(model, [0.85, 0.3, 0.9], [0.15, 0.2, 0.85], sampling="per-arm")
    assert stopping_times(instance, delta=0.01) == UNDER_A_LIMIT[model]


@pytest.mark.parametrize("expect", WITH_CLOSE_RIVALS)
def test_close_rivals_stop_when_they_did(expect):
    instance = cb.Instance(cb.Maximize(cb.Bernoulli([0.8, 0.5, 0.5, 0.1, 0.1])))
    assert stopping_times(instance, expect=expect) == WITH_CLOSE_RIVALS[expect]


def test_the_asymptotic_model_stops_when_it_did():
    log = {"arm": ["a"] * 400 + ["b"] * 400, "y": np.append(np.linspace(0, 1, 400) + 0.07, np.linspace(0, 1, 400))}
    assert stopping_times(cb.from_data(log, arm="arm", maximize="y", model="asymptotic")) == ASYMPTOTIC


def test_shared_items_stop_when_they_did():
    items = np.arange(300)
    right = np.concatenate([items % 10 < 8, items % 10 < 6, items % 7 < 3])
    log = {"arm": np.repeat(["a", "b", "c"], 300), "item": np.tile(items, 3), "right": right}
    assert stopping_times(cb.from_data(log, arm="arm", item="item", maximize="right")) == ON_SHARED_ITEMS
