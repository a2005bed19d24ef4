"""A `roost rebalancer` process on Kafka and Postgres, and what it must conclude."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from subprocess import TimeoutExpired

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cases import Case
from benchmarks.disk import WRITTEN, Written
from benchmarks.measure import Run, WrongAnswerError, expect, run_measured
from benchmarks.steady import Steady
from benchmarks.synthetic import REPLICAS
from roost.sandbox.kafka import Kafka
from roost.sandbox.postgres import Postgres
from roost.sandbox.processes import SandboxError, Service, wait_until
from roost.sandbox.services import start_service

CLUSTER = "bench"
APPLY = "--apply", "--rate=1000/m"
_OWN_PODS = "pod LIKE '%service-%'"
"""Those of `Steady`, and none that a benchmark adds."""
_HOLDS = f"""SELECT cluster, left(pod, -6), reason, count(*) FROM holds
    WHERE {_OWN_PODS} GROUP BY 1, 2, 3"""


class Hub(Service):
    """A broker and a database of its own, since a rebalancer takes every cluster on its bus."""

    def __init__(self, case: Case) -> None:
        self.case, self.build = case, case.build

    def start_rebalancer(self, *options: str) -> None:
        # A new group does not wait for the last rebalancer's session to run out.
        group = f"--kafka-group={secrets.token_hex(4)}"
        arguments = [self.bus, group, self.database, *self.build.options, "--settle=0", *options]
        self.rebalancer, self._url = start_service(
            self.supervisor, "rebalancer", *arguments, roost=self.build.roost
        )

    def metric(self, name: str) -> float:
        """The sum of a rebalancer's metric over its labels; 0 until it serves them."""
        self.rebalancer.ensure_running()
        with suppress(urllib3.exceptions.HTTPError):
            page = urllib3.request("GET", f"{self._url}/metrics", retries=False, timeout=30).data
            families = text_string_to_metric_families(page.decode())
            return sum(s.value for family in families for s in family.samples if s.name == name)
        return 0

    def wait(self, check: Callable[[], object], what: str) -> None:
        def checked() -> object:
            self.rebalancer.ensure_running()
            return check()

        wait_until(checked, what, self.build.patience_s)

    def _wait_gently(self, check: Callable[[], object], what: str) -> None:
        """For a check that reads a whole table, and would otherwise take a core from the hub."""

        def rested() -> object:
            started = time.monotonic()
            return check() or time.sleep(2 * (time.monotonic() - started))

        self.wait(rested, what)

    def wait_fresh(self) -> None:
        self.wait(lambda: self.metric("roost_cluster_fresh"), "a complete picture")

    def wait_held(self, clusters: dict[str, Steady]) -> None:
        """Until each misplaced pod, and no other, is held for its true reason.

        The baseline has fewer strategies and other reasons, so it need only have named some.
        """
        right = {
            (name, workload, str(reason)): REPLICAS
            for name, cluster in clusters.items()
            for workload, reason in cluster.reasons.items()
        }
        if self.case.is_baseline:
            misplaced = {key[:2] for key in right}
            self._wait_gently(lambda: self._holds() or not right, "held pods")
            self._wait_gently(lambda: {key[:2] for key in self._holds()} <= misplaced, "no others")
            return
        try:
            self._wait_gently(lambda: self._holds() == right, "the right holds")
        except SandboxError as error:
            wrong = sorted(self._holds().items() ^ right.items())
            raise WrongAnswerError(f"{error} {len(wrong)} differ: {wrong[:6]}") from None

    def wait_placed(self, cluster: str, nodes_by_uid: dict[str, str]) -> None:
        query = f"""SELECT uid, node, ready FROM placements
            WHERE cluster = '{cluster}' AND {_OWN_PODS}"""
        right = {(uid, node, "t") for uid, node in nodes_by_uid.items()}
        self._wait_gently(
            lambda: set(self.rows(query)) == right, f"the pods of {cluster} to be right"
        )

    def check_undisturbed(self) -> None:
        """It moved none of the cluster's own pods, and never had to start over."""
        expect("moves", self.rows(f"SELECT pod, strategy FROM moves WHERE {_OWN_PODS}"), [])
        expect("reloads of a cluster", self.metric("roost_cluster_failures_total"), 0)

    def verify(self) -> Run:
        """Stops the rebalancer, and has the same build replay all that it journalled."""
        self.rebalancer.stop()
        verify = ["--verify"] if self.case.verify else []
        command = [*self.build.roost, "replay", *verify, self.database, "--output=json"]
        limit_s = 4 * self.build.patience_s if self.case.is_baseline else None
        try:
            done = run_measured(self.supervisor, command, timeout=limit_s)
        except TimeoutExpired as late:
            raise SandboxError(f"Gave up on replay --verify after {late.timeout:g} s.") from None
        report = json.loads(done.output)
        expect("verified", report["verified"], self.case.verify)
        entries = sum(cluster["entries"] for cluster in report["clusters"])
        expect("replayed entries", entries, self.written().entries)
        return done

    def written(self) -> Written:
        return Written(*map(int, self.rows(WRITTEN)[0]))

    def number(self, query: str) -> int:
        return int(self.postgres.sql(self.database_url, query) or 0)

    def rows(self, query: str) -> list[tuple[str, ...]]:
        lines: Iterable[str] = self.postgres.sql(self.database_url, query).splitlines()
        return [tuple(line.split("|")) for line in lines]

    def _holds(self) -> Counter[tuple[str, ...]]:
        return Counter({row[:3]: int(row[3]) for row in self.rows(_HOLDS)})

    def _start(self, stack: ExitStack) -> None:
        self.kafka = stack.enter_context(Kafka())
        self.postgres = stack.enter_context(Postgres(fsync=True))
        self.database_url = self.postgres.create_database()
        self.bus, self.database = (
            f"--kafka={self.kafka.bootstrap}",
            f"--database={self.database_url}",
        )
        self.supervisor.run([*self.build.roost, "db", "upgrade", self.database])
