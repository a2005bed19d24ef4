"""The report, on the clusters and namespaces that the caller may see."""

import asyncio
import time
from typing import Annotated

from litestar import Response, get
from litestar.params import QueryParameter

from roost.api.access import unseen_cluster
from roost.api.hub import Hub
from roost.api.routes import Call, Namespace, Shared, Time
from roost.api.scoping import SCOPED
from roost.api.tokens import Caller
from roost.audit.report.compiling import compile_report
from roost.audit.report.figures import Report
from roost.audit.report.page import render
from roost.audit.report.span import report_span
from roost.domain.scope import Scope
from roost.store.queries import cluster_names

MOST_AT_ONCE = 4

OnlyCluster = Annotated[str | None, QueryParameter(description="Only this cluster.")]


@get("/report", opt=SCOPED)
async def report(
    request: Call,
    hub: Shared,
    cluster: OnlyCluster = None,
    namespace: Namespace = None,
    since: Time = None,
    until: Time = None,
) -> Report:
    """Moves, downtime, nodes freed and the commonest holds. Seven days by default."""
    return await _compile(hub, request.user, cluster, namespace, since, until)


@get("/report.html", opt=SCOPED, media_type="text/html")
async def report_page(
    request: Call,
    hub: Shared,
    cluster: OnlyCluster = None,
    namespace: Namespace = None,
    since: Time = None,
    until: Time = None,
) -> Response[str]:
    """The same as one HTML file, to be saved."""
    whole = await _compile(hub, request.user, cluster, namespace, since, until)
    page = await asyncio.to_thread(render, request.user.scope.veil(whole))
    saved = f'attachment; filename="roost-report-{whole.until:%Y-%m-%d}.html"'
    return Response(page, media_type="text/html", headers={"Content-Disposition": saved})


async def _compile(
    hub: Hub,
    caller: Caller,
    cluster: str | None,
    namespace: str | None,
    since: str | None,
    until: str | None,
) -> Report:
    now = time.time()
    span = report_span(since, until, now)
    with hub.one_of(MOST_AT_ONCE, "reports"):
        names = [name for name in await cluster_names(hub.database) if caller.sees(name)]
        if cluster and cluster not in names:
            raise unseen_cluster(cluster)
        # The guard has refused a namespace that the caller may not see.
        scope = Scope((namespace,)) if namespace else caller.scope
        return await compile_report(hub.database, [cluster] if cluster else names, scope, span, now)


REPORT_ROUTES = report, report_page
