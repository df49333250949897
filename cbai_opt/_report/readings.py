"""Why a table was read in a second way, and what came of it. Each cause is a clause."""

from collections.abc import Sequence

TOGETHER = "the table shows all of these at once"


def values_repeat(column: str) -> str:
    return f"values of {column} repeat and keep to one arm, so rows that share one may not be independent"


def counts_rise(column: str) -> str:
    return f"{column} only rises and no total falls, so each row may include the earlier ones"


def split_and_means_change(time: str, metrics: Sequence[str]) -> str:
    return f"both the split and {' and '.join(metrics)} change with {time}, so an arm may lead only for when it was run"


def differences_vary(time: str | None, metrics: Sequence[str], inflation: float) -> str:
    where = "from one row of sums to the next" if time is None else f"with {time}"
    times = f"{float(f'{inflation:.2g}'):,.10g} times" if inflation < 1e6 else "far more than"
    return f"the arms' differences in {' and '.join(metrics)} vary {where}, with {times} the variance that chance gives"


def covariate_differs(column: str) -> str:
    return f"the covariate {column} differs between the arms, so it may not have been fixed before assignment"


def rows_per_unit_differ(metric: str, unit: str) -> str:
    return f"the arms differ in their rows for each {unit}, so {metric} per row and per {unit} may disagree"


def does_not_stop(option: str, cause: str, denials: Sequence[str]) -> str:
    return (
        f"Read with {option}, this log does not stop. The cause is that {cause}. Read it so from now on or, if that "
        f"is not how it is, give {' or '.join(denials)}"
    )


def so_read(option: str, reasons: Sequence[str]) -> str:
    return f"with {option}, {'; '.join(reasons)}"


def another_answer(answer: str) -> str:
    return f"the answer would be {answer}"


def cannot_be_read(error: Exception) -> str:
    return f"the table cannot be judged: {str(error).removesuffix('.')}"


def also_stops(option: str, cause: str) -> str:
    return f"It also stops when read with {option}, which was tried since {cause}."
