"""A resume is for the pauses that stood when it was asked for, and shows until it is taken."""

import time

from roost.store.ownership import Ownership
from roost.store.requests import Action, submit
from roost.store.resuming import submit_resume
from roost.store.status import list_clusters

PROD = "/api/v1/clusters/prod"


async def test_a_resume_names_its_pauses_or_is_for_all_that_stand(api):
    for reason in "disks", "incident":
        await api.post(f"{PROD}/pause", json={"reason": reason})
    first, second = (await api.get(PROD)).json()["pauses"]
    assert (first["why"], first["kept"], bool(first["at"])) == ("disks", "stored", True)
    named = (await api.post(f"{PROD}/resume", json={"pauses": [first["id"]]})).json()
    assert (named["lifts"], named["leaves"]) == ([first], [second])
    refused = await api.post(f"{PROD}/resume", json={"pauses": ["gone"]})
    assert (refused.status_code, second["id"] in refused.json()["detail"]) == (409, True)
    assert (await api.post(f"{PROD}/resume", json={"pause": []})).status_code == 400

    plain = await api.post(f"{PROD}/resume")
    assert (plain.status_code, plain.json()["action"]) == (202, "resume")
    await api.post(f"{PROD}/pause", json={"reason": "later"})
    stored = (await api.get(PROD)).json()["stored_resumes"]
    assert [each["pauses"] for each in stored] == [[first["id"]], [first["id"], second["id"]]]


async def test_a_cluster_that_joins_gets_every_standing_pause_of_the_fleet(database):
    async def join(name):
        await Ownership.claim(database, name)
        [view] = await list_clusters(database, time.time(), name)
        return view

    for author in "ana", "bo":
        await submit(database, Action.PAUSE, None, author, "", time.time())
    assert [pause.by for pause in (await join("early")).pauses] == ["ana", "bo"]
    assert len((await submit_resume(database, None, "cy", "", time.time())).lifts) == 2
    late = await join("late")
    assert (late.pauses, late.stored_resumes) == ([], [])
