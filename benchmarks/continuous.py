"""The samples that steering by sketches costs the non-parametric model."""

from unittest import mock

import numpy as np
from report import Options, Rows, main, table
from timing import compile_everything

import cbai_opt as cb
from cbai_opt._models.nonparametric import sketch


def instance_of(samples: np.ndarray, ends: tuple[float, float], limit: float = 0.0) -> cb.Instance:
    """Maximise the first metric of samples [arm, point, metric], with the others at most the limit."""
    objective, *others = cb.Nonparametric(samples, ends)
    return cb.Instance(cb.Maximize(objective), [metric <= limit for metric in others])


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
