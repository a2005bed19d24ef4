"""`roost replay --verify`, from its start to its end, on the journal that ingest wrote."""

import json

from benchmarks.ingest import ingested
from benchmarks.lab import Lab
from benchmarks.measure import Figures, expect, run_measured
from roost.sandbox.services import ROOST


def run(lab: Lab) -> Figures:
    hub = lab.shared(ingested).hub
    command = [*ROOST, "replay", "--verify", hub.database, "--output=json"]
    done = run_measured(hub.supervisor, command)
    report = json.loads(done.output)
    entries, snapshots = (report["clusters"][0][key] for key in ("entries", "snapshots_checked"))
    expect("verified", report["verified"], True)
    expect("entries", entries, hub.number("SELECT count(*) FROM journal"))
    rate = entries / done.cost["wall_s"]
    return done.cost | {"entries": entries, "snapshots": snapshots, "rate": rate}
