"""A promote term on a box, by Newton's method on its dual. The time is linear in the number of points.

With each metric centred on its arm's mean, g the gaps and h(t) = t - ln(1 + t):

    maximise    g'y - n_leader E h(t_leader) - n_j E h(t_j)
    where       t_leader = (a + y_0 R) / n_leader,   t_j = (b - y'X) / n_j,   a + b = g'y,   y >= 0,

and 1 + t >= 0 at the leader's bottom corner and the challenger's top corner. The variables are (y, a, b),
and the constraints' rows are y >= 0, the two corners, and the equality. Only the first `moving` metrics have to
reach their levels: all of them, or the objective alone.
"""

import math

import numpy as np

from ..._checks import Floats
from ..._compiled import compiled
from ..._terms.interface import NO_ARM
from ..._terms.star import StarTerms, gap, tolerance_against
from ..formulas import log_excess
from ..pairwise import CHALLENGER, LEADER
from .data import BoxKernel, spread_at, support
from .quadratic import maximise

_ROUNDING = 1e-11  # An alternative that misses its set by this much of its move has only rounding error.
_NOISE = 1e-15  # A sum that is this small beside its parts is zero.
_OUTWEIGHED = 1e-4  # A ratio of counts.
_MOST_STEPS, _MOST_HALVINGS = 200, 60
_FINEST_DECREMENT = 1e-28  # As a share of the value.
_SUFFICIENT_GAIN = 1e-4  # Armijo's rule: the share of its promised gain that a step must bring,
_HIDDEN_GAIN = 1e-10  # less this share of the value, which rounding may hide.
_MISSING, _SPREAD = 0, 1  # Columns of `tallies`: E t / (1 + t), and E ln(1 + t) less that.


@compiled
def _tilt(kernel: BoxKernel, dual: Floats, side: int, moving: int) -> float:
    """n t at the point in `centred`, which holds the derivatives of n t in y."""
    total = dual[kernel.gaps.size + side]
    for metric in range(moving):
        total += dual[metric] * kernel.centred[metric]
    return total


@compiled
def _centre(kernel: BoxKernel, task: int, arm: int, side: int, counts: tuple[float, float]) -> float:
    """The level from which an arm's objective is measured: its mean, as a rule, which saves tiny gaps.

    An arm with few samples beside the other's may be driven right to its corner. There n t is tiny, and would be
    lost as the difference of two large numbers, so such an arm is measured from that corner.
    """
    mean = kernel.means[task, arm, 0]
    corner = kernel.bottom[0] if side == LEADER else kernel.top[0]
    is_outweighed = counts[side] < _OUTWEIGHED * counts[1 - side]
    return corner if is_outweighed and 2 * kernel.gaps[0] > abs(corner - mean) else mean


@compiled
def _add_side(kernel: BoxKernel, task: int, arm: int, side: int, counts: tuple[float, float], moving: int) -> float:
    """Add one arm's part of the derivatives at `trial`, and return n E h(t).

    Returns inf if some 1 + t falls below a tenth of its value at `dual`.
    """
    qp, metrics, centred = kernel.qp, kernel.gaps.size, kernel.centred
    offset = metrics + side  # Where this arm's a or b is among the variables.
    direction = 1.0 if side == LEADER else -1.0
    start, end, normaliser = support(kernel, task, arm)
    count, centre = counts[side], _centre(kernel, task, arm, side, counts)
    penalty = missing = spread = 0.0
    kernel.moved[side, :] = 0.0
    for point in range(start, end):
        centred[0] = direction * (kernel.points[point, 0] - centre)
        for metric in range(1, metrics):
            centred[metric] = direction * (kernel.points[point, metric] - kernel.means[task, arm, metric])
        t = _tilt(kernel, kernel.trial, side, moving) / count
        if not 1 + t > max(0.1 * (1 + _tilt(kernel, kernel.dual, side, moving) / count), 0.0):
            return np.inf
        probability = kernel.weights[point] * normaliser
        inverse, excess = 1 / (1 + t), log_excess(t)
        lost = probability * t * inverse  # The mass that the alternative takes from this point.
        curvature = probability * inverse * inverse / count
        penalty += probability * excess
        missing += lost
        spread += spread_at(t, probability, lost, excess)
        qp.hessian[offset, offset] += curvature
        for metric in range(metrics):
            kernel.moved[side, metric] -= lost * direction * centred[metric]
        for metric in range(moving):
            qp.hessian[offset, metric] += curvature * centred[metric]
            for other in range(metric + 1):
                qp.hessian[metric, other] += curvature * centred[metric] * centred[other]
    for metric in range(moving):
        qp.gradient[metric] += direction * kernel.moved[side, metric]
    qp.gradient[offset] = -missing
    kernel.moved[side, 0] -= missing * (centre - kernel.means[task, arm, 0])  # From the mean again.
    kernel.tallies[side, _MISSING], kernel.tallies[side, _SPREAD] = missing, spread
    return count * penalty


