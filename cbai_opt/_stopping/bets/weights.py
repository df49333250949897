"""The sizes of the bets, and how the first unit of wealth is spread over them.

A bet is in units of an arm's sd, of a bounded metric's range, or of one count. The best bet against a gap is about
gap / variance in those units, which is called the *effect* here. Any weights are valid that sum to 1 and are
fixed before the data. They only decide which effects are found soonest.

They may be aimed at a gap that is expected. With a `tie_share` that gap is a tolerance, and only that share of them is
aimed, at two arms that tie.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, frozen
from ..._compiled import record

BETS = 2.0 ** (np.arange(-32, 17) / 2)

USUAL_EFFECT = 0.15  # Between two arms, or between a Gaussian arm and a limit.
USUAL_SINGLE_EFFECT = 0.3  # Between a bounded arm and a limit.
LARGE_SAMPLE_EFFECT = 0.015  # Under the asymptotic model, whose usual data are from online tests.
_BROAD_WIDTH, _AIMED_WIDTH = 1.5, 0.5  # Of the weights, in the logarithm of the bet.
_AIMED_SHARE = 0.85  # The rest stays broad, in case the expected gap is wrong.
_MATCHED_SHARE = 0.65  # For pairs of similar bets, which suit arms with similar counts.
_BOLD_EFFECT = 10.0  # A bounded arm that varies little within its range is best served by staking nearly all.
_BOLD_SINGLE_SHARE, _BOLD_PAIR_SHARE = 0.25, 0.08
_TIE_BOLDNESS, _TIE_WIDTH = 1.45, 0.2
_POISSON_BANDS = 14  # Beyond them the best bet is below the least that there is.


@record
class Weights(NamedTuple):
    """The weights of the bets on one metric.

    Those of a pair may depend on the trial mean of its first arm. `pair[band]` applies while that
    lies between `edges[band]` and `edges[band + 1]`.
    """

    single: Floats  # [bet]
    pair: Floats  # [band, first arm's bet, second arm's bet]
    rival: Floats  # [band, bet], for the third arm of the two-rival test.
    edges: Floats

    def expected_turns(self) -> int:
        """These are tables, whose size says nothing of how many tests there are."""
        return 0


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum()


def _density(ratios: Floats, aimed: bool) -> Floats:
    """The density of ln(ratio), where a ratio is a bet over the one that is thought best."""
    logs = np.log(ratios)
    broad = (1 + (logs / _BROAD_WIDTH) ** 2) ** -2 / (_BROAD_WIDTH * math.pi / 2)
    if not aimed:
        return broad
    narrow = np.exp(-0.5 * (logs / _AIMED_WIDTH) ** 2) / (_AIMED_WIDTH * math.sqrt(2 * math.pi))
    return _AIMED_SHARE * narrow + (1 - _AIMED_SHARE) * broad


def single_weights(effect: float = USUAL_SINGLE_EFFECT, aimed: bool = False) -> Floats:
    """Weights of `BETS` around an effect: broadly or, if it was planned for, `aimed` at it."""
    effect = min(max(effect, BETS[0]), BETS[-1])
    return _normalised(_density(BETS / effect, aimed))


def pair_weights(effect: float = USUAL_EFFECT, aimed: bool = False) -> Floats:
    """Weights of one bet on each of two arms. The two best bets add up to the effect."""
    effect = min(max(effect, BETS[0]), BETS[-1])
    first, second = BETS[:, None], BETS[None, :]
    each = single_weights(effect / 2, aimed)
    matched = _density((first + second) / effect, aimed) * (1 + 4 * np.log(first / second) ** 2) ** -2
    return _MATCHED_SHARE * _normalised(matched) + (1 - _MATCHED_SHARE) * np.outer(each, each)


def _assemble(single: Floats, pairs: list[Floats], inner_edges: list[float]) -> Weights:
    pair = np.array(pairs)
    edges = np.array([-np.inf, *inner_edges, np.inf])
    return Weights(frozen(single), frozen(pair), frozen(pair.sum(axis=1)), frozen(edges))


def _near_a_tie(bets: Floats, effect: float) -> Floats:
    """The tolerance is known, so its bets may be narrow. They are a little bold, since one of the arms will lead."""
    effect = min(max(_TIE_BOLDNESS * effect, 2 * BETS[0]), BETS[-1])
    return np.exp(-0.5 * (np.log(bets / effect) / _TIE_WIDTH) ** 2)


def _aimed_pair(usual: Floats, effect: float | None, tie_share: float) -> Floats:
    if effect is None:
        return usual
    if not tie_share:
        return pair_weights(effect, aimed=True)
    first, second = BETS[:, None], BETS[None, :]
    matched = _near_a_tie(first + second, effect) * (1 + 16 * np.log(first / second) ** 2) ** -2
    return (1 - tie_share) * usual + tie_share * _normalised(matched)


@lru_cache(maxsize=16)
def gaussian_weights(effect: float | None = None, tie_share: float = 0.0, usual: float = USUAL_EFFECT) -> Weights:
    """For a Gaussian metric, perhaps aimed at an `effect` between two arms, which is their gap over their sd."""
    return _assemble(single_weights(usual), [_aimed_pair(pair_weights(usual), effect, tie_share)], [])


def large_sample_weights(effect: float | None = None, tie_share: float = 0.0) -> Weights:
    """The same, for the asymptotic model."""
    return gaussian_weights(effect, tie_share, LARGE_SAMPLE_EFFECT)


def contrast_weights(effect: float, tie_share: float) -> Weights:
    """The same, where one series of contrasts stands for the two arms."""
    usual = large_sample_weights()
    if not tie_share:
        return usual._replace(single=single_weights(effect, aimed=True))
    return usual._replace(single=(1 - tie_share) * usual.single + tie_share * _normalised(_near_a_tie(BETS, effect)))


@lru_cache(maxsize=16)
def bounded_weights(gap: float | None = None, doubt: float = 0.0, tie_share: float = 0.0) -> Weights:
    """For a metric on 0 to 1, perhaps aimed at an expected `gap` between two arms.

    The effect depends on the variance, which must not come from the data. At a mean c it is c (1 - c) for a
    rate, and so each band of means has its own aim. Any other metric's variance is less, by an unknown factor:
    `doubt` is the share of the weights that is not aimed, in case the metric is no rate.
    """
    # A bet l stakes l / (1 + l c) at the trial mean c, so larger bets are needed than the effect.
    single = single_weights(2 * USUAL_SINGLE_EFFECT)
    single = (1 - _BOLD_SINGLE_SHARE) * single + _BOLD_SINGLE_SHARE * single_weights(_BOLD_EFFECT)
    usual = (1 - _BOLD_PAIR_SHARE) * pair_weights() + _BOLD_PAIR_SHARE * pair_weights(_BOLD_EFFECT)
    if gap is None:
        return _assemble(single, [usual], [])

    # From one band to the next the variance falls by the step of the bets, until no rate has room for the gap.
    step = BETS[1] / BETS[0]
    bands = math.ceil(math.log(1 / min(max(gap, BETS[0]), 0.5), step))
    variances = 0.25 / step ** np.arange(bands)
    aims = [_aimed_pair(usual, gap * math.sqrt(step) / variance, tie_share) for variance in variances]
    aims = [(1 - doubt) * aim + doubt * usual for aim in aims]
    edges = 0.5 - np.sqrt(0.25 - variances[1:])
    return _assemble(single, [*aims[:0:-1], *aims], [*edges[::-1], *(1 - edges)])


@lru_cache(maxsize=16)
def poisson_weights(gap: float, tie_share: float) -> Weights:
    """For counts, aimed at a gap. Their variance is their mean, which doubles from one band to the next."""
    usual = bounded_weights()
    edges = gap * 2.0 ** np.arange(_POISSON_BANDS)
    aims = [_aimed_pair(usual.pair[0], gap * math.sqrt(2) / mean, tie_share) for mean in (*edges, 2 * edges[-1])]
    return _assemble(usual.single, [*aims[:0:-1], *aims], [*-edges[::-1], *edges])
