"""Pauses on the pure core: several at once, kept in the cluster, and resumes that come late."""

import copy
import itertools

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roost.domain.commands import KeepPauses
from roost.domain.events import ExecutorStatus
from roost.domain.pauses import MAX_STANDING, Pause, Pauses, Resuming
from roost.journal.consequences import Breaker
from roost.journal.entries import Lapsed, Paused
from roost.rebalancer.pausing import paused_by, resumed_by
from roost.store.port import RESUME_LAPSES_S, Action, Request
from tests.rebalancer.rig import Rig
from tests.rebalancer.views import WALL, notes, view
from tests.support.hub import HEARTBEAT, away_from_home, full_list

KEEPS = ExecutorStatus(apply=True, commands=("Evict", "KeepPauses"))
FACTS = away_from_home()
_numbers = itertools.count(1)


def pause(by, why="", wall=WALL):
    return Request(next(_numbers), Action.PAUSE, by, why, None, wall)


def resume(*pauses, wall=WALL):
    details = msgspec.json.encode(Resuming(tuple(each.pause.id for each in pauses))).decode()
    return Request(next(_numbers), Action.RESUME, "ops", "", details, wall)


class Hub(Rig):
    """`kept` is the cluster's copy, which its executor changes as it is told."""

    def __init__(self, kept=Pauses(), status=KEEPS):  # noqa: B008
        super().__init__()
        self.kept, self.status, self._obeyed = kept, status, 0
        self.watch(*full_list(FACTS))
        self.beat()

    def beat(self):
        for command in self.keeps[self._obeyed :]:
            self.kept = self.kept.merged(command.pauses)
        self._obeyed = len(self.keeps)
        self.execute(replace(self.status, pauses=self.kept))
        self.watch(HEARTBEAT)

    def take(self, *requests, wall=WALL):
        for request in requests:
            if request.action is Action.PAUSE:
                change = paused_by(request)
            else:
                change = resumed_by(request, self.core.state.book, wall)
            self.journal += self.core.operate(change, self.now)
        self.read([])

    def backup(self):
        return copy.deepcopy((self.journal, self.core.progress))

    def restore(self, backup):
        self.journal, self.core.progress = copy.deepcopy(backup)
        self.restart()
        self.watch(*full_list(FACTS))

    @property
    def keeps(self):
        return [command for command in self.sent if isinstance(command, KeepPauses)]

    @property
    def authors(self):
        return [each.by for each in view(self).pauses]


def test_each_pause_keeps_its_reason_and_time_and_a_resume_lifts_only_those_it_names():
    hub, first, second = Hub(), pause("ana", "disks"), pause("bo", "fire", WALL + 60)
    hub.take(first, second)
    hub.wait(1)
    assert [note.text for note in view(hub).notes] == [
        f"paused by ana: disks (pause {first.pause.id} at the hub, since 2026-05-28 20:26:40 UTC)",
        f"paused by bo: fire (pause {second.pause.id} at the hub, since 2026-05-28 20:27:40 UTC)",
        "a resume would let evictions start",
    ]
    hub.take(resume(first))
    hub.wait(1)
    assert (hub.authors, hub.decide()) == (["bo"], [])
    hub.take(resume(second))
    assert hub.decide() == [] and "resume-not-in-cluster" in notes(hub)
    hub.wait(1)
    assert len(hub.decide()) == 1 and notes(hub) == {}


def test_another_hub_finds_the_pause_and_can_lift_it_for_both():
    old, request = Hub(), pause("ana", "incident")
    old.take(request)
    assert [each.kept for each in view(old).pauses] == ["at-hub"]
    old.wait(1)
    new = Hub(old.kept)
    assert view(new).pauses == view(old).pauses and new.decide() == []
    new.take(resume(request))
    new.wait(1)
    old.kept = new.kept
    old.wait(1)
    assert len(new.decide()) == len(old.decide()) == 1


def test_a_restored_backup_with_an_old_resume_does_not_lift_a_newer_pause():
    hub, first = Hub(), pause("ana")
    hub.take(first)
    hub.wait(1)
    backup, old_resume = hub.backup(), resume(first)
    hub.take(old_resume, pause("bo", wall=WALL + 1))
    hub.wait(1)
    hub.restore(backup)
    hub.wait(1)
    # As an earlier release stored it, too.
    hub.take(old_resume, old_resume._replace(details=None))
    hub.wait(6)
    assert (hub.authors, hub.decide()) == (["bo"], [])


def test_a_lift_in_the_cluster_reaches_the_hub_and_leaves_the_breaker_open():
    hub = Hub()
    hub.take(pause("ana"))
    hub.wait(1)
    hub.core.state.book.breaker = Breaker(("a",), opened_at=hub.at)
    hub.kept = hub.kept.lifting(hub.kept.ids, "cy")
    hub.wait(1)
    assert (hub.authors, view(hub).condition) == ([], "breaker-open")
    assert [e.change.by for e in hub.journal if getattr(e.change, "in_cluster", False)] == ["cy"]


