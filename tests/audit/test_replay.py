import json
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace
from sqlalchemy import text

from roost.audit.replay import replay
from roost.journal.entries import PLANNER_VERSION, Entry, Round
from roost.journal.state import State
from roost.store.history import pack_state
from roost.store.ownership import Append, Commit
from roost.store.upkeep import prune
from tests.store.journals import unpack_runs
from tests.support.manifests import node, running
from tests.support.recording import HOME, Recorder, home, record_homecoming

POLICY = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: shop-only
  pluginConfig:
  - name: RemovePodsViolatingNodeAffinity
    args:
      nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]
      namespaces: {include: [shop]}
  plugins:
    deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}
"""


def test_a_journal_verifies_in_another_process_under_another_hash_seed(either):
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    ran = subprocess.run(
        [sys.executable, "-m", "roost", "replay", "--verify", "-o", "json", *either.flags],
        env={**os.environ, "PYTHONHASHSEED": seed},
        capture_output=True,
    )
    assert ran.returncode == 0, ran.stderr
    answer = json.loads(ran.stdout)
    [report] = answer["clusters"]
    assert answer["verified"] and report["rounds_recomputed"] == report["rounds"] >= 9
    assert (report["snapshots_checked"], report["moves_by_end"]) == (2, {"landed": 2, "missed": 1})


def test_changing_or_removing_any_one_entry_fails_and_names_it(either):
    async def execute(database, *statements):
        async with database.write() as connection:
            for statement in statements:
                await connection.execute(text(statement))

    async def damage_each(database):
        entries = (await replay(database, "prod", verify=True)).entries
        await unpack_runs(database)
        await execute(database, "CREATE TABLE saved AS SELECT * FROM journal")
        for seq in range(1, entries + 1):
            row = f"WHERE seq = {seq}"
            await execute(database, f"UPDATE journal SET entry = entry || ' ' {row}")
            assert f"entry {seq} was changed" in (await replay(database, "prod", False)).problem
            await execute(database, f"DELETE FROM journal {row}")
            assert f"entry {seq} is missing" in (await replay(database, "prod", False)).problem
            await execute(database, f"INSERT INTO journal SELECT * FROM saved {row}")
        return entries

    assert either.run(damage_each) > 70
    assert either.roost("replay", "--verify").status == 0


LAST = "(SELECT max(seq) FROM journal)"


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (f"DELETE FROM journal WHERE seq = {LAST}", "is missing"),
        ("DELETE FROM journal WHERE seq = (SELECT min(seq) FROM snapshots)", "is missing"),
        ("UPDATE journal SET at = at + 1 WHERE seq = 9", "time or type of entry 9"),
        ("UPDATE journal SET type = 'Paused' WHERE seq = 9", "time or type of entry 9"),
        ("UPDATE clusters SET head_hash = 'x'", "not the recorded head"),
        (
            "UPDATE clusters SET (head_seq, head_hash, head_at) = "
            f"(SELECT seq, hash, at FROM journal WHERE seq = {LAST} - 1)",
            "but it had reached",
        ),
        ("UPDATE clusters SET base_seq = 5", "snapshot at 5 is missing"),
        ("UPDATE snapshots SET state = x'00'", "unreadable"),
        (f"UPDATE snapshots SET state = x'{pack_state(State()).hex()}'", "disagrees"),
    ],
    ids=range(9),
)
def test_other_damage_is_status_1_with_its_place(site, statement, named):
    site.run(unpack_runs)
    site.sql(statement)
    ran = site.roost("replay", "--verify")
    assert ran.status == 1 and named in ran.err


async def record_with_round(database, alter):
    """A journal whose chain is whole, and whose last round is not the planner's."""
    recorder = await Recorder.start(database, node("a"), running("web", ["a"], affinity=HOME))
    entries = []

    async def keep(received):
        entries.extend(received)

    recorder.store = keep
    await recorder.put(home())
    planned = recorder.core.plan(recorder.now)
    entries.append(Entry(planned.at, alter(planned.change)))
    owner = recorder.owner
    await owner.commit(Commit(Append("prod", owner.head, entries), owner.bookmark), recorder.now)


