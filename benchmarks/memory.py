"""The rebalancer's memory during half an hour of churn. Its events are synthetic."""

import asyncio
import time
from statistics import median

from benchmarks.cases import Case
from benchmarks.churn import Churn
from benchmarks.feed import feeding, full_list
from benchmarks.hub import APPLY, CLUSTER, Hub
from benchmarks.lab import Lab
from benchmarks.measure import Figures, resident_mib
from benchmarks.steady import Steady

_PARTS = 15
_WARMING_PARTS = 5
"""Two minutes each, and ten in all, of thirty."""


def run(lab: Lab, case: Case) -> Figures:
    with Hub(case) as hub:
        figures = asyncio.run(_measure(hub, Steady(lab.nodes, held=case.held), lab.churn_s))
        hub.verify()
    return figures


async def _measure(hub: Hub, cluster: Steady, seconds: float) -> Figures:
    churn, samples = Churn(cluster), [list[float]() for _ in range(_PARTS)]
    async with feeding(hub) as feed:
        await feed.publish(full_list(cluster))
        async with feed.beating(apply=True):
            hub.start_rebalancer(*APPLY)
            await asyncio.to_thread(hub.wait_fresh)
            await asyncio.to_thread(hub.wait_held, {CLUSTER: cluster})
            listed, before, started = feed.published, hub.written(), time.monotonic()
            for batch in churn.paced():
                await feed.publish(change.event() for change in batch)
                if (part := int((time.monotonic() - started) / seconds * _PARTS)) >= _PARTS:
                    break
                samples[part].append(resident_mib(hub.rebalancer.pid))
            written = hub.written().since(before)
            await feed.publish(change.event() for change in churn.rest())
            await asyncio.to_thread(hub.wait_placed, CLUSTER, churn.nodes_by_uid())
            await asyncio.to_thread(hub.wait_held, {CLUSTER: cluster})
            hub.check_undisturbed()
    medians = {n: median(part) for n, part in enumerate(samples, 1) if part}
    warm = [mib for n, mib in medians.items() if n > _WARMING_PARTS]
    return (
        {
            "seconds": seconds,
            "changes": feed.published - listed,
            "snapshots": hub.number("SELECT count(*) FROM snapshots"),
            "least_mib": min(warm),
            "most_mib": max(warm),
            "peak_mib": max(mib for part in samples for mib in part),
        }
        | written.an_entry()
        | {f"part_{n}_mib": mib for n, mib in medians.items()}
    )
