"""Made-up logs, and what the tests read from a decision."""

import numpy as np
import pandas as pd

import cbai_opt as cb
from cbai_opt._tables.estimators import estimator_of
from cbai_opt._tables.opening import open_table


def sessions(users=3_000, seed=0, arms="ab", effect=0.3):
    """Several rows for each user, on four days. `before` is the user's own, and goes with `spend`."""
    rng = np.random.default_rng(seed)
    arm, before, joined = rng.integers(len(arms), size=users), rng.normal(10, 2, users), rng.integers(3, size=users)
    user = np.repeat(np.arange(users), 1 + rng.poisson(1.5, users))
    views = 1 + rng.poisson(4, len(user))
    return pd.DataFrame(
        {
            "user": user,
            "arm": np.array(list(arms))[arm[user]],
            "day": joined[user] + rng.integers(2, size=len(user)),
            "before": before[user],
            "spend": before[user] + effect * arm[user] + rng.normal(5, 1.5, len(user)),
            "views": views,
            "clicks": rng.binomial(views, rng.beta(4 + effect * arm, 12)[user]),
            "failed": rng.random(len(user)) < 0.2,
        }
    )


def decide(table, **options):
    return cb.decide(table, **{"arm": "arm", "next": 0} | options)


def estimates(table, **options):
    """The first metric's estimates and their variances, by arm."""
    log = estimator_of(open_table(table, {"arm": "arm", **options})).log
    overall = log.estimates_from(log.summary)[0].overall
    return overall.mean[0, 0], overall.variance[0, 0] / overall.count[0, 0]


def assert_same(first, second, rtol=1e-8):
    assert (first.stop, first.selected, first.guarantee) == (second.stop, second.selected, second.guarantee)
    assert first.counts.tolist() == second.counts.tolist()
    np.testing.assert_allclose(first.means, second.means, rtol=rtol)
    np.testing.assert_allclose([first.evidence, first.threshold], [second.evidence, second.threshold], rtol=rtol)
