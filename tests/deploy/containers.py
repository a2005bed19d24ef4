"""Containers played by plain processes: their own command and environment, on loopback."""

import json
import os
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import urllib3

from roost.sandbox.processes import free_port
from tests.support.waiting import wait_until

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])


class Container:
    """`swaps` maps what exists only in a container, such as a mount, to its stand-in here."""

    def __init__(self, supervisor, name, command, environment, swaps):
        self.name, self.address = name, f"127.0.0.1:{free_port()}"
        self._supervisor, self._command = supervisor, command
        own = dict.fromkeys(("0.0.0.0:8080", "127.0.0.1:8080"), self.address)
        own |= {"--listen=:8080": f"--listen={self.address}", "-listen=:": "-listen=127.0.0.1:"}
        self._swaps = own | swaps
        self._environment = {"PATH": _PATH, "HOME": str(supervisor.folder)} | {
            key: self._local(value) for key, value in environment.items()
        }

    def start(self):
        command = [self._local(part) for part in self._command]
        self.process = self._supervisor.start(self.name, command, env=self._environment)

    def run(self):
        return self._supervisor.run(list(map(self._local, self._command)), env=self._environment)

    def exec(self, *command):
        command = [self._local(part) for part in command]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True)

    def doctor(self):
        done = self.exec("roost", "doctor", "-o", "json")
        assert done.stdout, done.stderr
        return {check["name"]: check["status"] for check in json.loads(done.stdout)["checks"]}

    def get(self, path, token=None):
        """None while nothing listens."""
        self.process.ensure_running()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = f"http://{self.address}{path}"
        try:
            return urllib3.request("GET", url, headers=headers, retries=False, timeout=30)
        except urllib3.exceptions.HTTPError:
            return None

    def wait_for(self, path):
        def answers():
            return (response := self.get(path)) and response.status == 200

        wait_until(answers, f"{path} of {self.name}", 180)

    def _local(self, text):
        pattern = "|".join(map(re.escape, sorted(self._swaps, key=len, reverse=True)))
        return re.sub(pattern, lambda found: str(self._swaps[found[0]]), text)


def container_of(cluster, supervisor, workload):
    """With the pod's volumes as folders, and only its own ServiceAccount's token."""
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    pod = workload["spec"]["template"]["spec"]
    (spec,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    environment = {each["name"]: each["value"] for each in spec.get("env", ())}
    swaps = {}
    for mount in spec["volumeMounts"]:
        folder = swaps[mount["mountPath"]] = supervisor.folder / name / mount["name"]
        folder.mkdir(parents=True)
        for file, content in _files(cluster.client, volumes[mount["name"]], namespace).items():
            (folder / file).write_bytes(content)
    environment["TMPDIR"] = "/tmp"
    if pod["automountServiceAccountToken"]:
        account = cluster.client.get("ServiceAccount", pod["serviceAccountName"], namespace)
        environment["KUBECONFIG"] = "/var/run/secrets"
        swaps["/var/run/secrets"] = cluster.kubeconfig_for(account["metadata"]["name"], namespace)
    return Container(supervisor, name, ["roost", *spec["args"]], environment, swaps)


def _files(client, volume, namespace):
    if "configMap" in volume:
        data = client.get("ConfigMap", volume["configMap"]["name"], namespace)["data"]
        return {name: text.encode() for name, text in data.items()}
    if "secret" in volume:
        data = client.get("Secret", volume["secret"]["secretName"], namespace)["data"]
        return {item["path"]: b64decode(data[item["key"]]) for item in volume["secret"]["items"]}
    if "persistentVolumeClaim" in volume:
        client.get("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"], namespace)
    return {}
