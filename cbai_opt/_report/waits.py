"""Why the test of one row does not count yet."""


def no_value(name: str) -> str:
    return f"some arm has no value of {name}"


def too_few_values(name: str, is_bounded: bool, values: float) -> str:
    spread = "range" if is_bounded else "sd"
    return f"the {spread} of {name} is taken from the data, so an arm needs {values:g} values of it"


def no_test(model: str) -> str:
    return f"the {model} model has no test of every difference, and the nonparametric one has"


def too_few_units(name: str, units: float) -> str:
    return f"the asymptotic model needs {units:.0f} samples of {name} from each arm"


def has_not_varied(name: str) -> str:
    return f"{name} has not varied in some arm (if it never does, leave it out of the question)"


def too_skewed(name: str) -> str:
    return f"{name} is too skewed for so few samples (more will mend that, as may capping a long tail)"


def in_shared_periods(name: str) -> str:
    return f"{name} in shared periods"


def no_shared_period(name: str, units: int) -> str:
    return f"no period has {units} samples of {name} from both arms"


def periods_too_small(name: str) -> str:
    return (
        f"the periods are too small for the ratio {name}, and differ too much in their split to be merged "
        "(keep each split for longer)"
    )


def unbounded_blank(name: str) -> str:
    return f"a blank {name} could hide any value"


def is_not_gaussian(name: str, items: float) -> str:
    return f"{name} is plainly not Gaussian, so it needs {items:.0f} items"


def never_varies(name: str, items: float) -> str:
    return f"{name} has not varied, and is taken at its value only after {items:.0f} items"


def no_denominator(name: str) -> str:
    return f"the denominator of {name} is 0 so far in both arms"


UNITS_GAIN_ROWS = (
    "units have several rows, and may gain more, so only the last look counts (if their rows are complete, give one "
    "row for each unit, or show it with --time)"
)
HAS_HAD_ITS_SHARE = "these arms have had their share of the horizon, so only the last look counts"
NO_SPREAD = "it needs a range or a spread"
