"""`roost plan` on a folder of `tests/data/cases`."""

import json
import subprocess
from pathlib import Path

from roost.sandbox.services import ROOST

CASES = Path(__file__).parents[1] / "data/cases"


def planned_case(name, *options):
    """Each move's pod and destination, and each held pod and its reason."""
    folder = CASES / name
    policy = [f"--policy={path}" for path in folder.glob("policy.yaml")]
    command = [*ROOST, "plan", f"--filename={folder}/cluster.yaml", "-o", "json", *policy, *options]
    planned = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    moves = [(move["pod"], move["to"]) for move in planned["moves"]]
    return moves, [(held["pod"], held["reason"]) for held in planned["held"]]
