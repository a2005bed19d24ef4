"""What the routes share."""

from dataclasses import dataclass

from roost.api.counts import Counts
from roost.api.explainer import Explainer
from roost.api.tokens import Tokens
from roost.runtime.health import Readiness
from roost.store.database import Database


@dataclass
class Hub:
    database: Database
    tokens: Tokens | None
    readiness: Readiness
    explainer: Explainer
    counts: Counts
    streams: int = 0
    stopping: bool = False