def test_a_copy_that_is_deleted_lifts_nothing_and_is_written_again():
    hub = Hub()
    hub.take(pause("ana"))
    hub.wait(1)
    hub.kept = Pauses()
    hub.wait(6)
    assert [(each.by, each.kept) for each in view(hub).pauses] == [("ana", "in-cluster")]


def test_an_old_executor_is_sent_nothing_until_it_is_upgraded():
    hub = Hub(status=ExecutorStatus(apply=True))
    hub.take(pause("ana"))
    hub.wait(10)
    assert hub.keeps == [] and "too old to keep it" in notes(hub)["pause-not-in-cluster"]
    hub.status = KEEPS
    hub.wait(2)
    assert "pause-not-in-cluster" not in notes(hub)


def test_after_a_restart_the_executor_is_heard_before_it_is_sent_a_pause():
    hub = Hub()
    hub.restart()
    hub.take(pause("ana"))
    hub.watch(HEARTBEAT)
    assert hub.keeps == []


def test_an_earlier_releases_pause_is_kept_in_the_cluster_and_can_be_lifted():
    hub = Hub()
    hub.journal += hub.core.operate(Paused("ana", "long ago"), hub.now)
    [before] = view(hub, status=b'{"mode": "paused", "paused": "paused by ana: long ago"}').pauses
    hub.wait(2)
    assert hub.kept.standing == (Pause(before.id, "ana", "long ago"),)
    hub.take(resume()._replace(details=f'{{"pauses": ["{before.id}"]}}'))
    hub.wait(2)
    assert len(hub.decide()) == 1


def test_the_switch_shows_beside_a_pause_and_no_resume_at_the_hub_lifts_it():
    hub, request = Hub(status=replace(KEEPS, paused="paused by cy: etcd")), pause("ana")
    hub.take(request)
    assert "once both the hub's pause and the switch" in notes(hub)["after-resume"]
    hub.take(resume(request))
    hub.wait(2)
    assert [(p.where, p.by, p.why) for p in view(hub).pauses] == [("switch", "cy", "etcd")]
    assert (view(hub).mode, hub.decide()) == ("paused", [])


def test_a_paused_dry_run_says_that_a_resume_would_evict_nothing():
    hub = Hub(status=ExecutorStatus())
    hub.take(pause("ana"))
    assert (view(hub).mode, view(hub).unpaused) == ("paused", "dry-run")
    assert "would evict nothing" in notes(hub)["after-resume"]
    assert "without --apply" in notes(hub)["pause-not-in-cluster"]


def test_a_stored_resume_shows_until_it_is_taken_and_lapses_if_that_is_too_late():
    hub, request = Hub(), pause("ana")
    hub.take(request)
    stored, late = resume(request), WALL + RESUME_LAPSES_S + 1
    assert "evictions may start" in notes(hub, stored, wall=WALL + 60)["resume-stored"]
    assert "another pause will still stand" in notes(hub, stored, pause("bo"))["resume-stored"]
    assert "resume-lapsed" in notes(hub, stored, wall=late)
    hub.take(stored, wall=late)
    hub.wait(2)
    assert Lapsed("ops", WALL) in [entry.change for entry in hub.journal]
    assert hub.decide() == [] and "resume again" in notes(hub)["resume-lapsed"]
    hub.take(resume(request, wall=late), wall=late)
    hub.wait(1)
    assert notes(hub) == {}


def test_a_script_that_pauses_again_and_again_keeps_the_first_reasons_and_its_last():
    hub = Hub()
    requests = [pause(f"cron-{number}", wall=WALL + number) for number in range(50)]
    for request in requests:
        hub.take(request)
        hub.wait(1)
    assert hub.authors == [f"cron-{number}" for number in (*range(MAX_STANDING - 1), 49)]
    assert hub.kept.standing == hub.core.state.book.pauses.standing
    hub.take(resume(*requests))
    hub.wait(1)
    assert len(hub.decide()) == 1


ACTS = "pause", "resume", "lift", "backup", "restore", "new hub", "old resume", "old command"


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(ACTS), st.integers(0, 9)), min_size=4, max_size=14))
def test_a_pause_stands_until_someone_lifts_that_very_one(acts):
    hub, standing, resumes, commands = Hub(), [], [], []
    backup = hub.backup()
    for act, chance in acts:
        if act == "pause":
            standing.append(pause("ana"))
            hub.take(standing[-1])
        elif act == "resume" and standing:
            resumes.append(resume(standing.pop(chance % len(standing))))
            hub.take(resumes[-1])
        elif act == "lift" and standing:
            hub.kept = hub.kept.lifting([standing.pop(chance % len(standing)).pause.id], "cy")
        elif act == "backup":
            backup = hub.backup()
        elif act == "restore":
            hub.restore(backup)
        elif act == "new hub":
            hub = Hub(hub.kept)
        elif act == "old resume" and resumes:
            hub.take(resumes[chance % len(resumes)])
        elif act == "old command" and commands:
            hub.kept = hub.kept.merged(commands[chance % len(commands)].pauses)
        hub.wait(2)
        commands += hub.keeps
        book, expected = hub.core.state.book, {each.pause.id for each in standing}
        assert set(book.pauses.ids) == set(hub.kept.ids) == expected
        assert (book.idle is None) == (not standing)