@compiled
def _evaluate(
    kernel: BoxKernel, star: StarTerms, task: int, arm: int, counts: tuple[float, float], moving: int
) -> float:
    """The dual's value at `trial`. Its derivatives go to the quadratic program."""
    qp, metrics, leader = kernel.qp, kernel.gaps.size, star.leaders[task]
    qp.hessian[:, :] = 0.0
    qp.gradient[:] = 0.0
    value = 0.0
    for metric in range(metrics):
        qp.gradient[metric] = kernel.gaps[metric]
        value += kernel.gaps[metric] * kernel.trial[metric]
    value -= _add_side(kernel, task, arm, CHALLENGER, counts, moving)
    if leader == NO_ARM:
        qp.hessian[metrics, metrics] = 1.0
    else:
        value -= _add_side(kernel, task, leader, LEADER, counts, 1)
    for i in range(metrics + 2):
        # Where there is no curvature, the equality a + b = g'y sets the units.
        weight = kernel.gaps[i] if i < metrics else 1.0
        floor = weight * weight / (counts[0] + counts[1])
        qp.units[i] = 1 / (math.sqrt(qp.hessian[i, i] + floor) or 1.0)
        for j in range(i):
            qp.hessian[j, i] = qp.hessian[i, j]
    return value


@compiled
def _room(kernel: BoxKernel, star: StarTerms, arm: int, metric: int) -> float:
    """How far inside the term's set the two corners lie."""
    if metric == 0:
        return kernel.top[0] - kernel.bottom[0] - tolerance_against(star, arm)
    return kernel.top[metric] - star.limits[metric]


@compiled
def _set_constraints(kernel: BoxKernel, star: StarTerms, task: int, arm: int, moving: int) -> float:
    """Fill in the gaps and the rows. Returns the evidence if it is plainly 0 or inf, and else NaN."""
    qp, metrics, leader = kernel.qp, kernel.gaps.size, star.leaders[task]
    qp.rows[:, :] = 0.0
    qp.locked[:] = False
    plain = 0.0
    for metric in range(metrics):
        distance = gap(star, kernel.means, task, arm, metric) if metric < moving else -np.inf
        if _room(kernel, star, arm, metric) <= 0 < distance:
            return np.inf
        always_met = metric > 0 and star.limits[metric] <= kernel.bottom[metric]
        qp.locked[metric] = distance == -np.inf or always_met or _room(kernel, star, arm, metric) <= 0
        kernel.gaps[metric] = 0.0 if qp.locked[metric] else distance
        if kernel.gaps[metric] > 0:
            plain = np.nan
        qp.rows[metric, metric] = 1.0
        qp.rows[metrics + CHALLENGER, metric] = kernel.means[task, arm, metric] - kernel.top[metric]
        qp.rows[metrics + 2, metric] = -kernel.gaps[metric]
    qp.rows[metrics + LEADER, metrics] = qp.rows[metrics + CHALLENGER, metrics + 1] = 1.0
    qp.rows[metrics + 2, metrics + 1] = 1.0
    if leader != NO_ARM:
        qp.rows[metrics + LEADER, 0] = kernel.bottom[0] - kernel.means[task, leader, 0]
        qp.rows[metrics + 2, metrics] = 1.0
    qp.locked[metrics + 2] = True
    return plain


@compiled
def _recentre_rows(kernel: BoxKernel, task: int, arm: int, side: int, counts: tuple[float, float]) -> None:
    """If an arm is measured from its corner, its offset a or b becomes n t at that corner."""
    rows, metrics = kernel.qp.rows, kernel.gaps.size
    if _centre(kernel, task, arm, side, counts) != kernel.means[task, arm, 0]:
        rows[metrics + 2, 0] -= rows[metrics + side, 0]
        rows[metrics + side, 0] = 0.0


@compiled
def _set_slacks(kernel: BoxKernel, counts: tuple[float, float]) -> None:
    """How far `dual` is inside each constraint, with rounding noise taken as zero."""
    qp, metrics = kernel.qp, kernel.gaps.size
    for row in range(metrics + 3):
        is_corner = metrics <= row < metrics + 2
        slack = counts[row - metrics] if is_corner else 0.0
        magnitude = slack
        for j in range(metrics + 2):
            part = qp.rows[row, j] * kernel.dual[j]
            slack += part
            magnitude += abs(part)
        qp.slacks[row] = slack if abs(slack) > _NOISE * magnitude else 0.0


