"""A guarantee and its assumptions, in words."""

from .._guarantee import Assumes, Assumption, GuaranteeKind

_NO_TAIL = "no rare, large value is yet to come: no check can see one, so cap a long tail"
_IF_ARMS_MAY = "after the first look (if arms may, give --arms N from the start)"
_FIXED_NUMBER = "ever joins, and that number was fixed before the first look"

# Each is formatted with what its assumption is about, and completes "It assumes that".
_TEMPLATES = {
    Assumes.NO_DRIFT: "each arm's samples are independent, and its distribution does not drift",
    Assumes.UNITS_DO_NOT_DRIFT: "each arm's units ({}) are independent, and its distribution does not drift",
    Assumes.DRIFT_IS_SHARED: "each arm's samples are independent, and any drift shifts all arms alike",
    Assumes.DRIFT_OF_UNITS_IS_SHARED: "each arm's units ({}) are independent, and any drift shifts all arms alike",
    Assumes.SPLIT_CHANGES_BETWEEN_PERIODS: "the split between the arms changes only from one {} to the next",
    Assumes.MERGED_PERIODS_SHARE_A_SPLIT: "small neighbouring periods whose counts look alike had the same split",
    Assumes.INDEPENDENT_ARMS: "arms are independent of one another: no user or item is in two of them",
    Assumes.LOGGED_REGARDLESS: "whether and when a result is logged does not depend on its value",
    Assumes.BLANKS_AT_RANDOM: "a blank {} says nothing of its value",
    Assumes.BLANKS_IN_RANGE: "a blank {} hides a value from {:g} to {:g}",
    Assumes.COVARIATE_CAME_FIRST: "{} was fixed before assignment",
    Assumes.INDEPENDENT_METRICS: "an arm's metrics are independent of one another",
    Assumes.FAMILY: "{} is {}",
    Assumes.FAMILY_WITH_PARAMETER: "{} is {} with the stated {}",
    Assumes.OWN_FAMILY_IS_GAUSSIAN: (
        "the mean of many {} samples is as good as Gaussian: no proof covers a family of your own"
    ),
    Assumes.JOINTLY_GAUSSIAN: "each arm's metrics are jointly Gaussian, with some covariance",
    Assumes.STATED_COVARIANCE: "each arm's metrics are jointly Gaussian, with the stated covariance",
    Assumes.LINEAR_MEANS: "every mean is linear in the stated features",
    Assumes.GAUSSIAN_NOISE: "the noise is Gaussian, with the stated sd",
    Assumes.IN_RANGE: "{} lies between {:g} and {:g}",
    Assumes.IN_OBSERVED_RANGE: "{} lies between {:g} and {:g} (a range taken from the data)",
    Assumes.AT_LEAST: "{} is at least {:g}",
    Assumes.AT_MOST: "{} is at most {:g}",
    Assumes.ESTIMATES_ARE_TRUE: "each sd, covariance or range that was taken from data is the true one",
    Assumes.NO_RARE_TAIL: "no large value is yet to come, though a tail rarer than 1% may be unseen",
    Assumes.LARGE_SAMPLES: "the samples are so many that each estimate is Gaussian, with the variance that they show",
    Assumes.NO_TAIL: f"{_NO_TAIL} (--cap COLUMN=VALUE)",
    Assumes.NO_TAIL_IN_SUMS: f"{_NO_TAIL} before it is summed",
    Assumes.LITTLE_SKEW: "skew was not checked, and does not keep the mean of {} from being Gaussian",
    Assumes.GAUSSIAN_BATCHES: "the arms' differences in each {} are independent draws from one Gaussian distribution",
    Assumes.STRUCTURE: "the true means are as given: {}",
    Assumes.INDEPENDENT_ITEMS: "the items are independent draws from one population",
    Assumes.INDEPENDENT_UNITS: "the units are independent draws from one population, of units of the sizes seen",
    Assumes.FIXED_OUTCOMES: "an arm has one outcome on an item, whenever it is run",
    Assumes.OTHER_OUTCOMES_ARE_FIXED: "but for {}, an arm has one outcome on an item, whenever it is run",
    Assumes.RANDOM_ORDER: "the items were run in a random order, and not sorted or by topic",
    Assumes.SKIPPED_FOR_GOOD: (
        "the results that an arm lacks before its last one were skipped for good, whatever the outcomes"
    ),
    Assumes.GAUSSIAN_CONTRASTS: (
        "mean differences in {} are nearly Gaussian, with no tail that is still unseen (a cap on the values rules "
        "that out)"
    ),
    Assumes.GAUSSIAN_ON_AN_ITEM: "the arms' values of {} on one item are jointly Gaussian, with some covariance",
    Assumes.TESTS_ARE_COUNTED: "the question's own count of {} tests covers every wrong answer",
    Assumes.EXPECTED_GAP_CAME_FIRST: "the expected gap of {:g} was fixed before any of these data were seen",
    Assumes.HORIZON_CAME_FIRST: "the horizon of {:,} samples, and the split, were fixed before any of these data",
    Assumes.ONE_LAST_LOOK: "the first look at or past the horizon is the last, and the results did not set its time",
    Assumes.FINAL_VALUES: "a sample's value does not change once a look has counted it",
    Assumes.QUESTION_CAME_FIRST: "the arms and the question were not chosen by looking at these results",
    Assumes.NO_ARM_JOINS: f"no arm joins {_IF_ARMS_MAY}",
    Assumes.NO_ARM_OR_TASK_JOINS: f"no arm, and no task, joins {_IF_ARMS_MAY}",
    Assumes.MOST_ARMS: f"no arm beyond {{:,}} {_FIXED_NUMBER}",
    Assumes.MOST_ARMS_AND_NO_TASK_JOINS: f"no arm beyond {{:,}}, and no task, {_FIXED_NUMBER}",
    Assumes.NO_ARM_IS_ADDED_TO_THE_LOG: "no arm is added to the log after a look at its results",
}


def in_words(assumptions: tuple[Assumption, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_TEMPLATES[kind].format(*about) for kind, about in assumptions))


def describe_guarantee(kind: GuaranteeKind, threshold: str, delta: float, tasks: int) -> str:
    where = ", in all tasks together," if tasks > 1 else ""
    claim = f"the chance of a wrong answer{where} is at most delta = {delta:g}"
    if kind == "heuristic":
        return f"Guarantee: heuristic. The {threshold} threshold is unproven; its aim is that {claim}."
    if kind == "asymptotic":
        return f"Guarantee: asymptotic. As far as its estimates are Gaussian, {claim}."
    return f"Guarantee: {kind}. Under the proven threshold's assumptions, {claim}."


def guarantee_in_brief(kind: GuaranteeKind, delta: float, assumptions: int) -> str:
    bound = {"heuristic": "is meant, but not proven, to be", "asymptotic": "is, in large samples,"}.get(kind, "is")
    return (
        f"Guarantee: {kind}. The chance of a wrong answer {bound} at most {delta:g}, under {assumptions} assumptions: "
        "see --verbose (verbose=True)."
    )


def threshold_label(kind: GuaranteeKind, threshold: str) -> str:
    """It completes "the ... threshold"."""
    return {"asymptotic": "asymptotic", "heuristic": f"unproven {threshold}"}.get(kind, threshold)
