"""Do roost and descheduler evict the same pods?

    python -m benchmarks.victims PATH/TO/descheduler [SCENE ...]

Each program gets a fresh copy of each scene on one real control plane, the same flags and
descheduler's rights. Victims come from the audit log. Exits 1 on a difference that is not listed.
"""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.victim_scenes import SCENES, SCHEDULER
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.processes import LOOPBACK, free_port
from tests.migration.account import DESCHEDULER, descheduler_account
from tests.support.policies import document

_AGE_S = 3
"""The scenes' age limits are one second, which descheduler compares in whole seconds."""


def victims(cluster, program, scene):
    """How many pods of each workload were evicted from each node."""
    cluster.reset()
    kubeconfig = descheduler_account(cluster)
    cluster.add(*scene.objects)
    time.sleep(_AGE_S)
    staged = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in cluster.pods()}
    policy = cluster.folder / "policy.json"
    policy.write_text(json.dumps(document({scene.plugin: scene.args})))
    flags = [f"--policy-config-file={policy}", f"--kubeconfig={kubeconfig}"]
    flags += [f"--bind-address={LOOPBACK}", f"--secure-port={free_port()}"]
    cluster.supervisor.run([*program, *flags], timeout=300)
    return Counter(
        f"{each.pod.rpartition('-')[0]} on {staged.get(each.pod, 'a new node')}"
        for each in cluster.audit.evictions()
    )


def _words(counts):
    return ", ".join(f"{count} `{what}`" for what, count in sorted(counts.items())) or "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("descheduler", type=Path, help="a built descheduler")
    parser.add_argument("scenes", nargs="*", help=f"any of {', '.join(SCENES)}")
    given = parser.parse_args()
    if not given.descheduler.is_file():
        parser.error(f"{given.descheduler} is no file; give the path of a built descheduler")
    if unknown := set(given.scenes) - SCENES.keys():
        parser.error(f"there is no scene {min(unknown)}")
    surprises = 0
    print("| Scene | descheduler | roost | Verdict |\n|---|---|---|---|")
    with ControlPlane(scheduler_config=SCHEDULER) as cluster:
        profiles = cluster.folder / "profiles.json"
        profiles.write_text(json.dumps(SCHEDULER))
        for name in given.scenes or SCENES:
            scene = SCENES[name]
            theirs = victims(cluster, [given.descheduler.resolve()], scene)
            ours = victims(cluster, [*DESCHEDULER, f"--scheduler-config={profiles}"], scene)
            # A scene in which descheduler evicts nothing shows nothing.
            expected = bool(theirs) and (theirs != ours) == bool(scene.deliberate)
            surprises += not expected
            verdict = (scene.deliberate or "same") if expected else "UNEXPECTED"
            print(f"| {name} | {_words(theirs)} | {_words(ours)} | {verdict} |", flush=True)
    sys.exit(1 if surprises else 0)


if __name__ == "__main__":
    main()
