"""The floor under a cold plan: list nodes and pods, decode where each pod is, and count them."""

import ssl
import sys
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import msgspec


class Metadata(msgspec.Struct):
    name: str = ""
    labels: dict[str, str] = {}
    token: str = msgspec.field(default="", name="continue")


class Spec(msgspec.Struct, rename="camel"):
    node_name: str = ""


class Item(msgspec.Struct):
    metadata: Metadata
    spec: Spec


class Page(msgspec.Struct):
    metadata: Metadata
    items: list[Item]


def listed(kubeconfig: Path, plural: str) -> Iterator[Item]:
    config = msgspec.json.decode(kubeconfig.read_bytes())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    authority = b64decode(cluster["certificate-authority-data"]).decode()
    tls = HTTPSHandler(context=ssl.create_default_context(cadata=authority))
    opener, token = build_opener(tls, ProxyHandler({})), ""
    while True:
        url = f"{cluster['server']}/api/v1/{plural}?{urlencode({'limit': 1000, 'continue': token})}"
        with opener.open(Request(url, headers={"Authorization": f"Bearer {user['token']}"})) as got:
            page = msgspec.json.decode(got.read(), type=Page)
        yield from page.items
        if not (token := page.metadata.token):
            return


if __name__ == "__main__":
    nodes, pods = (list(listed(Path(sys.argv[1]), plural)) for plural in ("nodes", "pods"))
    print(len(nodes), len(pods))