@compiled
def _start(kernel: BoxKernel, warm: Floats, has_leader: bool, counts: tuple[float, float]) -> None:
    """Begin at the term's last solution, drawn towards zero until it is well inside the corners."""
    qp, dual, metrics = kernel.qp, kernel.dual, kernel.gaps.size
    total = 0.0
    for metric in range(metrics):
        dual[metric] = 0.0 if qp.locked[metric] else warm[metric] / (1 / counts[0] + 1 / counts[1])
        total -= dual[metric] * qp.rows[metrics + 2, metric]
    dual[metrics] = warm[metrics] * total if has_leader else 0.0
    dual[metrics + 1] = total - dual[metrics]
    _set_slacks(kernel, counts)
    shrink = 1.0 if total > 0 else 0.0
    for side in range(2):
        if qp.slacks[metrics + side] < 1e-3 * counts[side]:
            shrink = min(shrink, 0.999 * counts[side] / (counts[side] - qp.slacks[metrics + side]))
    for j in range(metrics + 2):
        dual[j] = kernel.trial[j] = shrink * dual[j]


@compiled
def corner_mass(kernel: BoxKernel, side: int) -> float:
    """The mass that the last alternative moved onto this arm's corner."""
    return max(kernel.tallies[side, _MISSING], 0.0) if kernel.qp.binding[kernel.gaps.size + side] else 0.0


@compiled
def _shares_to_overtake(short: float, rooms: tuple[float, float], counts: tuple[float, float]) -> tuple[float, float]:
    """The shares of the two arms' mass that make up a shortfall in the objective, if moved to their corners.

    `rooms` says how far each mean is from its corner. The arm that is cheaper to move does it all, if it easily can.
    """
    leader_is_cheaper = counts[LEADER] * rooms[CHALLENGER] < counts[CHALLENGER] * rooms[LEADER]
    if leader_is_cheaper and 2 * short < rooms[LEADER]:
        return short / rooms[LEADER], 0.0
    if not leader_is_cheaper and 2 * short < rooms[CHALLENGER]:
        return 0.0, short / rooms[CHALLENGER]
    share = short / (rooms[LEADER] + rooms[CHALLENGER])
    return share, share


@compiled
def _make_up_shortfalls(
    kernel: BoxKernel, task: int, leader: int, arm: int, counts: tuple[float, float]
) -> tuple[float, float]:
    """Move shares of the two arms' mass to their corners, until the alternative is in its set. Returns the shares."""
    moved, means = kernel.moved, kernel.means[task]
    leader_room = 0.0
    if leader != NO_ARM:
        leader_room = means[leader, 0] - kernel.bottom[0] + moved[LEADER, 0]
    leader_share = arm_share = 0.0
    for metric in range(kernel.gaps.size):
        short = kernel.gaps[metric] - moved[CHALLENGER, metric]
        if metric == 0:
            short += moved[LEADER, 0]
        arm_room = kernel.top[metric] - means[arm, metric] - moved[CHALLENGER, metric]
        # A mean on its limit has no move of its own to hide rounding in, so that is made up too, if it costs nothing.
        is_free = metric > 0 and short < _ROUNDING * kernel.tallies[CHALLENGER, _SPREAD] * arm_room
        if kernel.qp.locked[metric] or not (short > 0 and (is_free or _matters(kernel, metric, short))):
            continue
        if metric == 0:
            leader_share, arm_share = _shares_to_overtake(short, (leader_room, arm_room), counts)
        else:
            arm_share = max(arm_share, short / arm_room)
    moved[LEADER, 0] -= leader_share * leader_room
    for metric in range(kernel.gaps.size):
        moved[CHALLENGER, metric] += arm_share * (kernel.top[metric] - means[arm, metric] - moved[CHALLENGER, metric])
    return min(leader_share, 1.0), min(arm_share, 1.0)


