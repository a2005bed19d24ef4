"""Measured usage: the metrics API's objects, and roost's record of a Prometheus query."""

from roost.domain.facts import NodeUsage, PodUsage, QueryResult
from roost.domain.quantities import CPU, MEMORY, Resources, parse_quantity, to_amount
from roost.kube.decode.meta import Int32, Manifest, Part, Quantities


class NodeMetricsManifest(Manifest, frozen=True):
    usage: Quantities = {}


class ContainerMetrics(Part, frozen=True):
    usage: Quantities = {}


class PodMetricsManifest(Manifest, frozen=True):
    containers: tuple[ContainerMetrics, ...] = ()


class QueryResultManifest(Manifest, frozen=True):
    percent: dict[str, Int32] = {}


def node_usage(manifest: NodeMetricsManifest) -> NodeUsage:
    return NodeUsage(manifest.metadata.name, _total([manifest.usage]))


def pod_usage(manifest: PodMetricsManifest) -> PodUsage:
    usage = _total([container.usage for container in manifest.containers])
    return PodUsage(manifest.metadata.home, manifest.metadata.name, usage)


def query_result(manifest: QueryResultManifest) -> QueryResult:
    return QueryResult(manifest.metadata.name, manifest.percent)


def _total(parts: list[Quantities]) -> Resources:
    return {
        name: sum(to_amount(name, parse_quantity(str(part.get(name, 0)))) for part in parts)
        for name in (CPU, MEMORY)
    }
