"""The `oidc` auth-provider, the only one that client-go still has built in."""

import base64
import logging
import math
import re
import shutil
import time
from pathlib import Path
from urllib.parse import quote_plus

import aiohttp
import msgspec

from roost.domain.errors import UnavailableError
from roost.kube.access.kubeconfig import Source
from roost.kube.access.proof import Proof
from roost.kube.access.transport import NETWORK_ERRORS, Route, Transport
from roost.runtime.proxies import proxy_from_environment

_SPARE_S = 10
_TIMEOUT = aiohttp.ClientTimeout(total=30)


class _Tokens(msgspec.Struct, frozen=True):
    id_token: str
    refresh_token: str = ""


class _Discovery(msgspec.Struct):
    token_endpoint: str


class _Claims(msgspec.Struct):
    exp: float


_renewed: dict[_Tokens, _Tokens] = {}
"""By what the file holds, which may be read-only."""


async def oidc_proof(config: dict[str, str], source: Source) -> Proof:
    saved = _Tokens(config.get("id-token", ""), config.get("refresh-token", ""))
    tokens = _renewed.get(saved, saved)
    if _expiry(tokens.id_token) < time.time() + _SPARE_S:
        tokens = _renewed[saved] = await _renew(config, tokens.refresh_token, source)
        if tokens.refresh_token != saved.refresh_token:
            _write_back(source.path, saved, tokens)
    return Proof(f"Bearer {tokens.id_token}", expires_at=_expiry(tokens.id_token))


def _expiry(token: str) -> float:
    try:
        claims = base64.urlsafe_b64decode(token.split(".")[1] + "==")
        return msgspec.json.decode(claims, type=_Claims).exp
    except (IndexError, ValueError):
        return -math.inf


async def _renew(config: dict[str, str], refresh_token: str, source: Source) -> _Tokens:
    issuer, client = config.get("idp-issuer-url", ""), config.get("client-id", "")
    if not (refresh_token and issuer and client):
        raise _failed(source, "that needs refresh-token, idp-issuer-url and client-id")
    key = "idp-certificate-authority"
    authority = source.pem(key, config.get(f"{key}-data", ""), config.get(key, ""))
    try:
        transport = Transport(Route(issuer, authority, proxy=proxy_from_environment(issuer)))
    except ValueError:
        raise source.broken("idp-issuer-url is no URL") from None
    form = {"grant_type": "refresh_token", "refresh_token": refresh_token, "client_id": client}
    if secret := config.get("client-secret"):
        form["client_secret"] = secret
    try:
        url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
        async with await transport.request("GET", url, timeout=_TIMEOUT) as answer:
            url = msgspec.json.decode(await answer.read(), type=_Discovery).token_endpoint
        # An issuer takes the client's secret in one of two places, and does not always say which.
        for sent, headers in _ways_to_send(form):
            async with await transport.request(
                "POST", url, data=sent, headers=headers, timeout=_TIMEOUT
            ) as answer:
                if answer.ok:
                    new = msgspec.json.decode(await answer.read(), type=_Tokens)
                    return _Tokens(new.id_token, new.refresh_token or refresh_token)
        raise _failed(source, f"the issuer answered {answer.status}")
    except msgspec.DecodeError:
        raise _failed(source, "the issuer gave no token endpoint or no id_token") from None
    except NETWORK_ERRORS as error:
        raise _failed(source, f"the issuer: {transport.cause(error)}") from None
    finally:
        await transport.close()


def _ways_to_send(form: dict[str, str]) -> list[tuple[dict[str, str], dict[str, str]]]:
    pair = f"{quote_plus(form['client_id'])}:{quote_plus(form.get('client_secret', ''))}"
    grant = {key: value for key, value in form.items() if not key.startswith("client_")}
    basic = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return [(grant, {"Authorization": basic}), (form, {})]


def _write_back(path: Path, old: _Tokens, new: _Tokens) -> None:
    """The issuer has spent the file's refresh token, so kubectl would be logged out without this.

    Only the tokens' text changes, under the lock that kubectl takes.
    """
    lock = path.with_name(f"{path.name}.lock")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.roost")
    try:
        if not target.is_file():
            return
        lock.touch(exist_ok=False)
        try:
            text = _with_token(target.read_bytes(), old.id_token, new.id_token)
            text = _with_token(text, old.refresh_token, new.refresh_token)
            draft.touch(0o600)
            draft.write_bytes(text)
            shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            lock.unlink()
    except OSError as error:
        logging.getLogger(__name__).warning(
            f"cannot save the renewed OIDC tokens in {path} ({error.strerror}), "
            "so kubectl may have to log in again"
        )


def _with_token(text: bytes, old: str, new: str) -> bytes:
    value = re.escape(old.encode())
    pattern = rb"""((?:id|refresh)-token["']?\s*:\s*)(["']?)%s\2(?=[\s,}]|$)""" % value
    return re.sub(pattern, lambda found: found[1] + msgspec.json.encode(new), text) if old else text


def _failed(source: Source, cause: str) -> UnavailableError:
    return UnavailableError(
        f"the OIDC id-token in {source.path} has expired and cannot be renewed ({cause}); "
        "log in again, until `kubectl get nodes` works"
    )
