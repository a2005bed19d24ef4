"""Small clusters built from manifests, and placements read by node name."""

from roost.domain.facts import REQUIRED_KINDS
from roost.scheduling.cluster import Cluster
from roost.scheduling.config import Profile, SchedulerConfig
from roost.scheduling.scheduler import Scheduler
from tests.support.facts import fact_from_manifest
from tests.support.manifests import pod


class Scene:
    def __init__(self, *manifests, version=(1, 34), listed=REQUIRED_KINDS, **profile):
        self.cluster = Cluster()
        self.cluster.version, self.cluster.listed = version, set(listed)
        self.scheduler = Scheduler(self.cluster, SchedulerConfig((Profile(**profile),)))
        self.add(*manifests)

    def add(self, *manifests):
        for manifest in manifests:
            self.cluster.put(fact_from_manifest(manifest))

    def place(self, **options):
        """The options are those of `pod`."""
        pending = fact_from_manifest(pod("new", **options))
        return self.scheduler.place(
            pending.shape, uid=pending.uid, nominated_node=pending.nominated_node
        )

    def names(self, mask):
        return "".join(self.cluster.nodes.names[row] for row in mask.nonzero()[0])

    def fits(self, **options):
        """The one-letter names of the feasible nodes, joined."""
        return self.names(self.place(**options).fits)

    def scores(self, plugin, **options):
        scores = self.place(**options).scores.get(plugin)
        return None if scores is None else scores.tolist()


def shape(**options):
    return fact_from_manifest(pod("new", **options)).shape


def app(name, node=None, label="web", **options):
    return pod(name, node, labels={"app": label}, **options)


def container(name="app", image="app:1", **keys):
    return {"name": name, "image": image, **keys}
