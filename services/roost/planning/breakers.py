"""Moves that keep failing stop their namespace, and those of several namespaces the cluster."""

from collections.abc import Container

from msgspec.structs import replace

from roost.journal.consequences import Breaker, Failures

FAILURES = 3
"""Workloads for a namespace's breaker, and namespaces for the cluster's."""
RETRY_S = 1800


def after_failure(breaker: Breaker, workload: str, now: float) -> Breaker:
    namespace = _namespace(workload)
    own = breaker.namespaces.get(namespace, Failures())
    own = _failed(own, [each for each in own.failed if each != workload], workload, now)
    others = [each for each in breaker.failed if _namespace(each) != namespace]
    whole = _failed(breaker, others, workload, now)
    return Breaker(whole.failed, whole.opened_at, breaker.namespaces | {namespace: own})


def after_landing(breaker: Breaker, namespace: str, began_at: float) -> Breaker:
    """A move that was already under way when a breaker opened is not its trial."""
    namespaces = {
        name: own
        for name, own in breaker.namespaces.items()
        if name != namespace or not _is_closed_by(own, began_at)
    }
    return replace(
        Breaker() if _is_closed_by(breaker, began_at) else breaker, namespaces=namespaces
    )


def without_forgotten(breaker: Breaker, remembered: Container[str]) -> Breaker:
    """A namespace may never have another move, which alone would close its breaker."""
    namespaces = {
        name: own
        for name, own in breaker.namespaces.items()
        if any(workload in remembered for workload in own.failed)
    }
    return replace(breaker, namespaces=namespaces)


def _failed(breaker: Failures, earlier: list[str], workload: str, now: float) -> Failures:
    failed = (*earlier, workload)[-FAILURES:]
    opens = len(failed) == FAILURES or breaker.opened_at is not None
    return Failures(failed, now if opens else None)


def _is_closed_by(breaker: Failures, began_at: float) -> bool:
    return breaker.opened_at is None or began_at > breaker.opened_at


def _namespace(workload: str) -> str:
    return workload.partition("/")[0]
