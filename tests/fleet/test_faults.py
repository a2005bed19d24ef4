"""Every part of a fleet fails while pods go home. The API servers' audit logs are the judge.

The short form strikes several parts at once. `FAULT_RUN=full pytest -s tests/fleet` strikes each
in turn, keeps the servers down for longer than any of roost's timeouts, deletes topics and
restores the database from a backup.
"""

import os
import time
from contextlib import ExitStack

import pytest

from roost.sandbox.control_plane import ControlPlane
from tests.fleet import faults
from tests.fleet.rig import LIMITS, RATE, RATE_S, WAVE, Fleet, Site
from tests.support.deployed import deployed

FULL = os.environ.get("FAULT_RUN") == "full"
LONG_OUTAGE_S = 25


def short_form(fleet, east, west):
    one, other = fleet.rebalancers
    yield "a rebalancer killed", [faults.rebalancer_killed(fleet, one)]
    yield "a rebalancer frozen", [faults.rebalancer_frozen(fleet, other)]
    yield (
        "an API server, a watcher, an executor and Postgres down",
        [
            faults.api_server_killed(fleet, east),
            faults.killed(west.watcher),
            faults.killed(west.executor),
            faults.postgres_stopped(fleet),
        ],
    )
    yield "Kafka killed", [faults.killed(fleet.broker.process)]


def full_form(fleet, east, west):
    for site in (east, west):
        yield f"{site.name}'s watcher killed", [faults.killed(site.watcher)]
        yield f"{site.name}'s executor killed", [faults.killed(site.executor)]
    for number, rebalancer in enumerate(fleet.rebalancers, 1):
        yield f"rebalancer {number} killed", [faults.rebalancer_killed(fleet, rebalancer)]
    yield "a rebalancer frozen", [faults.rebalancer_frozen(fleet, fleet.rebalancers[0])]
    yield "Kafka killed", [faults.killed(fleet.broker.process, LONG_OUTAGE_S)]
    yield "Postgres stopped", [faults.postgres_stopped(fleet, LONG_OUTAGE_S)]
    backup = fleet.postgres.dump(fleet.url)
    yield "an API server killed", [faults.api_server_killed(fleet, east, LONG_OUTAGE_S)]
    yield "west's topics deleted", [faults.topics_deleted(fleet, west)]
    yield "Postgres restored to three waves ago", [faults.postgres_restored(fleet, backup)]


FORM, STAGES = (full_form, 12) if FULL else (short_form, 4)


def join_as_a_dry_run_and_then_apply(fleet, site):
    fleet.join(site)
    site.prepare(1 + STAGES)
    site.release_wave()
    fleet.wait(lambda: fleet.misplaced(site) == WAVE, "the proposals")
    view = fleet.view(site)
    assert view["mode"] == "dry-run" and view["held"]["dry-run"]
    assert site.plane.audit.eviction_calls() == []
    site.executor.stop()
    del fleet.roost.urls[site.executor]
    site.executor = fleet.start_at(site, "executor", *LIMITS, "--apply")


def go_home_through(fleet, what, strikes):
    fleet.wait(fleet.is_shared_and_deciding, "each rebalancer to decide for one cluster")
    for site in fleet.sites:
        site.release_wave()
    fleet.wait(lambda: all(site.remaining() < WAVE for site in fleet.sites), "the wave to start")
    struck = time.monotonic()
    with ExitStack() as stack:
        for strike in strikes:
            stack.enter_context(strike)
        remaining = [site.remaining() for site in fleet.sites]
        assert all(remaining), f"{what}: no moves remained"
    back = time.monotonic()
    wait_home(fleet, what)
    print(
        f"{what}: {remaining} moves remained, back after {back - struck:.1f} s, "
        f"all home {time.monotonic() - back:.1f} s later"
    )


def wait_home(fleet, what):
    fleet.wait(lambda: all(site.is_home() for site in fleet.sites), f"all to be home after {what}")


def judge(site, referee):
    evictions = site.evictions()
    assert sorted(eviction.uid for eviction in evictions) == sorted(site.away)
    assert len(site.away) == (1 + STAGES) * WAVE
    for pod in site.plane.pods():
        assert pod["spec"]["nodeName"] == f"home-{pod['metadata']['labels']['wave']}"
    assert referee.most_down() == 1
    times = sorted(eviction.time.timestamp() for eviction in evictions)
    assert min(late - early for early, late in zip(times, times[RATE:], strict=False)) >= RATE_S
    assert not [call for call in site.plane.audit.requests() if call["verb"].startswith("delete")]


@pytest.mark.timeout(1800 if FULL else 600)
def test_every_pod_goes_home_with_one_eviction_whatever_fails(
    cluster, kafka, broker, postgres, postgres_url
):
    faults.delete_topics(broker, "roost.")  # The hub would take other tests' clusters too.
    with ExitStack() as stack:
        other_plane = stack.enter_context(ControlPlane())
        east, west = Site("east", cluster), Site("west", other_plane)
        referees = [stack.enter_context(site.plane.referee()) for site in (east, west)]
        roost = stack.enter_context(deployed(storage=f"--database={postgres_url}"))
        fleet = Fleet(roost, broker, postgres, postgres_url)
        fleet.start_hub()
        fleet.join(east, "--apply")
        east.prepare(1 + STAGES)
        east.release_wave()
        fleet.wait(east.evictions, "the hub to be at work")
        join_as_a_dry_run_and_then_apply(fleet, west)
        wait_home(fleet, "joining")

        for what, strikes in FORM(fleet, east, west):
            go_home_through(fleet, what, strikes)

        roost.wait_ready()
        for site, referee in zip(fleet.sites, referees, strict=True):
            judge(site, referee)
            print(f"{site.name}: {len(site.away)} pods home with {len(site.evictions())} evictions")
        replayed = roost.json("replay", "--verify", roost.storage)
        assert replayed["verified"]
        for journal in replayed["clusters"]:
            print(f"{journal['cluster']}: verified, {journal['moves_by_end']}")
            assert journal["rounds_recomputed"] == journal["rounds"] > STAGES
        for service in roost.urls:
            assert "Traceback" not in (log := service.log.read_text()), log
    for seconds in fleet.failovers_s:
        print(f"from a rebalancer's death to its cluster's next eviction: {seconds:.1f} s")
