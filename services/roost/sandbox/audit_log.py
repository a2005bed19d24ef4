"""What the API server says was asked of it. Count evictions here, not in roost's own records."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from roost.sandbox.manifests import Json

_EVICTIONS = [{"group": "", "resources": ["pods/eviction"]}]


def audit_policy(ignored_users: list[str]) -> Json:
    return {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived", "ResponseStarted"],
        "rules": [
            {"level": "Request", "resources": _EVICTIONS},
            {"level": "None", "users": ["system:apiserver", *ignored_users]},
            {"level": "Metadata"},
        ],
    }


@dataclass(frozen=True)
class Eviction:
    """One call of the Eviction API. `uid` is its precondition, and `code` the HTTP answer."""

    time: datetime
    namespace: str
    pod: str
    uid: str | None
    code: int
    dry_run: bool
    user: str


class AuditLog:
    """The finished requests since the last `clear`, without those of the sandbox's own parts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._start = 0

    def clear(self) -> None:
        self._start = self.path.stat().st_size

    def requests(self) -> list[Json]:
        """Audit events, with `verb`, `objectRef`, `user` and `responseStatus`."""
        with self.path.open("rb") as log:
            log.seek(self._start)
            return [msgspec.json.decode(line) for line in log if line.endswith(b"\n")]

    def eviction_calls(self) -> list[Eviction]:
        """Every call, including refusals and dry runs."""
        return [
            _eviction(event)
            for event in self.requests()
            if event.get("objectRef", {}).get("subresource") == "eviction"
        ]

    def evictions(self) -> list[Eviction]:
        """The calls that really evicted a pod."""
        return [call for call in self.eviction_calls() if call.code < 300 and not call.dry_run]


def _eviction(event: Json) -> Eviction:
    options = event.get("requestObject", {}).get("deleteOptions", {})
    return Eviction(
        time=datetime.fromisoformat(event["requestReceivedTimestamp"]),
        namespace=event["objectRef"]["namespace"],
        pod=event["objectRef"]["name"],
        uid=options.get("preconditions", {}).get("uid"),
        code=event["responseStatus"]["code"],
        dry_run=bool(options.get("dryRun")) or "dryRun=" in event["requestURI"],
        user=event["user"]["username"],
    )
