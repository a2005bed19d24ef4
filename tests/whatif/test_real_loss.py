"""A what-if's answer, beside what Kubernetes does when the nodes are really removed."""

from roost.sandbox.processes import wait_until
from tests.support import manifests as m
from tests.support.losses import add_like, app_of, app_pods, is_refused, lose, ready_by_app, what_if
from tests.support.manifests import ZONE, node, running


def scene():
    """Sizes and pools leave the scheduler no choice, in whatever order the pods arrive."""
    pool = {"pool": "fast"}
    db = running("db", ["lost-1"], "StatefulSet", volumes=[m.mounts("data")])
    urgent = running("urgent", ["lost-2"], cpu="2", nodeSelector=pool, priorityClassName="high")
    fixed = {"nodeSelector": {"pool": "plain"}}
    return [
        m.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
        *(node(f"lost-{n}", 16, zone="a", labels=pool) for n in (1, 2)),
        node("plain", 4, zone="b", labels={"pool": "plain"}),
        node("fast", 2, zone="b", labels=pool),
        m.volume("disk", "data", zone="a"),
        m.claim("data", "disk"),
        *db,
        *urgent,
        *running("cache", ["fast"], cpu="1", nodeSelector=pool),
        *running("web", ["lost-1", "lost-2", "plain"], **fixed),
        *running("big", ["lost-1", "lost-2"], cpu="3", **fixed),
        m.pdb("web", min_available=2),
        m.pdb("big", max_unavailable=2),
        m.pod("bare", "lost-1", labels={"app": "bare"}),
    ]


def test_the_scheduler_does_what_was_foretold_and_the_missing_nodes_are_enough(cluster):
    cluster.add(objects := scene())
    wait_until(lambda: ready_by_app(cluster).total() == 9, "the scene")
    answer = what_if(cluster, f"--without={ZONE}=a")
    stranded = sorted(map(app_of, answer["stranded"]))
    assert stranded == ["big", "cache", "db"] and not answer["at_risk"]
    placed = [("web", "plain"), *((app_of(move), move["to"]) for move in answer["moves"])]
    foretold = sorted([*placed, *((app, "nowhere") for app in stranded)])

    down, broken = lose(cluster, answer["lost_nodes"])
    # The victim may or may not have been preempted by then.
    assert down - {"cache"} == set(map(app_of, answer["down"])) == {"bare", "big", "db", "urgent"}
    assert broken == {each["name"] for each in answer["budgets"]} == {"web"}

    def places():
        return sorted(
            (p["metadata"]["labels"]["app"], p["spec"].get("nodeName", is_refused(p) * "nowhere"))
            for p in app_pods(cluster)
        )

    wait_until(lambda: places() == foretold, f"the pods to end as {foretold}")

    models = {each["metadata"]["name"]: each for each in objects if each["kind"] == "Node"}
    for each in answer["missing_nodes"]:
        add_like(cluster, models[each["like"]], each["count"], [])
    left = [app_of(each) for each in answer["stranded"] if not each["curable"]]
    assert left == ["db"] and sum(each["count"] for each in answer["missing_nodes"]) == 2
    wait_until(
        lambda: [app for app, place in places() if place in ("", "nowhere")] == left,
        "the new nodes to take the stranded pods",
    )
