"""A dozen outage-and-return scenes that can be played side by side.

Each has nodes of its own: `<scene>-a`, `-b` and `-c`, and the preferred `<scene>-home`.
"""

from types import SimpleNamespace

from tests.support import manifests as m


def scene(name, placement, goes_home, *, home=None, extra=(), affinity=None, **options):
    labels = {"scene": name}
    nodes = [m.node(f"{name}-{letter}", labels=labels) for letter in "abc"]
    workload = m.running(
        name,
        [f"{name}-{letter}" for letter in placement],
        nodeSelector=labels,
        affinity=m.affinities(m.prefers(m.HOSTNAME, f"{name}-home"), affinity or {}),
        **options,
    )
    return SimpleNamespace(
        name=name,
        replicas=len(placement),
        goes_home=goes_home,
        objects=[*nodes, m.node(f"{name}-home", labels=labels, **(home or {})), *extra, *workload],
    )


def container(name, **fields):
    return {"name": name, "image": "example.com/app:1", **fields}


SIDECAR = container("proxy", restartPolicy="Always", resources={"requests": {"cpu": "900m"}})
SCENES = [
    scene("budget", "aabbcc", 6, extra=[m.pdb("budget", min_available=4)]),
    scene("stateful", "abc", 3, kind="StatefulSet"),
    scene("lone", "a", 1),
    scene("cordoned", "abc", 0, home={"cordoned": True}),
    scene("room", "abcabcabca", 2, home={"cpu": "1"}, cpu="500m"),
    scene(
        "ports",
        "abc",
        1,
        containers=[container("app", ports=[{"containerPort": 80, "hostPort": 80}])],
    ),
    scene("apart", "abc", 1, affinity=m.avoids("apart")),
    scene("spread", "aabbcc", 2, topologySpreadConstraints=[m.spread("spread", m.HOSTNAME)]),
    scene("sidecar", "abc", 2, home={"cpu": "2"}, initContainers=[SIDECAR]),
    scene("shunned", "abc", 0, home={"taints": [m.taint("busy", effect="PreferNoSchedule")]}),
    scene("empty", "ab", 2, home={"cpu": 0}, cpu=None, memory=None),
    scene("closed", "ab", 0, extra=[m.pdb("closed", min_available=2)]),
]
