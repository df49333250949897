"""Samples that are not all there, of metrics in 0 to 1. Each test reads them as they most favour its rows."""

import numpy as np

from .models import Box


class WithBlanks:
    """`samples[task][arm]` has NaN for a blank. They are hidden, but for those of the metrics that are `dropped`."""

    def __init__(self, samples, dropped=(), model_of=Box):
        self.samples, self.dropped, self.model_of = samples, dropped, model_of
        self.recorded = model_of([[np.where(np.isnan(x), np.nanmean(x, axis=0), x) for x in arms] for arms in samples])
        self.means, self.is_bet_on = self.recorded.means, self.recorded.is_bet_on

    def _has_dropped(self, row):
        is_blank = [np.isnan(self.samples[row.task][arm][:, row.metric]).any() for arm in row.signs]
        return row.metric in self.dropped and any(is_blank)

    def model_for(self, rows):
        if len(rows) > 1 and any(map(self._has_dropped, rows)):
            return None
        samples = [[values.copy() for values in arms] for arms in self.samples]
        for row in rows:
            for arm, sign in row.signs.items():
                if row.metric not in self.dropped:
                    np.nan_to_num(samples[row.task][arm][:, row.metric], copy=False, nan=float(sign > 0))
        if len(rows) == 1 and rows[0].metric in self.dropped:
            samples = [[x[~np.isnan(x[:, rows[0].metric])] for x in arms] for arms in samples]
        return self.model_of([[np.nan_to_num(x) for x in arms] for arms in samples])  # No test reads the other blanks.


class Sums(Box):
    """Only `counts[task, arm]` and `means[task, arm, metric]`, each of which may be off by `rounding`."""

    def __init__(self, counts, means, rounding=0.0):
        self.counts, self.means, self.rounding = np.array(counts), np.array(means), rounding

    def points(self, task, arm, metrics):
        (mean,) = self.means[task, arm, metrics]
        return np.array([[0.0], [1.0]]), self.counts[task, arm] * np.array([1 - mean, mean])

    def model_for(self, rows):
        if len(rows) > 1:
            return None
        means, (row,) = self.means.copy(), rows
        for arm, sign in row.signs.items():
            means[row.task, arm, row.metric] += sign * self.rounding
        return Sums(self.counts, means)
