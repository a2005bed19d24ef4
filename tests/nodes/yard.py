"""Real nodes and Deployments, and roost as an operator runs it on them."""

from roost.domain.markers import OWN_PREFIX
from tests.support import manifests as m
from tests.surge.stage import Stage


class Yard(Stage):
    def place(self, app, placement, **options):
        self.cluster.add(m.running(app, list(placement), **options))
        self.replicas[app] = len(placement)

    def start_drain(self, *arguments):
        options = self.kubeconfig, self.roost.storage, "--apply", "--rate=1000/m"
        return self.roost.start("drain", *arguments, *options)

    def ended(self, process):
        """Its exit status and all that it said."""
        self.wait(lambda: not process.running, "the command to end")
        return process.wait(), process.log.read_text()

    def drain(self, *arguments):
        return self.ended(self.start_drain(*arguments))

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.cluster.client.list("Node")}

    def cordoned(self):
        return sorted(n for n, node in self.nodes().items() if node["spec"].get("unschedulable"))

    def marks(self):
        """roost's labels, annotations and taints, by node."""
        found = {}
        for name, node in self.nodes().items():
            keys = [*node["metadata"].get("labels", ()), *node["metadata"].get("annotations", ())]
            keys += [taint["key"] for taint in node["spec"].get("taints", ())]
            if own := {key.removeprefix(OWN_PREFIX) for key in keys if key.startswith(OWN_PREFIX)}:
                found[name] = own
        return found

    def on(self, node):
        pods = [pod for pod in self.cluster.pods() if pod["spec"].get("nodeName") == node]
        return sorted(pod["metadata"]["name"] for pod in pods)

    def evictions(self):
        return sorted(each.pod for each in self.cluster.audit.evictions())

    def kill_at(self, process, *moments):
        """It is killed and started again as each comes true."""
        for moment in moments:
            self.wait(moment, "the next moment for a kill")
            process.stop()
            process.start()

    def a_pod_is_ending(self):
        return any("deletionTimestamp" in pod["metadata"] for pod in self.cluster.pods())