@compiled
def _divergences(
    kernel: BoxKernel, task: int, leader: int, arm: int, counts: tuple[float, float]
) -> tuple[float, float]:
    """The divergences of an alternative inside the term's set, however well the dual has converged.

    It is p / (1 + t), with the missing mass on a binding corner, and more corner if it still falls short.
    """
    metrics, tallies, moved = kernel.gaps.size, kernel.tallies, kernel.moved
    if leader == NO_ARM:
        tallies[LEADER, :] = 0.0
        moved[LEADER, :] = 0.0
    for side in range(2):
        missing = tallies[side, _MISSING]
        on_corner = corner_mass(kernel, side) > 0
        tallies[side, _SPREAD] += missing if on_corner else -log_excess(-missing)
        for metric in range(metrics):
            if not on_corner:
                moved[side, metric] /= 1 - missing
            elif side == CHALLENGER:
                moved[side, metric] += missing * (kernel.top[metric] - kernel.means[task, arm, metric])
            elif metric == 0:
                moved[side, 0] += missing * (kernel.bottom[0] - kernel.means[task, leader, 0])
    leader_share, arm_share = _make_up_shortfalls(kernel, task, leader, arm, counts)
    # Rounding may leave an arm that does not move just below zero, which would turn the sign of its price.
    leader_kl = abs(tallies[LEADER, _SPREAD]) - math.log1p(-leader_share)
    arm_kl = abs(tallies[CHALLENGER, _SPREAD]) - math.log1p(-arm_share)
    return leader_kl, arm_kl


@compiled
def _matters(kernel: BoxKernel, metric: int, short: float) -> bool:
    """Whether a shortfall is more than rounding error, beside the greatest gap in comparable units."""
    greatest = 0.0
    for other in range(kernel.gaps.size):
        greatest = max(greatest, kernel.gaps[other] * kernel.qp.units[other])
    return short * kernel.qp.units[metric] > _ROUNDING * greatest


@compiled
def _line_search(
    kernel: BoxKernel,
    star: StarTerms,
    task: int,
    arm: int,
    counts: tuple[float, float],
    moving: int,
    value: float,
    decrement: float,
) -> tuple[float, float]:
    """Halve the Newton step until it gains enough on `value`. Returns its length, and the value at `trial`."""
    qp, dual, trial = kernel.qp, kernel.dual, kernel.trial
    metrics = kernel.gaps.size
    length, improved = 1.0, -np.inf
    for _ in range(_MOST_HALVINGS):
        for j in range(metrics + 2):
            trial[j] = dual[j] + length * qp.step[j]
            if j < metrics and (trial[j] < 0 or qp.locked[j] or (length == 1 and qp.binding[j])):
                trial[j] = 0.0
        improved = _evaluate(kernel, star, task, arm, counts, moving)
        if improved >= value + _SUFFICIENT_GAIN * length * decrement - _HIDDEN_GAIN * value:
            break
        length /= 2
    return length, improved


@compiled
def pair(
    kernel: BoxKernel, star: StarTerms, task: int, arm: int, leader_count: float, arm_count: float, alone: bool
) -> tuple[float, float, float]:
    """`pairwise.pair` on a box. The evidence is the dual's value, so stopping early can only understate it."""
    leader = star.leaders[task]
    qp, dual, trial = kernel.qp, kernel.dual, kernel.trial
    metrics = kernel.gaps.size
    moving = 1 if alone else metrics
    plain = _set_constraints(kernel, star, task, arm, moving)
    if not np.isnan(plain):
        return plain, plain, plain
    counts = (leader_count if leader != NO_ARM else arm_count, arm_count)
    if leader != NO_ARM:
        _recentre_rows(kernel, task, leader, LEADER, counts)
        _recentre_rows(kernel, task, arm, CHALLENGER, counts)
    warm = kernel.warm[task, arm, 1 if alone else 0]
    _start(kernel, warm, leader != NO_ARM, counts)
    value = _evaluate(kernel, star, task, arm, counts, moving)
    if not value > 0:
        dual[:] = 0.0
        trial[:] = 0.0
        value = _evaluate(kernel, star, task, arm, counts, moving)

    for _ in range(_MOST_STEPS):
        _set_slacks(kernel, counts)
        for row in range(metrics + 3):
            qp.binding[row] = qp.locked[row] or qp.slacks[row] <= 0
        decrement = maximise(qp)
        if not decrement > max(kernel.precision * kernel.precision, _FINEST_DECREMENT) * value:
            break
        length, improved = _line_search(kernel, star, task, arm, counts, moving, value, decrement)
        if improved == -np.inf:
            return np.nan, np.nan, np.nan
        value = improved
        for j in range(metrics + 2):
            dual[j] = trial[j]
        if length == 1 and decrement <= kernel.precision * value:
            break

    for metric in range(metrics):
        warm[metric] = dual[metric] * (1 / counts[0] + 1 / counts[1])
    warm[metrics] = dual[metrics] / ((dual[metrics] + dual[metrics + 1]) or 1.0)
    leader_kl, arm_kl = _divergences(kernel, task, leader, arm, counts)
    return value, leader_kl, arm_kl
