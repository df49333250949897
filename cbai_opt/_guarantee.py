"""What a stop is worth, and what it rests on. These are values: `_report/guarantees.py` has the words."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, NamedTuple, Self, get_args

GuaranteeKind = Literal["proven", "approximate", "asymptotic", "heuristic"]  # From the strongest to the weakest.


class Assumes(Enum):
    """A kind of assumption. The comments say what an assumption of that kind is about."""

    # Of the samples:
    NO_DRIFT = auto()
    UNITS_DO_NOT_DRIFT = auto()  # The units' column.
    DRIFT_IS_SHARED = auto()
    DRIFT_OF_UNITS_IS_SHARED = auto()  # The units' column.
    SPLIT_CHANGES_BETWEEN_PERIODS = auto()  # The periods' column.
    MERGED_PERIODS_SHARE_A_SPLIT = auto()
    INDEPENDENT_ARMS = auto()
    LOGGED_REGARDLESS = auto()
    BLANKS_AT_RANDOM = auto()  # A column.
    BLANKS_IN_RANGE = auto()  # A column, and two ends.
    COVARIATE_CAME_FIRST = auto()  # A column.
    # Of their distribution:
    INDEPENDENT_METRICS = auto()
    FAMILY = auto()  # A metric, and its family.
    FAMILY_WITH_PARAMETER = auto()  # The same, and the parameter that was stated.
    OWN_FAMILY_IS_GAUSSIAN = auto()  # The family.
    JOINTLY_GAUSSIAN = auto()
    STATED_COVARIANCE = auto()
    LINEAR_MEANS = auto()
    GAUSSIAN_NOISE = auto()
    IN_RANGE = auto()  # A metric, and two ends.
    IN_OBSERVED_RANGE = auto()  # Likewise.
    AT_LEAST = auto()  # A metric, and its end.
    AT_MOST = auto()  # Likewise.
    ESTIMATES_ARE_TRUE = auto()
    NO_RARE_TAIL = auto()
    LARGE_SAMPLES = auto()
    NO_TAIL = auto()
    NO_TAIL_IN_SUMS = auto()
    LITTLE_SKEW = auto()  # A metric.
    GAUSSIAN_BATCHES = auto()  # What one is called.
    STRUCTURE = auto()  # What is given about the means, in words.
    # Of shared items:
    INDEPENDENT_ITEMS = auto()
    INDEPENDENT_UNITS = auto()
    FIXED_OUTCOMES = auto()
    OTHER_OUTCOMES_ARE_FIXED = auto()  # The metrics whose outcomes are not.
    RANDOM_ORDER = auto()
    SKIPPED_FOR_GOOD = auto()
    GAUSSIAN_CONTRASTS = auto()  # A metric.
    GAUSSIAN_ON_AN_ITEM = auto()  # Some metrics.
    # Of the plan:
    TESTS_ARE_COUNTED = auto()  # Their number.
    EXPECTED_GAP_CAME_FIRST = auto()  # The gap.
    HORIZON_CAME_FIRST = auto()  # Its samples.
    ONE_LAST_LOOK = auto()
    FINAL_VALUES = auto()
    QUESTION_CAME_FIRST = auto()
    NO_ARM_JOINS = auto()
    NO_ARM_OR_TASK_JOINS = auto()
    MOST_ARMS = auto()  # Their number.
    MOST_ARMS_AND_NO_TASK_JOINS = auto()  # Likewise.
    NO_ARM_IS_ADDED_TO_THE_LOG = auto()


class Assumption(NamedTuple):
    """One thing that a guarantee takes on trust."""

    kind: Assumes
    about: tuple[object, ...]


def assume(kind: Assumes, *about: object) -> Assumption:
    return Assumption(kind, about)


@dataclass(frozen=True)
class Guarantee:
    """The kind of a guarantee, and all that it assumes."""

    kind: GuaranteeKind
    assumptions: tuple[Assumption, ...] = ()

    def assuming(self, *more: Assumption) -> Self:
        return replace(self, assumptions=tuple(dict.fromkeys((*self.assumptions, *more))))

    def at_best(self, kind: GuaranteeKind) -> Self:
        """It stays as it is if it is already weaker."""
        return replace(self, kind=max(self.kind, kind, key=get_args(GuaranteeKind).index))


class Lacks(Enum):
    """What a model may lack before any stop, however much evidence there is."""

    ROWS_FOR_AN_SD = auto()
    ROWS_FOR_A_COVARIANCE = auto()
    VARIATION = auto()
    RANGE = auto()


class Obstacle(NamedTuple):
    """What a model lacks: of which metric, or how many rows of each arm."""

    lacks: Lacks
    metric: int = 0
    rows: int = 0
