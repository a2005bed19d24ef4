"""Journals from the simulation, with snapshots from the middle of moves, as a database."""

from itertools import count

from msgspec.structs import replace

from roost.domain.moves import MoveState
from roost.domain.operations import StepState
from roost.domain.pods import Preference
from roost.domain.selectors import HOSTNAME, NodeTerm, equality_selector
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.store.ownership import Ownership
from roost.store.packing import pack_state
from roost.store.port import Commit
from tests.simulation.ambush import Step
from tests.simulation.simulation import Simulation
from tests.simulation.world import Fault

WANTED = {
    *(f"move {state}" for state in MoveState if state.ends),
    *(Fault.HUB_PAUSE, "restored from a snapshot", "move undone"),
    *(f"step {step}" for step in (Step.EVICTED, Step.UNDO_JOURNALLED, Step.NOMINATED)),
    *("outcome restored", "undone by an executor"),
}


def opens_a_breaker(journal):
    state = State()
    return any(evolve(state, entry) or state.book.breaker.open for entry in journal)


def with_a_wayward_scheduler(seed):
    """Every pod wants one node and most are put elsewhere. Ordinary seeds never miss so often."""
    simulation = Simulation(seed)
    world, scenario = simulation.world, simulation.scenario
    simulation.ambush.aim()
    home = NodeTerm(equality_selector({HOSTNAME: scenario.nodes[-1].name}))
    for workload in scenario.workloads:
        workload.template = replace(workload.template, preferred_nodes=(Preference(100, home),))
    world.faults, strikes = [Fault.WRONG_PLACEMENT], world.strikes
    world.strikes = lambda fault, chance=1: strikes(fault, 0.95)
    return simulation


def journals():
    """By seed, until every kind of trouble has been met."""
    missing = set(WANTED)
    for seed in count():
        simulation = Simulation(seed)
        if found := missing.intersection(+simulation.run()):
            yield seed, simulation.hub.journal
            if not (missing := missing - found):
                break
    for later in count(seed + 1):
        simulation = with_a_wayward_scheduler(later)
        enough = len(simulation.scenario.workloads) == 4
        if enough and simulation.run() and opens_a_breaker(simulation.hub.journal):
            yield later, simulation.hub.journal
            return


async def record_simulated(database):
    for seed, journal in journals():
        owner, state, stood = await Ownership.claim(database, f"seed-{seed}"), State(), None
        for seq, entry in enumerate(journal, 1):
            evolve(state, entry)
            book = state.book
            stands = (
                [each.state for each in book.open.values() if each.arrivals],
                [(each.step, each.state) for each in book.operations.values() if each.step],
                sum(each.state is StepState.UNDOING for each in book.operations.values()),
                len(book.refusals),
            )
            if stands != stood or seq == len(journal):
                append = owner.prepare(journal[owner.head.seq : seq])
                await owner.commit(Commit(append, owner.bookmark), entry.at)
                await owner.save_snapshot(owner.head, pack_state(state))
            stood = stands
