"""What the routes share."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from litestar.exceptions import TooManyRequestsException

from roost.api.counts import Counts
from roost.api.explainer import Explainer
from roost.api.tokens import Tokens
from roost.runtime.health import Readiness
from roost.runtime.metrics_token import MetricsToken
from roost.store.database import Database


@dataclass
class Hub:
    database: Database
    tokens: Tokens | None
    readiness: Readiness
    explainer: Explainer
    counts: Counts
    metrics_token: MetricsToken | None = None
    streams: int = 0
    stopping: bool = False
    under_way: Counter[str] = field(default_factory=Counter)

    @contextmanager
    def one_of(self, most: int, dear_requests: str) -> Iterator[None]:
        if self.under_way[dear_requests] >= most:
            raise TooManyRequestsException(
                f"{most} {dear_requests} are under way already", headers={"Retry-After": "5"}
            )
        self.under_way[dear_requests] += 1
        try:
            yield
        finally:
            self.under_way[dear_requests] -= 1
