"""The API server's storage, and the short cuts that writing to it directly allows."""

from base64 import b64decode
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import msgspec
import urllib3

from roost.sandbox.manifests import Json
from roost.sandbox.processes import (
    LOOPBACK,
    SandboxError,
    Supervisor,
    accepts_connections,
    free_port,
)

_BATCH = 500


class Etcd:
    def __init__(self, supervisor: Supervisor, program: Path) -> None:
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        command: list[str | Path] = [
            program,
            "--data-dir=etcd",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            f"--max-txn-ops={_BATCH}",
            f"--max-request-bytes={32 << 20}",
            f"--quota-backend-bytes={8 << 30}",
        ]
        environment = {"ETCD_UNSUPPORTED_ARCH": "arm64"}
        self.process = supervisor.start(
            "etcd", command, lambda: accepts_connections(port), env=environment
        )

    def keys(self, prefix: str) -> set[str]:
        found = self._call("range", _under(prefix) | {"keys_only": True})
        return {b64decode(each["key"]).decode() for each in found.get("kvs", ())}

    def read(self, prefix: str) -> dict[str, bytes]:
        found = self._call("range", _under(prefix)).get("kvs", ())
        return {b64decode(each["key"]).decode(): b64decode(each["value"]) for each in found}

    def revisions(self, prefix: str, after: int) -> list[int]:
        """The later revisions that changed a key under the prefix, and then the present one."""
        present = int(self._call("range", {"key": b"/"})["header"]["revision"])
        found = {present}
        if after < present:
            # Only a watch of every key is sure to reach the present revision.
            everything = {"key": b"\0", "range_end": b"\0", "start_revision": after + 1}
            with self._open("watch", {"create_request": everything}) as stream:
                for line in stream:
                    answer = msgspec.json.decode(line)["result"]
                    if answer.get("canceled"):
                        raise SandboxError(f"etcd has compacted the changes after {after} away.")
                    changed = [event["kv"] for event in answer.get("events", ())]
                    found |= {
                        int(each["mod_revision"])
                        for each in changed
                        if b64decode(each["key"]).startswith(prefix.encode())
                    }
                    if changed and int(changed[-1]["mod_revision"]) >= present:
                        break
        return sorted(found)

    def write(self, entries: Iterable[tuple[str, bytes]]) -> None:
        puts = ({"request_put": {"key": key.encode(), "value": data}} for key, data in entries)
        while batch := list(islice(puts, _BATCH)):
            self._call("txn", {"success": batch})

    def delete(self, keys: Iterable[str]) -> None:
        # A revision each, or a watch that resumes in the middle of one would keep some objects.
        for key in keys:
            self._call("deleterange", {"key": key.encode()})

    def _call(self, method: str, body: Json) -> Json:
        return msgspec.json.decode(self._open(f"kv/{method}", body).data, type=Json)

    def _open(self, method: str, body: Json) -> urllib3.BaseHTTPResponse:
        # msgspec writes bytes as base64, which is what etcd's JSON gateway reads.
        url, encoded = f"{self.url}/v3/{method}", msgspec.json.encode(body)
        response = urllib3.request("POST", url, body=encoded, timeout=120, preload_content=False)
        if response.status != 200:
            raise SandboxError(f"etcd refused a {method}: {response.data.decode()}")
        return response


def _under(prefix: str) -> Json:
    return {"key": prefix.encode(), "range_end": prefix.encode() + b"\xff"}
