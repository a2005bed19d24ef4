"""Finds the cluster and the credentials for it: a kubeconfig, or the pod's service account."""

import os
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from yarl import URL

from roost.domain.errors import InputError
from roost.kube.access.exec_plugin import run_plugin
from roost.kube.access.kubeconfig import Kubeconfig, Selection, Source, User
from roost.kube.access.oidc import oidc_proof
from roost.kube.access.proof import Proof
from roost.kube.access.transport import Route
from roost.runtime.listening import host_and_port, is_loopback
from roost.runtime.proxies import proxy_from_environment, read_proxy

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER = "<in-cluster>"
"""In place of a kubeconfig: the service account, whatever files there are."""
_REREAD_S = 60
_SAFE_IN_HEADER_NAME = "!#$&'*+^`|"
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, repr=False)
class Credentials:
    route: Route
    namespace: str
    authorization: str | None
    fresh_until: float
    """On the monotonic clock."""
    headers: Headers = ()
    selection: Selection | None = None
    """None for the service account."""


async def load_credentials(kubeconfig: Path | str | None, context: str | None) -> Credentials:
    """Try `kubeconfig`, then KUBECONFIG, then ~/.kube/config, then the service account."""
    if kubeconfig == IN_CLUSTER:
        return _from_service_account()
    named = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    listed = named or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    paths = _existing(listed)
    merged = Kubeconfig(paths)
    # A file that was named and is missing must not turn roost on the cluster that it runs in.
    if merged.is_empty and not named and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
        return _from_service_account()
    if not paths:
        raise InputError(
            f"there is no kubeconfig at {listed}; name one with --kubeconfig or KUBECONFIG"
        )
    return await _from_selection(merged.select(context))


async def renew_credentials(old: Credentials, kubeconfig: Path | str | None) -> Credentials:
    """For the same context, whichever is the current one by now."""
    if old.selection is None:
        return _from_service_account()
    if old.selection.piped:
        return await _from_selection(old.selection)
    return await load_credentials(kubeconfig, old.selection.context)


def _existing(listed: str) -> list[Path]:
    """Unlike Path's, these functions raise nothing for a home or a folder that is not there."""
    names = [listed] if os.path.exists(listed) else listed.split(os.pathsep)  # noqa: PTH110
    expanded = map(os.path.expanduser, names)
    return [Path(name) for name in expanded if os.path.exists(name)]  # noqa: PTH110


def _from_service_account() -> Credentials:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    try:
        if not host or not port:
            raise ValueError("KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set")
        token = (SERVICE_ACCOUNT / "token").read_text().strip()
        authority = (SERVICE_ACCOUNT / "ca.crt").read_bytes()
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
        if not token or not authority:
            raise ValueError("its token or its ca.crt is empty")
        server = f"https://{host_and_port(host, int(port))}"
    except (OSError, ValueError) as error:
        raise InputError(
            f"the pod's service account cannot be used ({error}); "
            "set automountServiceAccountToken, or give --kubeconfig"
        ) from None
    route = Route(server, authority, proxy=proxy_from_environment(server))
    return Credentials(route, namespace, f"Bearer {token}", time.monotonic() + _REREAD_S)


async def _from_selection(selection: Selection) -> Credentials:
    cluster, source = selection.cluster, selection.cluster_source
    url = _server_url(selection)
    server = str(url.with_user(None)).rstrip("/")
    headers = _impersonation(selection.user, selection.user_source)
    if cluster.disable_compression:
        headers += (("Accept-Encoding", "identity"),)
    if cluster.proxy_url:
        proxy: URL | None = read_proxy(cluster.proxy_url, f"proxy-url in {source.path}")
    else:
        proxy = proxy_from_environment(server)
    route, proof = Route(server, proxy=proxy), Proof()
    if url.scheme == "https":
        authority = source.pem(
            "certificate-authority",
            cluster.certificate_authority_data,
            cluster.certificate_authority,
        )
        route = replace(
            route,
            authority=authority,
            insecure=cluster.insecure_skip_tls_verify,
            server_name=cluster.tls_server_name,
        )
    # Credentials never cross a network in the clear.
    if url.scheme == "https" or (is_loopback(url.host or "") and proxy is None):
        proof = await _prove(selection, route.authority)
    return Credentials(
        replace(route, certificate=proof.certificate, key=proof.key),
        selection.namespace,
        _basic(url.user, url.password or "") if url.user else proof.authorization,
        time.monotonic() + _lifetime_s(proof),
        headers,
        selection,
    )


def _server_url(selection: Selection) -> URL:
    server = selection.cluster.server
    with suppress(ValueError):
        url = URL(server if "://" in server else f"http://{server}")
        if url.scheme in ("http", "https") and url.host:
            return url.with_query(None).with_fragment(None)
    raise InputError(
        f"the kubeconfig {selection.cluster_source.path} names no server; "
        "set one like https://HOST:6443"
    )


def _impersonation(user: User, source: Source) -> Headers:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        name = f"Impersonate-Extra-{quote(key, safe=_SAFE_IN_HEADER_NAME)}"
        headers += [(name, value) for value in values]
    if user.as_user:
        return (("Impersonate-User", user.as_user), *headers)
    if headers:
        raise source.broken("as-uid, as-groups and as-user-extra need `as`")
    return ()


async def _prove(selection: Selection, authority: bytes) -> Proof:
    """What is written in the file comes before a plugin, which is then not run."""
    user, source = selection.user, selection.user_source
    if user.exec and user.auth_provider:
        raise source.broken("a user has both exec and auth-provider")
    authorization = _authorization(user, source)
    certificate = source.pem(
        "client-certificate", user.client_certificate_data, user.client_certificate
    )
    key = source.pem("client-key", user.client_key_data, user.client_key) if certificate else b""
    if certificate and not key:
        raise source.broken("client-certificate needs client-key")
    if user.exec and not authorization and not certificate:
        return await run_plugin(user.exec, selection, authority)
    if (provider := user.auth_provider) and not authorization:
        if provider.name != "oidc":
            raise InputError(
                f"the kubeconfig {source.path} has the auth-provider {provider.name[:80]!r}, which "
                f"kubectl no longer has either; use {_SUCCESSORS.get(provider.name, 'a plugin')} "
                "under `exec`"
            )
        return replace(await oidc_proof(provider.config, source), certificate=certificate, key=key)
    return Proof(authorization, certificate, key)


def _authorization(user: User, source: Source) -> str | None:
    token = user.token
    if user.token_file:
        try:
            text = source.read("tokenFile", user.token_file).decode("utf-8-sig", "replace")
            if not text.strip():
                raise source.broken("the file that tokenFile names is empty")
            token = text
        except InputError:
            if not token:
                raise
    if token and (user.username or user.password):
        raise source.broken("a user has both a token and a username or password")
    if token:
        return f"Bearer {token.strip()}"
    return _basic(user.username, user.password) if user.username else None


def _basic(name: str, password: str) -> str:
    return f"Basic {b64encode(f'{name}:{password}'.encode()).decode()}"


def _lifetime_s(proof: Proof) -> float:
    if proof.expires_at is None:
        return _REREAD_S
    left_s = proof.expires_at - time.time()
    return max(left_s - _REREAD_S, left_s / 2, 1)
