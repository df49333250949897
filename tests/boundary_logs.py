"""Seeded random logs whose evidence is near their threshold, with the options that go with them."""

import numpy as np
import pandas as pd

QUESTIONS = [
    {},
    {"control": "a"},
    {"subject_to": ["failed <= 0.12"]},
    {"subject_to": ["failed <= 0.12"], "tolerances": {"y": 0.02, "failed": 0.01}},
    {"control": "a", "subject_to": ["failed <= control + 0.06"]},
    {"control": "a", "margin": 0.005},
    {"find": "top", "count": 1, "subject_to": ["failed <= 0.12"]},
    {"expect": 0.08},
]


def _arms(rng, size):
    """Each row's arm as a number and as a name. The last of two to four arms is the best."""
    arm = rng.integers(rng.integers(2, 5), size=size)
    return arm == arm.max(), np.array(list("abcd"))[arm]


def _lead(rng, sd, size):
    """Three to five standard errors of the difference between two arms of this size."""
    return rng.uniform(3, 5) * sd * np.sqrt(2 / size)


def _question(rng):
    return {"arm": "arm", "maximize": "y"} | QUESTIONS[rng.integers(len(QUESTIONS))]


def _with_blanks(rng, rows, options, columns):
    """A few of unstated meaning, many that are dropped, some that stand for 0, or none."""
    column, meaning = columns[rng.integers(len(columns))], [None, "drop", 0, "none"][rng.integers(4)]
    if meaning == "none" or not any(column in text for text in [options["maximize"], *options.get("subject_to", [])]):
        return rows, options
    is_blank = rng.random(len(rows)) < (0.1 if meaning == "drop" else 0.002)
    rows = rows.assign(
        **{column: rows[column].astype("boolean" if rows[column].dtype == bool else float).mask(is_blank)}
    )
    return rows, options if meaning is None else options | {"missing": {column: meaning}}


def rates(seed):
    rng = np.random.default_rng([0, seed])
    is_best, arm = _arms(rng, 2_400)
    chances = 0.3 + is_best * _lead(rng, 0.46, is_best.sum())
    rows = pd.DataFrame({"arm": arm, "y": rng.random(len(arm)) < chances, "failed": rng.random(len(arm)) < 0.06})
    return rows, _question(rng)


def bounded(seed):
    """Under every model that reads single rows."""
    rng = np.random.default_rng([1, seed])
    is_best, arm = _arms(rng, 1_500)
    y = rng.binomial(8, 0.4 + is_best * _lead(rng, 0.18, is_best.sum())) / 8
    rows = pd.DataFrame(
        {"arm": arm, "y": y, "failed": rng.random(len(arm)) < 0.04, "wait": rng.integers(100, size=len(arm))}
    )
    options = _question(rng)
    model = ["nonparametric", "nonparametric", "independent", "gaussian-known-covariance"][rng.integers(4)]
    if "margin" not in options and options.keys() == {"arm", "maximize"}:
        options |= {"model": "gaussian-unknown-covariance"} if seed % 2 else {"subject_to": ["p50(wait) <= 70"]}
    elif "margin" not in options:
        options |= {"model": model}
    if rng.random() < 0.7:
        options |= {"ranges": {"y": (0, 1)}}
    return _with_blanks(rng, rows, options, ["y", "failed", "wait"])


def moments(seed):
    """With any of units, a ratio, a covariate and periods. A few users are in two arms."""
    rng = np.random.default_rng([2, seed])
    is_best, arm = _arms(rng, 2_000)
    before, joined = rng.normal(size=len(arm)), rng.integers(1, 12, size=len(arm))
    level = 5 + 0.1 * before + rng.normal(0, 0.3, len(arm)) + is_best * _lead(rng, 0.45, is_best.sum())
    user = rng.permutation(np.repeat(np.arange(len(arm)), 1 + rng.poisson(1, len(arm))))
    views = 1 + rng.poisson(3, len(user))
    rows = pd.DataFrame(
        {"arm": arm[user], "user": [f"u{each}" for each in user], "before": before[user], "views": views}
    )
    rows["day"] = [f"2026-03-{day:02}" for day in joined[user] + rng.integers(2, size=len(user))]
    rows["y"] = level[user] + rng.normal(0, 0.3, len(user))
    rows["clicks"], rows["failed"] = rows.y * views, rng.random(len(user)) < 0.06
    options = _question(rng) | {"model": "asymptotic"}
    if rng.random() < 0.3 and "tolerances" not in options:
        options["maximize"] = "clicks/views"
    if rng.random() < 0.6:
        options["unit"] = "user"
        rows.loc[: rng.integers(-3, 4), "arm"] = "a"
    if rng.random() < 0.4:
        options["period"] = "day"
    if rng.random() < 0.4:
        options["covariate"] = {options["maximize"]: "before"}
        rows["before"] = rows.before.mask(user % 50 == 0)
    if rng.random() < 0.2 and "subject_to" not in options:
        options["subject_to"] = ["p60(views) <= 5"]
    return _with_blanks(rng, rows, options, ["y", "failed", "views"])


def sums_with_spreads(seed):
    rng = np.random.default_rng([3, seed])
    is_best, arm = _arms(rng, 3_000)
    y = rng.normal(5 + is_best * _lead(rng, 1.2, is_best.sum()), 1)
    rows = pd.DataFrame({"arm": arm, "day": rng.integers(8, size=len(arm)), "n": 1, "y": y, "yy": y * y})
    options = {"arm": "arm", "maximize": "y", "sums_of": "n", "squares": {"y": "yy"}}
    return rows.groupby(["day", "arm"], as_index=False).sum(), options | ({"period": "day"} if seed % 2 else {})


def rounded_means(seed):
    rows, options = rates(seed)
    means = rows.assign(day=np.arange(len(rows)) % 6).groupby(["day", "arm"], as_index=False)
    means = means.agg(y=("y", "mean"), failed=("failed", "mean"), n=("y", "size")).round(3)
    return means, options | {"means_of": "n", "ranges": unit_ranges(options)}


def items(seed):
    """Some runs have several epochs, and some have lost calls."""
    rng = np.random.default_rng([4, seed])
    arms, size, epochs = rng.integers(2, 5), 240, rng.choice([1, 1, 2])
    item, arm, _ = np.indices((size, arms, epochs)).reshape(3, -1)
    chances = 0.15 + 0.6 * rng.random(size)[item] + (arm == arms - 1) * _lead(rng, 0.4 / np.sqrt(epochs), size)
    rows = pd.DataFrame({"arm": np.array(list("abcd"))[arm], "item": [f"q{each}" for each in item]})
    rows["y"], rows["failed"] = rng.random(len(item)) < chances, rng.random(len(item)) < 0.02
    options = {key: value for key, value in _question(rng).items() if key != "expect"} | {"item": "item"}
    if epochs > 1:
        options["epochs"] = int(epochs)
    elif rng.random() < 0.5:
        options |= {"total_items": 600, "shuffled": True}
    return _with_blanks(rng, rows[rng.random(len(rows)) > rng.choice([0, 0.005])], options, ["y"])


def unit_ranges(options):
    """The ranges that sums of the 0/1 columns of `rates` need."""
    return dict.fromkeys(["y", "failed"] if "subject_to" in options else ["y"], (0, 1))


KINDS = {kind.__name__: kind for kind in (rates, bounded, moments, sums_with_spreads, rounded_means, items)}
