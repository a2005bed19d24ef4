"""Runs a credential plugin, by the protocol of client.authentication.k8s.io."""

import asyncio
import base64
import os
from contextlib import suppress
from datetime import datetime

import msgspec

from roost.domain.errors import InputError, UnavailableError
from roost.kube.access.kubeconfig import Exec, Selection, first_document
from roost.kube.access.proof import UNTIL_REFUSED, Proof
from roost.runtime.terminal import without_progress

UNATTENDED_TIMEOUT_S = 120
_MAX_BYTES = 2**20
_STDIN, _STDERR = 0, 2


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct, rename="camel"):
    status: _Status
    api_version: str = ""


class _PluginError(Exception):
    pass


async def run_plugin(plugin: Exec, selection: Selection, authority: bytes) -> Proof:
    where = f"the credential plugin {plugin.command!r} in {selection.user_source.path}"
    interactive = plugin.interactive_mode != "Never" and os.isatty(_STDIN)
    if plugin.interactive_mode == "Always" and not interactive:
        raise InputError(
            f"{where} needs a terminal (interactiveMode: Always); "
            "run roost in one, or log in another way"
        )
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(selection, authority)
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    environment = {each.name: each.value or "" for each in plugin.env}
    environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    command = plugin.command
    if os.sep in command:
        command = str(selection.user_source.resolve(command))
    try:
        with without_progress():
            return _proof(await _output(plugin, command, environment, interactive), plugin)
    except _PluginError as error:
        raise UnavailableError(
            f"{where} failed ({error}); install it or log in again, until `kubectl get nodes` works"
        ) from None


def _cluster_info(selection: Selection, authority: bytes) -> dict[str, object]:
    cluster = selection.cluster
    optional = {
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    always = {"server": cluster.server, "config": cluster.plugin_config}
    return always | {key: value for key, value in optional.items() if value}


async def _output(
    plugin: Exec, command: str, environment: dict[str, str], interactive: bool
) -> bytes:
    """The plugin writes to roost's own stderr, which is where it asks a person to log in."""
    try:
        process = await asyncio.create_subprocess_exec(
            command,
            *plugin.args,
            env=os.environ | environment,
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except FileNotFoundError:
        hint = " ".join(plugin.install_hint.split())[:500]
        raise _PluginError(f"it is not installed{hint and f': {hint}'}") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "bad args or env"
        raise _PluginError(f"it cannot be run: {cause}") from None
    assert process.stdout is not None
    output = b""
    try:
        async with asyncio.timeout(None if os.isatty(_STDERR) else UNATTENDED_TIMEOUT_S):
            while chunk := await process.stdout.read(_MAX_BYTES):
                if len(output := output + chunk) > _MAX_BYTES:
                    raise _PluginError("it printed more than 1 MiB")
            status = await process.wait()
    except TimeoutError:
        raise _PluginError(f"no answer in {UNATTENDED_TIMEOUT_S} s") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        # Bounded, since a child of the plugin may hold the pipe open.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                while await process.stdout.read(_MAX_BYTES):
                    pass
                await process.wait()
    if status:
        raise _PluginError(f"exit status {status}; its own words are on stderr")
    return output


def _proof(output: bytes, plugin: Exec) -> Proof:
    try:
        answer = msgspec.convert(first_document(output), _Answer)
    except ValueError:
        raise _PluginError("it printed no ExecCredential with a valid status") from None
    if answer.api_version not in ("", plugin.api_version):
        raise _PluginError(f"it speaks {answer.api_version[:80]!r}, not {plugin.api_version!r}")
    status = answer.status
    certificate, key = status.client_certificate_data or "", status.client_key_data or ""
    if bool(certificate) != bool(key):
        raise _PluginError("it gave only one of a certificate and its key")
    if not (status.token or certificate):
        raise _PluginError("it gave neither a token nor a certificate")
    ends = [status.expiration_timestamp.timestamp()] if status.expiration_timestamp else []
    if certificate:
        ends.append(_not_after(certificate))
    return Proof(
        f"Bearer {status.token.strip()}" if status.token else None,
        certificate.encode(),
        key.encode(),
        min(ends, default=UNTIL_REFUSED),
    )


def _not_after(certificate: str) -> float:
    from cryptography import x509

    try:
        return x509.load_pem_x509_certificate(certificate.encode()).not_valid_after_utc.timestamp()
    except ValueError:
        raise _PluginError("its certificate is not PEM") from None
