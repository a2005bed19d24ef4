"""A real Kubernetes control plane on loopback, whose nodes are plain objects."""

import json
import secrets
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import urllib3

from roost.sandbox.audit_log import AuditLog, audit_policy
from roost.sandbox.certificates import write_identity
from roost.sandbox.client import ApiError, Client
from roost.sandbox.etcd import Etcd
from roost.sandbox.install import install
from roost.sandbox.kubelet import Kubelet, timestamp
from roost.sandbox.manifests import UNREACHABLE, Json, condition, resource, taint
from roost.sandbox.processes import LOOPBACK, Process, Service, free_port, wait_until
from roost.sandbox.referee import Referee
from roost.sandbox.scenes import Stage
from roost.sandbox.watch import is_ready

DEFAULT_VERSION = "1.34.3"
_CONTROLLERS = "deployment,replicaset,statefulset,job,disruption,namespace,persistentvolume-binder"


class ControlPlane(Service):
    """etcd, the API server, the scheduler, the controllers and a stand-in for the kubelets.

    `kubeconfig` is for the program under test, as user `admin`; `client` is for the scene.
    `api_server`, `scheduler` and `controller_manager` can each be stopped and started.
    `scheduler_config` is a KubeSchedulerConfiguration; its connection is filled in.
    `more_controllers` are named as kube-controller-manager's `--controllers` names them.
    `etcd_program` stands in for conda-forge's, which is too old to let lists come from the cache.
    """

    def __init__(
        self,
        version: str = DEFAULT_VERSION,
        *,
        controllers: bool = True,
        more_controllers: Sequence[str] = (),
        kubelet: bool = True,
        scheduler: bool = True,
        scheduler_verbosity: int = 0,
        scheduler_config: Json | None = None,
        api_server_flags: Sequence[str] = (),
        etcd_program: Path | None = None,
    ) -> None:
        self.version = version
        self._etcd_program = etcd_program
        self._api_server_flags = api_server_flags
        self._with_controllers = controllers
        self._controllers = ",".join((_CONTROLLERS, *more_controllers))
        self._with_kubelet = kubelet
        self._with_scheduler = scheduler
        self._scheduler_verbosity = scheduler_verbosity
        self._scheduler_config = scheduler_config or {}

    def add(self, *manifests: Json | Iterable[Json]) -> None:
        """Create objects, or lists of them, with their status and their links to owners.

        Running controllers adopt the pods given with their owner, and own the owners' status.
        """
        flat = [each for item in manifests for each in ([item] if isinstance(item, dict) else item)]
        self._stage.add(flat, self._controllers_run())

    def load(self, manifests: Iterable[Json]) -> None:
        """Write built-in kinds straight into etcd: fast, unchecked, with UIDs and times kept."""
        self._stage.load(manifests)
        # Many objects share a revision, and a watch that resumes in the middle of one skips some.
        for component in self._components:
            if component.running:
                component.restart()

    def reset(self) -> None:
        """Wipe all that was added, start what was stopped and begin the audit log afresh."""
        self.etcd.process.start()
        self.api_server.start()
        self._stage.wipe(self._controllers_run())
        for process in self._components:
            process.start()
        self.kubelet.reset()
        self.audit.clear()

    def node_down(self, name: str) -> None:
        """Make a node unreachable, as the node controller would. Its pods stay bound to it."""
        self._set_reachable(name, False)

    def node_up(self, name: str) -> None:
        self._set_reachable(name, True)

    def pods(self, app: str | None = None, namespace: str | None = None) -> list[Json]:
        """All pods, or those labelled `app=<app>`."""
        return self.client.list("Pod", namespace, labelSelector=f"app={app}" if app else "")

    def placement(self, app: str, namespace: str | None = None) -> list[str]:
        """The node of each of an app's Ready pods, sorted."""
        return sorted(pod["spec"]["nodeName"] for pod in self.pods(app, namespace) if is_ready(pod))

    def wait_ready(self, app: str, replicas: int, namespace: str | None = None) -> None:
        wait_until(
            lambda: len(self.placement(app, namespace)) == replicas,
            f"{replicas} Ready pods of {app}",
        )

    def referee(self) -> Referee:
        return Referee(self.client, self.etcd)

    def kubeconfig_for(self, service_account: str, namespace: str = "default") -> Path:
        """A kubeconfig with only the rights bound to this ServiceAccount, made if it is missing."""
        self.client.apply(resource("v1", "ServiceAccount", service_account, namespace))
        path = self.client.path("ServiceAccount", service_account, namespace)
        token = self.client.request("POST", f"{path}/token", {"spec": {}})["status"]["token"]
        return self._write_kubeconfig(f"{namespace}.{service_account}", token, namespace)

    def _start(self, stack: ExitStack) -> None:
        specs = [f"kubernetes-server={self.version}", "etcd=3"]
        self._programs = install(f"kubernetes-{self.version}", specs) / "bin"
        self.etcd = Etcd(self.supervisor, self._etcd_program or self._programs / "etcd")
        port = free_port()
        self.url = f"https://{LOOPBACK}:{port}"
        self.ca_file, key_file = write_identity(self.folder)
        self.token, own_token = secrets.token_hex(), secrets.token_hex()
        (self.folder / "tokens.csv").write_text(
            f"{self.token},admin,admin,system:masters\n{own_token},sandbox,sandbox,system:masters\n"
        )
        self.kubeconfig = self._write_kubeconfig("admin", self.token)
        self.client = Client(self.url, own_token, self.ca_file)
        stack.callback(self.client.close)
        self.audit = AuditLog(self.folder / "audit.jsonl")
        self.api_server = self._start_api_server(port, key_file)
        self._stage = Stage(self.client, self.etcd)
        self._start_components(self._write_kubeconfig("sandbox", own_token))
        self.kubelet = Kubelet(self.client)
        if self._with_kubelet:
            stack.enter_context(self.kubelet)

    def _start_api_server(self, port: int, key_file: Path) -> Process:
        policy = self._write("audit-policy.json", audit_policy(ignored_users=["sandbox"]))
        return self._start_program(
            "kube-apiserver",
            f"--etcd-servers={self.etcd.url}",
            # The referee reads old revisions.
            "--etcd-compaction-interval=0",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            # Lets the server take a port that free_port left in TIME_WAIT.
            "--permit-address-sharing",
            f"--tls-cert-file={self.ca_file}",
            f"--tls-private-key-file={key_file}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.ca_file}",
            f"--service-account-signing-key-file={key_file}",
            f"--service-account-issuer={self.url}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self.audit.path}",
            "--audit-log-maxsize=100000",
            *self._api_server_flags,
            ready=self._api_is_ready,
        )

    def _start_components(self, kubeconfig: Path) -> None:
        self._components: list[Process] = []
        if self._with_scheduler:
            config = self._scheduler_config | {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 2000, "burst": 4000},
                "leaderElection": {"leaderElect": False},
            }
            self.scheduler = self._start_program(
                "kube-scheduler",
                f"--config={self._write('scheduler.json', config)}",
                "--secure-port=0",
                f"--v={self._scheduler_verbosity}",
            )
            self._components.append(self.scheduler)
        if self._with_controllers:
            self.controller_manager = self._start_program(
                "kube-controller-manager",
                f"--kubeconfig={kubeconfig}",
                f"--controllers={self._controllers}",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=2000",
                "--kube-api-burst=4000",
                "--pvclaimbinder-sync-period=1s",
                "--horizontal-pod-autoscaler-sync-period=1s",
                "--flex-volume-plugin-dir=volume-plugins",
            )
            self._components.append(self.controller_manager)

    def _start_program(
        self, name: str, *flags: str, ready: Callable[[], bool] = lambda: True
    ) -> Process:
        return self.supervisor.start(name, [self._programs / name, *flags], ready, env={})

    def _api_is_ready(self) -> bool:
        with suppress(ApiError, urllib3.exceptions.HTTPError):
            self.client.open("GET", "/readyz").drain_conn()
            for path in ("namespaces/kube-node-lease", "namespaces/default/services/kubernetes"):
                self.client.request("GET", f"/api/v1/{path}")
            return True
        return False

    def _controllers_run(self) -> bool:
        return self._with_controllers and self.controller_manager.running

    def _set_reachable(self, name: str, reachable: bool) -> None:
        ready = condition("Ready", "True" if reachable else "Unknown", timestamp())
        node = self.client.set_status("Node", name, {"conditions": [ready]})
        taints = [each for each in node["spec"].get("taints", ()) if each["key"] != UNREACHABLE]
        if not reachable:
            taints.append(taint(UNREACHABLE))
        self.client.patch("Node", name, {"spec": {"taints": taints}})

    def _write_kubeconfig(self, user: str, token: str, namespace: str = "default") -> Path:
        authority = b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": authority}
        context = {"cluster": "sandbox", "user": user, "namespace": namespace}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        return self._write(f"{user}.kubeconfig", kubeconfig)

    def _write(self, name: str, document: Json) -> Path:
        path = self.folder / name
        path.write_text(json.dumps(document))
        return path
