"""What the routes share."""

from dataclasses import dataclass

from roost.api.explainer import Explainer
from roost.api.tokens import Tokens
from roost.store.database import Database
from roost.telemetry.health import Readiness


@dataclass
class Hub:
    database: Database
    tokens: Tokens | None
    readiness: Readiness
    explainer: Explainer
    streams: int = 0
    stopping: bool = False
