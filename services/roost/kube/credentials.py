"""Finds the cluster and the credentials for it: a kubeconfig, or the pod's service account."""

import asyncio
import logging
import math
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException, load_incluster_config
from kubernetes_asyncio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from roost.domain.errors import InputError, UnavailableError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER = "<in-cluster>"
"""In place of a kubeconfig: the service account, whatever files there are."""
_REREAD_S = 60
_PLUGIN_TIMEOUT_S = 120
_MALFORMED = (AssertionError, AttributeError, LookupError, TypeError, ValueError, RecursionError)

# The library logs each failure before it raises it, and roost reports it once.
logging.getLogger("kubernetes_asyncio.config.kube_config").disabled = True


@dataclass(frozen=True)
class Credentials:
    configuration: Configuration
    namespace: str
    context: str | None
    fresh_until: float
    """On the monotonic clock."""

    @property
    def authorization(self) -> str | None:
        header: str | None = self.configuration.api_key.get("BearerToken")
        return header.strip() if header else None


async def load_credentials(kubeconfig: Path | str | None, context: str | None) -> Credentials:
    """Try `kubeconfig`, then KUBECONFIG, then ~/.kube/config, then the service account."""
    if kubeconfig == IN_CLUSTER:
        return _from_service_account()
    named = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    paths = named or str(Path("~/.kube/config").expanduser())
    if any(Path(path).expanduser().exists() for path in paths.split(os.pathsep) if path):
        return await _from_kubeconfig(paths, context)
    if not named and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
        return _from_service_account()
    raise InputError(f"there is no kubeconfig at {paths}; name one with --kubeconfig or KUBECONFIG")


def _from_service_account() -> Credentials:
    configuration = Configuration()
    try:
        load_incluster_config(
            configuration,
            try_refresh_token=False,
            token_filename=str(SERVICE_ACCOUNT / "token"),
            cert_filename=str(SERVICE_ACCOUNT / "ca.crt"),
        )
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    except (ConfigException, OSError) as error:
        raise InputError(
            f"the pod's service account cannot be used ({error}); "
            "set automountServiceAccountToken, or give --kubeconfig"
        ) from None
    return Credentials(configuration, namespace, None, time.monotonic() + _REREAD_S)


async def _from_kubeconfig(paths: str, context: str | None) -> Credentials:
    loader = _open_kubeconfig(paths, context)
    configuration = Configuration()
    try:
        async with asyncio.timeout(_PLUGIN_TIMEOUT_S):
            await loader.load_and_set(configuration)
    except (ConfigException, OSError, *_MALFORMED) as error:
        if _uses_plugin(loader):
            raise UnavailableError(
                f"the credential plugin in {paths} failed ({_cause(error)}); "
                "install it or log in again, until `kubectl get nodes` works"
            ) from None
        raise _broken(paths, error) from None
    if not re.match(r"https?://[^/]", getattr(loader, "host", "")):
        raise InputError(f"the kubeconfig {paths} names no server; set one like https://HOST:6443")
    current = loader.current_context or {}
    namespace = str(current["context"].get("namespace") or "default")
    return Credentials(
        configuration, namespace, current["name"], time.monotonic() + _lifetime_s(loader)
    )


def _open_kubeconfig(paths: str, context: str | None) -> KubeConfigLoader:
    try:
        merger = KubeConfigMerger("")
        # As in kubectl, the first file that names a current context wins.
        for path in (Path(path).expanduser() for path in paths.split(os.pathsep) if path):
            if path.exists():
                merger.load_config(str(path))
                context = context or merger.config_files[str(path)].get("current-context")
        merged = merger.config.value if merger.config else {}
        names = [str(entry["name"]) for entry in merged["contexts"]]
        if context not in names:
            problem = f"no context {context!r}" if context else "no current context"
            raise InputError(
                f"the kubeconfig {paths} has {problem}; "
                f"give --context with one of: {', '.join(names[:20]) or '(it has none)'}"
            )
        return KubeConfigLoader(merger.config, active_context=context, config_base_path=None)
    except (ConfigException, OSError, yaml.YAMLError, *_MALFORMED) as error:
        raise _broken(paths, error) from None


def _uses_plugin(loader: KubeConfigLoader) -> bool:
    user = loader._user
    return bool(loader.provider) or (user is not None and "exec" in user)


def _lifetime_s(loader: KubeConfigLoader) -> float:
    if hasattr(loader, "exec_plugin_expiry"):
        left_s = loader.exec_plugin_expiry.timestamp() - time.time()
        return max(left_s - _REREAD_S, left_s / 2, 1)
    # A plugin that names no expiry runs again only when the server refuses its token.
    return math.inf if _uses_plugin(loader) else _REREAD_S


def _broken(paths: str, error: Exception) -> InputError:
    return InputError(
        f"the kubeconfig {paths} cannot be used ({_cause(error)}); "
        "check it with `kubectl config view`"
    )


def _cause(error: Exception) -> str:
    """Never quotes the file, as the libraries' own messages do: it holds secrets."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"bad YAML at line {error.problem_mark.line + 1}"
    if isinstance(error, UnicodeError | yaml.YAMLError):
        return "it is not UTF-8 text"
    if isinstance(error, TimeoutError):
        return f"no answer in {_PLUGIN_TIMEOUT_S} s"
    if isinstance(error, ConfigException | OSError):
        return " ".join(str(error).partition("/{")[0].split())[:300]
    return "it is not laid out as a kubeconfig"
