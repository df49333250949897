"""Whether `run` repeats itself. A benchmark's test takes its outcomes as fixed, which a random model's are not."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from ..._stopping.data.items.item_grid import ItemGrid
from ..._stopping.judge import Ruling, judge
from ..._stopping.stopping_test import StoppingTest
from ..._terms.rows import Row
from .results import Results

MOST_RERUNS = 16

Pair = tuple[int, int]  # An arm, and a slot.


def deciding_calls(results: Results, ruling: Ruling, test: StoppingTest) -> list[Pair]:
    """Those on which a stop rests, unless the test for items like these gives it too. The weightiest are first."""
    data = results.data
    if data.items.total is None or not ruling.passed:
        return []
    problem = replace(data.problem, items=data.items._replace(total=None))
    general = ItemGrid(problem, test.delta, data.grids)
    standing = judge(problem, general, test, problem.inquiry.selected(ruling.answers)).standing(0)
    findings = {term.listed.slot: term.findings for term in ruling.terms[0]}
    nearest: dict[str, Row] = {}  # For each metric: the row of the nearest rival, or of the nearest limit.
    for term in sorted(standing, key=lambda term: max((each.log_wealth for each in term.findings), default=0.0)):
        for row, finding in zip(term.listed.rows, findings[term.listed.slot], strict=True):
            name = problem.metrics[row.entries[0][1]]
            if finding.evidence > ruling.threshold and name not in data.items.noisy:
                nearest.setdefault(name, row)
    in_turn = chain(*zip_longest(*(_calls_for(row, results) for row in nearest.values())))
    return list(dict.fromkeys(filter(None, in_turn)))


def _calls_for(row: Row, results: Results) -> Iterator[Pair]:
    """Chance shows first where a call failed, where the row's arms differ most, or where its one arm is unusual."""
    given, orient = results.given, results.data.columns.oriented
    values = np.array([orient(given.values[arm, : given.reach(row)])[:, metric] for arm, metric, _ in row.entries])
    weights = np.ptp(values, axis=0) if len(values) > 1 else np.abs(values[0] - values.mean())
    arms = [arm for arm, _, _ in row.entries]
    yield from sorted(pair for pair in results.failed if pair[0] in arms and pair[1] < len(weights))[: MOST_RERUNS // 2]
    for slot in np.argsort(-weights, kind="stable")[:MOST_RERUNS].tolist():
        yield from ((arm, slot) for arm in arms)
