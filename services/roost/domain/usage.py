"""Which measured usage to read, and from where."""

from collections.abc import Callable

from roost.domain.facts import KubeDescheduler
from roost.domain.value import Value


class PrometheusSource(Value, frozen=True):
    url: str
    token_secret: tuple[str, str] | None = None
    """Namespace and name. Without it the service account's token is used."""


class UsageQueries(Value, frozen=True):
    metrics_api: bool = False
    prometheus: PrometheusSource | None = None
    promql: tuple[str, ...] = ()


QueriesOf = Callable[[KubeDescheduler | None], UsageQueries]
"""The queries follow from the policy, which may be the cluster's own KubeDescheduler."""
