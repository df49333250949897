"""How often `evaluate` errs."""

import numpy as np
from report import Options, Rows, main, table

import cbai_opt as cb


def is_wrong(grid: np.ndarray, **options: object) -> bool:
    """Whether it stops on any arm but the first, with these scores [arm, item]."""

    def run(arm: int, item: int) -> dict[str, float]:
        return {"score": grid[arm, item]}

    arms, items = map(range, grid.shape)
    result = cb.evaluate(run, arms=arms, items=items, maximize="score", ranges={"score": (0, 1)}, **options)
    return result.stop and result.best_arms != ("0",)


@table
def errors(options: Options) -> Rows:
    """In each case arm 0 is ahead by one item, or by next to nothing, so that any early stop is nearly a guess."""
    rng = np.random.default_rng(0)
    wins = np.arange(41) % 2 == 0
    rare = np.array([[1.0] * 16 + [0.0] * 45, [0.0] * 46 + [1.0] * 15])
    skewed = np.array([[1.0] * 11 + [0.0] * 40, [0.0] * 11 + [0.25] * 40])
    cases = {
        "they disagree on all of 41 items": lambda: (np.array([wins, ~wins], float), {}),
        "they disagree on 31 of 61 items": lambda: (rare, {}),
        "11 wins by 1 against 40 losses by 0.25": lambda: (skewed, {}),
        "the first case, with 8 jobs": lambda: (np.array([wins, ~wins], float), {"n_jobs": 8}),
        "one arm a single item ahead of four": lambda: (np.array([wins, *(rng.permuted(~wins) for _ in range(4))]), {}),
        "items like these, rates 0.501 and 0.5": lambda: (
            rng.random((2, 50)) < [[0.501], [0.5]],
            {"generalize": True},
        ),
    }
    yield "Case", "δ = 5%", "δ = 20%"
    for label, case in cases.items():
        rates = []
        for delta in (0.05, 0.2):
            drawn = [case() for _ in range(options.size(200, quick=3))]
            wrong = [is_wrong(grid, delta=delta, seed=seed, **own) for seed, (grid, own) in enumerate(drawn)]
            rates.append(f"{np.mean(wrong):.1%}")
        yield label, *rates


if __name__ == "__main__":
    main()
