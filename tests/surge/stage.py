"""Real Deployments that start on the node `away` and would rather be at `home`."""

import sys
import time

from roost.domain.markers import RELEASED
from roost.sandbox.watch import is_ready
from tests.support import manifests as m
from tests.support.deployed import EAGER

HOME = m.prefers(m.HOSTNAME, "home")
SURGE = [*EAGER, "--surge"]
NEVER = float("inf")


def impatient(seconds):
    """The command line of a roost that waits this long for a replacement, not ten minutes."""
    shorten = f"from roost.planning.steps import move_ends; move_ends.STUCK_AFTER_S = {seconds}"
    return sys.executable, "-c", f"{shorten}; from roost.cli.main import main; main()"


def is_released(pod):
    return RELEASED in pod["metadata"].get("annotations", {})


def controller(pod):
    owners = pod["metadata"].get("ownerReferences", ())
    return next((owner["kind"] for owner in owners if owner.get("controller")), None)


class Stage:
    def __init__(self, cluster, roost):
        self.cluster, self.roost = cluster, roost
        self.kubeconfig = f"--kubeconfig={cluster.kubeconfig}"
        self.replicas = {}

    def wait(self, check, what, timeout=90):
        def without_crash():
            for process in self.roost.urls:
                assert "Traceback" not in process.log.read_text()
            time.sleep(0.1)
            return check()

        return self.roost.wait(without_crash, what, timeout)

    def deploy(self, app, replicas=1, spec=None, **options):
        deployment = m.deployment(app, replicas, **{"affinity": HOME} | options)
        deployment["spec"] |= spec or {}
        self.cluster.client.create(deployment)
        self.cluster.client.create(m.service(app))
        self.replicas[app] = replicas

    def open_home(self):
        """Gives the first pods, by UID."""
        self.wait(lambda: self.census() == self.replicas, "the first pods")
        self.cluster.node_up("home")
        return {pod["metadata"]["uid"]: pod for pod in self.cluster.pods()}

    def run(self, *options):
        process = self.roost.start_run(self.cluster, *SURGE, *options)
        self.roost.wait_ready(process)
        return process

    def released(self):
        return sorted(p["metadata"]["labels"]["app"] for p in self.cluster.pods() if is_released(p))

    def wait_released(self, *apps):
        """Until each has a released pod and a replacement."""

        def surging():
            names = [pod["metadata"]["labels"]["app"] for pod in self.cluster.pods()]
            more = all(names.count(app) > self.replicas[app] for app in apps)
            return more and self.released() == sorted(apps)

        self.wait(surging, "the pods to be released")

    def census(self):
        """Pods by app, once all are Ready and none lacks its controller."""
        pods = self.cluster.pods()
        if not all(is_ready(pod) and controller(pod) and not is_released(pod) for pod in pods):
            return None
        apps = [pod["metadata"]["labels"]["app"] for pod in pods]
        return {app: apps.count(app) for app in self.replicas}

    def wait_at_rest(self):
        self.wait(lambda: self.census() == self.replicas, "every workload to be whole")

    def wait_home(self, *apps):
        def home():
            pods = [p for p in self.cluster.pods() if p["metadata"]["labels"]["app"] in apps]
            there = all(pod["spec"].get("nodeName") == "home" for pod in pods)
            return there and self.census() == self.replicas

        self.wait(home, "the pods to come home", 200)

    def evicted(self):
        """The app of each evicted pod."""
        return sorted(each.pod.rsplit("-", 2)[0] for each in self.cluster.audit.evictions())

    def wait_ended(self, count=1):
        def ended():
            moves = self.roost.moves()
            going = any(move["state"] in ("planned", "released", "evicted") for move in moves)
            return len(moves) >= count and not going and moves

        return self.wait(ended, "the moves to end")

    def verify(self):
        self.roost.command("replay", "--verify", self.roost.storage)
