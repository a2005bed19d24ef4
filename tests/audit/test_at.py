"""`plan --at` and `explain --at` answer from the journal alone."""

from tests.support.recording import record_homecoming

SETTLED = "--at=2026-05-28T20:30:00Z"
NO_PROFILES = "{apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy}"


def planned(site, *options):
    return [(move["pod"], move["to"]) for move in site.json("plan", *options)["moves"]]


def test_plan_and_explain_see_the_cluster_as_it_was(empty):
    empty.run(lambda database: record_homecoming(database, apply=False))
    assert planned(empty, SETTLED) == [("web-0", "home"), ("web-1", "home")]
    assert planned(empty, SETTLED, "--policy=recommended")[0] == ("web-0", "home")
    assert planned(empty, "--at=2026-05-28T20:26:45Z") == []
    assert "PodDisruptionBudget" in empty.roost("explain", "shop/db-0", SETTLED).out
    assert "PodDisruptionBudget" not in empty.roost("explain", "shop/db-0", "--at=2026-05-29").out


def test_a_what_if_on_a_stale_journal_fails_its_check(empty):
    empty.run(lambda database: record_homecoming(database, apply=False))
    question = "what-if", "--with=1:home"
    old = empty.json(*question, "--at=now")
    assert old["all_clear"] and "no rebalancer" in old["stale"] and old["as_of"] < "2026-06"
    assert [empty.roost(*question, "--check", at).status for at in (SETTLED, "--at=now")] == [0, 1]


def test_a_folder_of_policies_gives_the_only_cluster_its_own(site, tmp_path):
    folder = tmp_path / "policies"
    folder.mkdir()
    (folder / "prod.yaml").write_text(NO_PROFILES)
    assert site.json("plan", SETTLED)["held"]
    assert site.json("plan", SETTLED, f"--policy={folder}")["held"] == []
