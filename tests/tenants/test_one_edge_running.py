"""The running rebalancer beside an edge that floods it, and one whose clock was far ahead."""

import time

from prometheus_client import REGISTRY

from roost.audit.archive import export_journal, import_journal
from roost.audit.replay import replay
from roost.audit.times import Span
from roost.domain.events import Upserted
from roost.domain.facts import Namespace
from roost.rebalancer import allowance, freshness
from roost.rebalancer.allowance import Allowance
from roost.store.history import load_state
from tests.rebalancer.test_service import fleet, hurry  # noqa: F401
from tests.support import manifests as m
from tests.support.planning import facts_of


async def test_a_flood_waits_its_turn_while_another_cluster_moves(fleet, monkeypatch):  # noqa: F811
    monkeypatch.setattr(allowance, "BURST_S", 1)
    monkeypatch.setattr("roost.rebalancer.core.MAX_BEHIND_S", 1)
    noisy = await fleet.join("noisy")
    await noisy.watcher.publish([Upserted(Namespace(f"n{n}")) for n in range(10_000)])
    async with fleet.rebalancer(allowance=Allowance(2**30, 100)):
        slowed = await fleet.until_status("noisy", lambda view: "-rate" in (view.waiting or ""))
        assert slowed.lag > 5000 and "throttled" in [note.code for note in slowed.notes]
        quiet = await fleet.join("quiet")
        await quiet.carry_out(await quiet.command())
        await fleet.until_states("landed")


async def test_a_flood_of_odd_objects_is_named_in_a_bounded_metric(fleet):  # noqa: F811
    edge = await fleet.join("shared")
    pods = [m.pod(f"p{n}", namespace="odd", memory="1e1002") for n in range(30)]
    service = m.service("keys", {f"k{n}": "v" for n in range(400)})
    edge.facts += facts_of(pods, service)

    def named():
        samples = (sample for family in REGISTRY.collect() for sample in family.samples)
        return [s.labels for s in samples if s.name == "roost_set_aside_object_info"]

    async with fleet.rebalancer():
        view = await fleet.until_status("shared", lambda view: view.condition == "set-aside")
        assert sum(note.code == "set-aside" for note in view.notes) == 11
        assert sorted(each["kind"] for each in named()) == ["Pod"] * 9 + ["Service"]
        labels = {"cluster": "shared", "kind": "Pod"}
        assert REGISTRY.get_sample_value("roost_set_aside_objects", labels) == 30
        await fleet.until_states("planned")
        await fleet.until_status("shared", lambda view: view.moving == 1)
        assert REGISTRY.get_sample_value("roost_due_pods", {"cluster": "shared"}) == 1
    assert named() == []


async def test_a_journal_whose_time_was_set_back_opens_whole(fleet, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setattr(freshness, "_LEAP_CONFIRMED_S", 0.3)
    edge = await fleet.join("prod")
    async with fleet.rebalancer():
        first = await edge.command()
    edge.skew_s = 0
    async with fleet.rebalancer():
        await edge.carry_out(first)
        await fleet.until_states("landed")
    latest = await load_state(fleet.database, "prod")
    assert latest.head.at <= time.time()
    assert (await load_state(fleet.database, "prod", at=time.time())).head == latest.head
    with (file := tmp_path / "journal.gz").open("wb") as output:
        await export_journal(fleet.database, "prod", Span(), output)
    await import_journal(fleet.database, file, "copy")
    for name in ("prod", "copy"):
        report = await replay(fleet.database, name, verify=True)
        assert report.problem is None and report.rounds_recomputed >= 3
