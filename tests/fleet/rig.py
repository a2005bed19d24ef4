"""A hub of two rebalancers and its clusters, all real and each service a process of its own."""

import re
from dataclasses import dataclass, field

import urllib3

from roost.sandbox.watch import is_ready
from tests.support import manifests as m
from tests.support.waiting import wait_until

RATE, RATE_S = 6, 2
LIMITS = [f"--rate={RATE}/{RATE_S}s"]
READY_S = 0.5
REPLICAS = 3
# Where a budget would allow two pods down, only roost keeps it to one.
WORKLOADS = [("web", m.deployment, 1), ("api", m.deployment, 2), ("db", m.stateful_set, 2)]
WAVE = REPLICAS * len(WORKLOADS)


@dataclass
class Site:
    """A cluster whose pods come in waves. A wave's home node is added when it is to move."""

    name: str
    plane: object
    watcher: object = None
    executor: object = None
    waves: int = 0
    away: list = field(default_factory=list)
    """The UID of each pod that has had to go home."""

    def prepare(self, waves):
        self.plane.add([m.node(f"worker-{n}", cpu=64, memory="256Gi") for n in range(3)])
        for wave in range(1, waves + 1):
            home = m.prefers(m.HOSTNAME, f"home-{wave}")
            for prefix, build, unavailable in WORKLOADS:
                app, labels = f"{prefix}-{wave}", {"wave": str(wave)}
                self.plane.client.create(build(app, REPLICAS, labels=labels, affinity=home))
                self.plane.client.create(m.pdb(app, max_unavailable=unavailable))
        wait_until(lambda: sum(map(is_ready, self.plane.pods())) == waves * WAVE, "Ready pods", 150)
        self.plane.kubelet.ready_seconds = READY_S

    def release_wave(self):
        self.waves += 1
        self.away += [pod["metadata"]["uid"] for pod in self._wave()]
        self.plane.add(m.node(f"home-{self.waves}"))

    def evictions(self):
        return self.plane.audit.evictions()

    def remaining(self):
        return len(self.away) - len(self.evictions())

    def is_home(self):
        nodes = [pod["spec"]["nodeName"] for pod in self._wave() if is_ready(pod)]
        return nodes == [f"home-{self.waves}"] * WAVE

    def _wave(self):
        return self.plane.client.list("Pod", labelSelector=f"wave={self.waves}")


class Fleet:
    def __init__(self, roost, broker, postgres, postgres_url):
        self.roost, self.broker, self.postgres, self.url = roost, broker, postgres, postgres_url
        self.sites, self.rebalancers = [], []
        self.failovers_s = []
        self._bus = f"--kafka={broker.bootstrap}"

    def start_hub(self):
        self.roost.command("db", "upgrade", self.roost.storage)
        options = [self.roost.storage, "--kafka-group=faults", "--settle=0", "--apply", *LIMITS]
        self.rebalancers = [self.roost.start("rebalancer", self._bus, *options) for _ in range(2)]

    def join(self, site, *executor_options):
        self.sites.append(site)
        site.watcher = self.start_at(site, "watcher")
        site.executor = self.start_at(site, "executor", *LIMITS, *executor_options)

    def start_at(self, site, service, *options):
        where = [f"--cluster={site.name}", f"--kubeconfig={site.plane.kubeconfig}"]
        return self.roost.start(service, self._bus, *where, *options)

    def wait(self, check, what):
        return self.roost.wait(check, what, timeout=150)

    def gauge(self, rebalancer, name):
        """Its value for each cluster that the rebalancer reports on."""
        try:
            url = f"{self.roost.urls[rebalancer]}/metrics"
            page = urllib3.request("GET", url, retries=False, timeout=10).data.decode()
        except urllib3.exceptions.HTTPError:
            return {}
        found = re.findall(rf'^{name}\{{cluster="(.*)"\}} (.*)', page, re.MULTILINE)
        return {cluster: float(value) for cluster, value in found}

    def held_by(self, rebalancer):
        names = self.gauge(rebalancer, "roost_cluster_fresh")
        return [site for site in self.sites if site.name in names]

    def misplaced(self, site):
        gauges = [self.gauge(each, "roost_misplaced_pods") for each in self.rebalancers]
        return sum(gauge.get(site.name, 0) for gauge in gauges)

    def is_shared_and_deciding(self):
        """A new owner waits for a heartbeat, in which time the other could finish a whole wave."""
        gauges = (self.gauge(each, "roost_cluster_fresh") for each in self.rebalancers)
        shares = [
            [(s.name, fresh[s.name]) for s in self.sites if s.name in fresh] for fresh in gauges
        ]
        return sorted(shares) == sorted([(site.name, 1)] for site in self.sites)

    def view(self, site):
        views = self.roost.json("clusters", self.roost.storage)["clusters"]
        return next(view for view in views if view["name"] == site.name)
