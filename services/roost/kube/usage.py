"""One reading of measured usage."""

import msgspec

from roost.domain.errors import UnavailableError
from roost.domain.usage import UsageQueries
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES, Resource
from roost.kube.decode.reading import decode_object, scrubbed
from roost.kube.errors import ApiError
from roost.kube.listing import Receiver, list_all
from roost.kube.prometheus import query_percent

SAMPLED = tuple(resource for resource in RESOURCES.values() if resource.sampled_as)
_QUERY_RESULT = RESOURCES["QueryResult"]


def is_needed(resource: Resource, queries: UsageQueries) -> bool:
    if resource is _QUERY_RESULT:
        return queries.prometheus is not None and bool(queries.promql)
    return queries.metrics_api


async def read_samples(
    client: KubeClient, queries: UsageQueries, resource: Resource, receive: Receiver
) -> None:
    if resource is _QUERY_RESULT and queries.prometheus:
        for query in queries.promql:
            percent = await query_percent(client, queries.prometheus, query)
            record = {"metadata": {"name": query}, "percent": percent}
            receive(resource, [decode_object(resource, scrubbed(msgspec.json.encode(record)))])
        return
    try:
        await list_all(client, resource, receive)
    except ApiError as error:
        if error.status not in (404, 503):
            raise
        raise UnavailableError(
            "the policy needs the metrics API, which the cluster does not serve; "
            "install or repair metrics-server"
        ) from None


async def read_needed_samples(
    client: KubeClient, queries: UsageQueries, receive: Receiver
) -> set[str]:
    """Gives the kinds that were read."""
    needed = [resource for resource in SAMPLED if is_needed(resource, queries)]
    for resource in needed:
        await read_samples(client, queries, resource, receive)
    return {resource.kind for resource in needed}
