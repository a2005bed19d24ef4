"""A hub and an edge, installed by helm on the real control plane, and a Prometheus beside them."""

import json
import secrets
import sys
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import urllib3

from roost.sandbox.install import install
from roost.sandbox.manifests import resource
from roost.sandbox.processes import free_port
from tests.deploy.chart import ALERTS, CHART, NAMESPACE, POLICY, helm
from tests.deploy.containers import container_of
from tests.support.waiting import wait_until

ON_LOOPBACK = [
    f"--post-renderer={sys.executable}",
    f"--post-renderer-args={Path(__file__).with_name('loopback_service.py')}",
]


class _Accepting(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook_receiver():
    with HTTPServer(("127.0.0.1", 0), _Accepting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Fleet:
    def __init__(self, cluster, supervisor, kafka, database_url, webhook_url):
        self.cluster, self.supervisor = cluster, supervisor
        self.name, self.token = f"chart-{secrets.token_hex(3)}", secrets.token_hex()
        password = urlsplit(database_url).password
        both = {"apply": True, "policy": POLICY.read_text(), "limits": {"rate": "1000/m"}}
        both["surge"] = True
        both["steering"] = {"enabled": True, "port": free_port()}
        self.edge_values = both | {"mode": "edge", "cluster": self.name}
        self.edge_values["kafka"] = {"brokers": kafka}
        tokens = {"tokens": [{"name": "test", "role": "viewer", "token": self.token}]}
        self.hub_values = both | {
            "mode": "hub",
            "kafka": {"brokers": kafka, "group": self.name},
            "journal": {"size": "1Gi"},
            "database": {
                "url": database_url.replace(f":{password}@", "@"),
                "passwordSecret": self._secret("database", "password", password),
            },
            "notifications": {
                "webhookUrl": webhook_url,
                "webhookSecret": self._secret(
                    "webhook", "secret", b64encode(secrets.token_bytes(32)).decode()
                ),
            },
            "tokensSecret": self._secret("tokens", "tokens.yaml", json.dumps(tokens)),
            "rebalancer": {"extraArgs": ["--settle=0"]},
        }

    def start(self):
        self.helm("install", "edge", CHART, *ON_LOOPBACK, values=self.edge_values)
        self.services = self._start("edge", "watcher", "executor")
        self.helm_with_job("hub-roost-migrate", "install", "hub", CHART, values=self.hub_values)
        self.services |= self._start("hub", "rebalancer", "api")
        self._start_prometheus()
        for service in self.services.values():
            service.wait_for("/readyz")

    def helm(self, *arguments, **options):
        return helm(*arguments, kubeconfig=self.cluster.kubeconfig, **options)

    def helm_with_job(self, name, *arguments, before=lambda: None, **options):
        """helm waits for a hook's Job, so run its pod as a kubelet would. Gives its output."""
        client = self.cluster.client

        def started():
            assert not command.done(), command.result()
            selectors = {"labelSelector": f"job-name={name}"}
            return client.list("Pod", NAMESPACE, fieldSelector="status.phase=Running", **selectors)

        with ThreadPoolExecutor(1) as pool:
            command = pool.submit(self.helm, *arguments, "--timeout=2m", **options)
            (pod,) = wait_until(started, f"the pod of {name}")
            before()
            job = client.get("Job", name, NAMESPACE)
            output = container_of(self.cluster, self.supervisor, job).run()
            client.set_status("Pod", pod["metadata"]["name"], {"phase": "Succeeded"}, NAMESPACE)
            command.result()
        return output

    def api(self, path):
        response = self.services["api"].get(f"/api/v1/clusters/{self.name}{path}", self.token)
        return response.json()

    def prometheus(self, path, fields):
        url = f"http://{self._prometheus}/api/v1/{path}"
        answer = urllib3.request("GET", url, fields=fields, retries=False).json()
        assert answer["status"] == "success", (fields, answer)
        return answer["data"]

    def query(self, expression):
        return self.prometheus("query", {"query": expression})["result"]

    def _secret(self, name, key, text):
        self.cluster.client.create(
            resource("v1", "Secret", name, NAMESPACE, stringData={key: text})
        )
        return name

    def _start(self, release, *names):
        started = {}
        for name in names:
            workload = self.cluster.client.get("Deployment", f"{release}-roost-{name}", NAMESPACE)
            started[name] = container_of(self.cluster, self.supervisor, workload)
            started[name].start()
        return started

    def _start_prometheus(self):
        self._prometheus = f"127.0.0.1:{free_port()}"
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [
                {"job_name": name, "static_configs": [{"targets": [service.address]}]}
                for name, service in self.services.items()
            ],
        }
        (self.supervisor.folder / "prometheus.yml").write_text(json.dumps(config))
        program = install("prometheus", ["prometheus>=2.34"]) / "bin/prometheus"
        command = [program, f"--web.listen-address={self._prometheus}"]
        self.supervisor.start("prometheus", command, env={})
