"""Kubernetes Events, which `kubectl describe` shows beside a pod or its workload."""

from typing import NamedTuple

from roost.domain.pods import OwnerRef
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES
from roost.kube.lease import micro_time
from roost.kube.stored import segment

_MAX_NAME = 128
_MAX_NOTE_BYTES = 1024


class Notice(NamedTuple):
    namespace: str
    about: OwnerRef
    reason: str
    note: str
    warning: bool = False


async def record_notice(client: KubeClient, reporter: str, notice: Notice) -> None:
    about = notice.about
    event = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"generateName": "roost-"},
        "eventTime": micro_time(client.now()),
        "reportingController": "roost.dev/executor",
        "reportingInstance": reporter[-_MAX_NAME:],
        "type": "Warning" if notice.warning else "Normal",
        "action": "Descheduled",
        "reason": notice.reason[:_MAX_NAME],
        "note": notice.note.encode()[:_MAX_NOTE_BYTES].decode(errors="ignore"),
        "regarding": {
            "apiVersion": RESOURCES[about.kind].api_version,
            "kind": about.kind,
            "namespace": notice.namespace,
            "name": about.name,
            "uid": about.uid,
        },
    }
    path = f"/apis/events.k8s.io/v1/namespaces/{segment(notice.namespace)}/events"
    (await client.request("POST", path, body=event, timeout_s=5)).require("create events")
