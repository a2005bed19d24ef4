"""What a Service's clients would see, from every change that the EndpointSlice controller makes."""

import time
from collections import defaultdict

from roost.sandbox.processes import wait_until
from roost.sandbox.watch import GaplessWatch

CONTROLLERS = ("endpointslice", "garbagecollector")


class Endpoints:
    def __init__(self, cluster):
        self._watch = GaplessWatch(cluster.client, cluster.etcd, "EndpointSlice", self._on_slice)
        self._slices = {}
        self._dark_since = {}
        self.ready = {}
        """By Service, like the two below, which count from `wait_ready`."""
        self.fewest = {}
        self.outages = defaultdict(list)
        """The seconds of each spell with no ready endpoint."""

    def __enter__(self):
        self._watch.__enter__()
        return self

    def __exit__(self, *failure):
        try:
            self.catch_up()
        finally:
            self._watch.__exit__(*failure)
        for service, since in self._dark_since.items():
            self.outages[service].append(time.monotonic() - since)

    def catch_up(self):
        wait_until(self._watch.caught_up, "the latest EndpointSlices")

    def wait_ready(self, wanted):
        """Until each Service has that many. The fewest are counted from here."""
        wait_until(lambda: wanted.items() <= dict(self.ready).items(), "the endpoints", 300)
        self.fewest |= wanted

    def _on_slice(self, change):
        if change.item:
            service = change.item["metadata"]["labels"]["kubernetes.io/service-name"]
            count = sum(each["conditions"]["ready"] for each in change.item["endpoints"] or ())
        else:
            service, count = self._slices[change.uid][0], 0
        self._slices[change.uid] = service, count
        ready = self.ready[service] = sum(n for name, n in self._slices.values() if name == service)
        if service not in self.fewest:
            return
        self.fewest[service] = min(self.fewest[service], ready)
        if not ready:
            self._dark_since.setdefault(service, time.monotonic())
        elif service in self._dark_since:
            self.outages[service].append(time.monotonic() - self._dark_since.pop(service))
