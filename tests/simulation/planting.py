"""Finding a seed that a planted bug breaks. None is named, since any planner change moves them."""

from itertools import islice

import pytest

from tests.simulation.scenario import Scenario
from tests.simulation.simulation import Simulation
from tests.simulation.world import Violation, World

_MOST_SEEDS = 600


def nothing(*_, **__):
    return None


async def says_yes(*_):
    return True


def seeds_that(suits):
    """Making a scenario costs a hundredth of running it."""
    seeds = (seed for seed in range(100_000) if suits(Scenario(World(seed).dice)))
    return islice(seeds, _MOST_SEEDS)


def broken_rule(seed, faults, ambush=None):
    """`ambush` is a step and the blow that always follows it."""
    simulation = Simulation(seed)
    simulation.world.faults = faults
    simulation.ambush.aim(*filter(None, [ambush]))
    try:
        simulation.run()
    except Violation as violation:
        return violation.rule
    return None


def caught(plant, rule, faults, suits, ambush=None):
    """With only the faults and the scenarios that bring it out, a few seeds are enough."""
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        seed = next((s for s in seeds_that(suits) if broken_rule(s, faults, ambush) == rule), None)
    return seed is not None and broken_rule(seed, faults, ambush) is None