def elsewhere(round_: Round):
    [move] = round_.opened
    return replace(round_, opened=(replace(move, command=replace(move.command, to_node="a")),))


def test_a_round_that_the_planner_would_not_make_is_named(empty):
    empty.run(lambda database: record_with_round(database, elsewhere))
    assert empty.roost("replay").status == 0
    ran = empty.roost("replay", "--verify", "-o", "json")
    assert ran.status == 1 and json.loads(ran.out)["verified"] is False
    assert 'round.opened[0].command.to_node was recorded as "a" and recomputed as "home"' in ran.err


def test_rounds_of_another_planner_are_counted_apart(empty):
    later = PLANNER_VERSION + 1
    empty.run(lambda db: record_with_round(db, lambda r: replace(elsewhere(r), planner=later)))
    [report] = empty.json("replay", "--verify")["clusters"]
    assert report["rounds_of_other_planners"] == {str(later): 1}
    assert report["rounds_recomputed"] == report["rounds"] - 1
    assert f"from planner {later}" in empty.roost("replay", "--verify").out


def test_a_pruned_journal_verifies_from_its_snapshot(site):
    [whole] = site.json("replay")["clusters"]
    dropped = site.run(lambda database: prune(database, "prod", 0))
    [rest] = site.json("replay", "--verify")["clusters"]
    assert rest["pruned"] == dropped == whole["entries"] - rest["entries"] > 0
    assert rest["head"] == whole["head"] and rest["rounds_recomputed"]


def test_a_database_without_a_journal_does_not_verify(empty):
    assert empty.roost("db", "upgrade").status == 0
    assert empty.roost("replay", "--verify").status == 1


def verdicts(comparison):
    return {pod["pod"]: pod["verdict"] for pod in comparison["pods"]}


def test_another_policy_is_shown_beside_what_happened(site, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY)
    comparison = site.json("replay", "--policy", policy)
    expected = {"web-0": "only-recorded", "web-1": "only-recorded", "db-0": "same"}
    assert verdicts(comparison) == expected
    assert comparison["pods"][-1]["recorded"]["state"] == "missed"
    late = site.json("replay", "--policy", policy, "--since", "2026-05-28T20:30:00Z")
    assert verdicts(late) == {"db-0": "same"}
    early = site.json("replay", "--policy", policy, "--until", "2026-05-28T20:28:53Z")
    assert verdicts(early) == {"web-0": "only-recorded"}
    assert "left alone" in site.roost("replay", "--policy", policy).out
    assert site.roost("replay", "--policy", policy, "--until", "2020-01-01").status == 2
    assert site.roost("replay", "--verify", "--since", "2h").status == 2


def test_a_policy_is_tried_between_rounds_too(empty):
    """The recorded policy saw nothing to do here, so there is no round to go by."""

    async def record(database):
        recorder = await Recorder.start(database, node("a"), running("web", ["a", "a"]))
        await recorder.put(node("b"), after=100)
        await recorder.put(node("b", cordoned=True), after=100)

    empty.run(record)
    [proposed] = empty.json("replay", "--enable", "RemoveDuplicates")["pods"]
    assert (proposed["verdict"], proposed["proposed"]["to"]) == ("only-new", "b")
    assert empty.json("replay", "--policy", "recommended")["pods"] == [proposed]


def test_a_dry_run_is_what_held_the_recorded_side(empty, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY)
    empty.run(lambda database: record_homecoming(database, apply=False))
    [pod] = empty.json("replay", "--policy", policy)["pods"]
    assert (pod["pod"], pod["verdict"], pod["held"]) == ("db-0", "only-new", "dry-run")
