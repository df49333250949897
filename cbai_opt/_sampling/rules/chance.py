"""Random numbers for compiled rules. Python draws them ahead, and draws again when a rule runs short."""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled, record
from .interface import RuleHost

_FEWEST = 2048


@record
class Draws(NamedTuple):
    """A stock of random numbers, and how much of it is spent."""

    uniforms: Floats
    normals: Floats
    used: Integers  # One number, for both.
    a_step: int  # How many one choice may use.


def new_draws(a_step: int) -> Draws:
    """Draws that are all used up, so that a learner that never chooses pays for none."""
    size = max(_FEWEST, 4 * a_step)
    return Draws(np.zeros(size), np.zeros(size), np.array([size]), a_step)


def draw_again(learner: RuleHost) -> None:
    """Refill the `draws` of the learner's rule."""
    draws = learner.rule.draws
    learner.rng.random(out=draws.uniforms)
    learner.rng.standard_normal(out=draws.normals)
    draws.used[0] = 0


@compiled
def runs_short(draws: Draws) -> bool:
    return draws.used[0] + draws.a_step > draws.uniforms.size


@compiled
def _next_index(draws: Draws) -> int:
    """A step that rejects more draws than it was allowed goes round again."""
    draws.used[0] += 1
    return (draws.used[0] - 1) % draws.uniforms.size


@compiled
def uniform(draws: Draws) -> float:
    return draws.uniforms[_next_index(draws)]


@compiled
def normal(draws: Draws) -> float:
    return draws.normals[_next_index(draws)]


@compiled
def standard_gamma(draws: Draws, shape: float) -> float:
    """For a shape of at least 1, by Marsaglia and Tsang's rejection method."""
    centre = shape - 1 / 3
    while True:
        index = _next_index(draws)
        noise = draws.normals[index]
        root = 1 + noise / math.sqrt(9 * centre)
        cube = root * root * root
        if root > 0 and math.log(draws.uniforms[index]) < noise * noise / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube
