"""One reading of the measured usage that a policy needs."""

import msgspec

from roost.domain.errors import UnavailableError
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES, Resource
from roost.kube.decode.reading import decode_object, scrubbed
from roost.kube.errors import ApiError
from roost.kube.listing import Receiver, list_all
from roost.kube.prometheus import query_percent
from roost.policy.model import LowNodeUtilization, Policy

SAMPLED = tuple(resource for resource in RESOURCES.values() if resource.sampled_as)
_QUERY_RESULT = RESOURCES["QueryResult"]


def is_needed(resource: Resource, policy: Policy) -> bool:
    if resource is _QUERY_RESULT:
        return policy.prometheus is not None and bool(_queries(policy))
    return any(rule.metrics for rule in _rules(policy))


async def read_samples(
    client: KubeClient, policy: Policy, resource: Resource, receive: Receiver
) -> None:
    if resource is _QUERY_RESULT and policy.prometheus:
        for query in _queries(policy):
            percent = await query_percent(client, policy.prometheus, query)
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


async def read_needed_samples(client: KubeClient, policy: Policy, receive: Receiver) -> set[str]:
    """Gives the kinds that were read."""
    needed = [resource for resource in SAMPLED if is_needed(resource, policy)]
    for resource in needed:
        await read_samples(client, policy, resource, receive)
    return {resource.kind for resource in needed}


def _rules(policy: Policy) -> list[LowNodeUtilization]:
    rules = (rule for profile in policy.profiles for rule in profile.rules)
    return [rule for rule in rules if isinstance(rule, LowNodeUtilization)]


def _queries(policy: Policy) -> list[str]:
    return sorted({rule.query for rule in _rules(policy) if rule.query})
