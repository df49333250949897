"""Complete rows on which a term, or one of its rows, may be tested in spite of blanks. See docs/stopping.md, "Blanks".

Which value of a blank is least favourable depends on the row under test: a control's mean is wanted high in one
row and low in another. So each term names the filling that it needs, and terms that agree share one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .._instance import Instance
from .._tables.blanks import box_around
from .._terms.rows import Rows
from .observations import Observations, Results, merged

Piece = tuple[int, Rows]  # A task, and one of its terms or one row of that.
# By flat (task, arm) and metric: the end of the range that a blank gets. Under the metric _LEAVING instead: the
# metric whose blanks take their rows with them, or _NONE.
Needs = dict[tuple[int, int], int]

_LOW, _HIGH = 0, 1
_LEAVING = _NONE = -1


class Filler:
    """Fills in an experiment's blanks as its terms need."""

    def __init__(self, instance: Instance, results: Results) -> None:
        self._results, self._arms = results, len(instance.arms)
        self._is_pairwise = instance._model.pairwise
        blanks, metrics = results.blanks, len(instance.metrics)
        self._has_blanks = np.zeros((instance.available.size, metrics), np.bool_)
        np.logical_or.at(self._has_blanks, blanks.flat_arms, np.isnan(blanks.values))
        self._drops = np.zeros_like(self._has_blanks)
        if blanks:
            recorded = results.recorded()
            self._box = np.nan_to_num(box_around(instance, recorded[1]))
            # An arm with no value at all has no rows to stay. Only a count of tests allows those of single rows.
            has_values = (results.means()[1].reshape(-1, metrics) > 0) | (not self._is_pairwise)
            self._drops = self._has_blanks & blanks.dropped & has_values & instance._inquiry.counts_tests

    def _entries(self, piece: Piece) -> list[tuple[int, int, float]]:
        """The flat (task, arm), the metric and the coefficient of each mean that a piece's test reads."""
        task, rows = piece
        entries = [(task * self._arms + arm, metric, weight) for row in rows for arm, metric, weight in row.entries]
        if self._is_pairwise:
            return entries
        metrics = {metric for _, metric, _ in entries}
        return [(flat_arm, metric, 0.0) for flat_arm in range(len(self._has_blanks)) for metric in metrics]

    def _can_serve(self, piece: Piece) -> bool:
        """Where arms share parameters, no value of a blank is sure to be the least favourable, so it must leave."""
        return self._is_pairwise or all(metric == _LEAVING for _, metric in self._needs(piece))

    def pieces(self, task: int, rows: Rows) -> list[Piece]:
        """The term itself, if one filling serves all its tests, and else each of its rows."""
        singles: list[Piece] = [(task, (row,)) for row in rows]
        drops = any(self._drops[flat_arm, metric] for flat_arm, metric, _ in self._entries((task, rows)))
        needs: Needs = {}
        is_whole = not drops and all(_join(needs, self._needs(single)) for single in singles)
        return list(filter(self._can_serve, [(task, rows)] if is_whole else singles))

    def _needs(self, piece: Piece) -> Needs:
        """What must become of each blank that the piece reads: it leaves, or takes the end that favours the piece."""
        entries = self._entries(piece)
        # Rows that record one metric may misstate another, so they serve only a test of that metric alone.
        is_on_one_metric = len({metric for _, metric, _ in entries}) == 1
        needs: Needs = {}
        for flat_arm, metric, weight in entries:
            if is_on_one_metric and self._drops[flat_arm, metric]:
                needs[flat_arm, _LEAVING] = metric
            elif self._has_blanks[flat_arm].any():
                needs[flat_arm, _LEAVING] = _NONE
                if self._has_blanks[flat_arm, metric]:
                    needs[flat_arm, metric] = _HIGH if weight > 0 else _LOW
        return needs

    def fillings(self, pieces: Sequence[Piece]) -> Iterator[tuple[Observations, list[Piece]]]:
        """A few sets of complete rows, each with the distinct pieces that it serves."""
        groups: list[tuple[Needs, list[Piece]]] = []
        for piece in dict.fromkeys(pieces):
            needs = self._needs(piece)
            for shared, members in groups:
                if _join(shared, needs):
                    members.append(piece)
                    break
            else:
                groups.append((needs, [piece]))
        for needs, members in groups:
            yield self._filled(needs), members

    def _filled(self, needs: Needs) -> Observations:
        """The complete rows, and those with blanks once they are filled in or left out as needed."""
        blanks = self._results.blanks
        if not blanks:
            return self._results.complete
        stand_ins = np.tile(self._box[_LOW], (len(self._has_blanks), 1))
        leaves = np.zeros_like(self._has_blanks)
        for (flat_arm, metric), need in needs.items():
            if metric != _LEAVING:
                stand_ins[flat_arm, metric] = self._box[need, metric]
            elif need != _NONE:
                leaves[flat_arm, need] = True
        is_blank = np.isnan(blanks.values)
        stays = ~(is_blank & leaves[blanks.flat_arms]).any(axis=1)
        values = np.where(is_blank, stand_ins[blanks.flat_arms], blanks.values) + 0.0
        filled = Observations(np.column_stack([blanks.flat_arms, values])[stays], blanks.repeats[stays])
        return merged([self._results.complete, filled])


def _join(shared: Needs, needs: Needs) -> bool:
    """Add these needs to the shared ones, unless they disagree. Returns whether they were added."""
    agree = all(shared.get(key, need) == need for key, need in needs.items())
    if agree:
        shared.update(needs)
    return agree
