"""Looking at a deployed roost's pauses."""

from tests.support import manifests as m

HOME = m.prefers(m.HOSTNAME, "home")


def until_view(roost, holds, what, name="default"):
    def reached():
        views = roost.json("clusters", roost.storage)["clusters"]
        return next((view for view in views if view["name"] == name and holds(view)), None)

    return roost.wait(reached, what)


def until_held_by(roost, *authors, name="default"):
    """The hub has decided on the misplaced pod, knowing these pauses and no other."""

    def holds(view):
        pauses = [(pause["by"], pause["kept"]) for pause in view["pauses"]]
        known = pauses == [(author, "in-cluster") for author in authors]
        return known and view["fresh"] and view["held"] == {"paused": 1}

    return until_view(roost, holds, f"a pod held by {authors}", name)
