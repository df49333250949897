"""What continuous data costs the non-parametric model: the time of a step, and the samples."""

from functools import partial
from unittest import mock

import numpy as np
from figures import duration
from report import Options, Rows, main, table
from timing import best_times, compile_everything, processor_time

import cbai_opt as cb
from cbai_opt._models.nonparametric import sketch

MEANS = np.array([0.5, 0.45, 0.43, 0.4, 0.35])


def instance_of(samples: np.ndarray, ends: tuple[float, float], limit: float = 0.0) -> cb.Instance:
    """Maximise the first metric of samples [arm, point, metric], with the others at most the limit."""
    objective, *others = cb.Nonparametric(samples, ends)
    return cb.Instance(cb.Maximize(objective), [metric <= limit for metric in others])


def twins(metrics: int, points: int) -> tuple[cb.Instance, cb.Instance]:
    """Five arms of beta and of 0/1 data, which take about as many samples: each gap is the same number of sds."""
    rng = np.random.default_rng(0)
    gaps = np.column_stack([MEANS - 0.5, *[np.full(5, -0.06)] * (metrics - 1)])[:, None]
    smooth = rng.beta(1.5, 1.5, (1, points, metrics))  # Its sd is 1/4, half that of a coin.
    smooth = 0.5 + 0.8 * (smooth - smooth.mean(axis=1)) + 0.4 * gaps
    ranks = rng.random((5, points, metrics)).argsort(axis=1)
    return instance_of(smooth, (0, 1), 0.5), instance_of(1.0 * (ranks < (0.5 + gaps) * points), (0, 1), 0.5)


@table
def steps(options: Options) -> Rows:
    yield "Metrics", "Continuous", "0/1"
    for metrics in (1, 2, 3):
        runs = [partial(cb.simulate, each, runs=options.size(10, quick=1)) for each in twins(metrics, 20_000)]
        samples = np.array([run().stopping_times.sum() for run in runs])
        times = best_times(*runs, seconds=options.size(3, quick=0), clock=processor_time)
        yield metrics, *map(duration, times / samples)


@table
def sketches(options: Options) -> Rows:
    runs = options.size(20, quick=2)
    rng, shifts = np.random.default_rng(1), np.array([1, 0.75, 0.7, 0.6, 0.5])[:, None, None]
    smooth = rng.beta(2, 3, (5, 300, 3)) * shifts**0.5
    tied = smooth.copy()
    tied[..., 1:] = (smooth[..., 1:] + smooth[..., :1]) / 2
    skewed = np.minimum(rng.lognormal(0, 1.2, (1, 300, 2)), 60) * shifts
    mostly_zero = skewed * (rng.random((1, 300, 1)) < 0.3)
    cases = {
        "one metric": instance_of(smooth[..., :1], (0, 1)),
        "three correlated metrics": instance_of(tied, (0, 1), 0.43),
        "two log-normal metrics": instance_of(skewed, (0, 60), 1.3 * skewed[0, :, 1].mean()),
        "log-normal, and 70% zeros": instance_of(mostly_zero[..., :1], (0, 60)),
        "a range 20 times too wide": instance_of(smooth[..., :1], (-10, 10)),
    }
    yield "Data", "Extra samples"
    for name, instance in cases.items():
        sketched = cb.simulate(instance, runs=runs).stopping_times
        with mock.patch.object(sketch, "_FEW_VALUES", np.inf):
            exact = cb.simulate(instance, runs=runs).stopping_times
        extra = 100 * (sketched - exact) / exact.mean()
        yield name, f"{extra.mean():+.1f}% ± {extra.std() / runs**0.5:.1f}%"


if __name__ == "__main__":
    compile_everything()
    main()
