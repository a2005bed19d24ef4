"""`roost replay --verify`, from its start to its end, on the journal that ingest wrote."""

import json

from benchmarks.ingest import ingested
from benchmarks.lab import Lab
from benchmarks.measure import Figures


def run(lab: Lab) -> Figures:
    done = lab.of_case(ingested).replay
    [report] = json.loads(done.output)["clusters"]
    entries, snapshots = report["entries"], report["snapshots_checked"]
    rate = entries / done.cost["wall_s"]
    return done.cost | {"entries": entries, "snapshots": snapshots, "rate": rate}
