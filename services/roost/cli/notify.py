"""The options that say who is notified."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from roost.cli.options import option
from roost.domain.errors import InputError
from roost.runtime.secret_files import read_secret
from roost.runtime.tracing import is_http_url

if TYPE_CHECKING:
    from roost.rebalancer.notify.receivers import Dashboard, Receiver


@dataclass(frozen=True)
class NotifyOptions:
    webhook_url: Annotated[
        str | None, option("--webhook-url", "Post a signed CloudEvent here for each step.")
    ] = field(default=None, repr=False)
    webhook_secret_file: Annotated[
        Path | None, option("--webhook-secret-file", "Holds the signing secret, in base64.")
    ] = None
    slack_url: Annotated[
        str | None,
        option("--slack-url", "A Slack incoming webhook. Prefer the variable or a file."),
    ] = field(default=None, repr=False)
    slack_url_file: Annotated[
        Path | None, option("--slack-url-file", "Holds the URL of a Slack incoming webhook.")
    ] = None
    dashboard_url: Annotated[
        str | None,
        option("--dashboard-url", "Where people open the dashboard, for links to proposals."),
    ] = None

    @cached_property
    def dashboard(self) -> "Dashboard":
        from roost.rebalancer.notify.receivers import Dashboard

        url = self.dashboard_url
        if url and ("?" in url or "#" in url or "@" in url):
            raise InputError(
                "--dashboard-url takes only a host and a path: https://roost.example.com"
            )
        return Dashboard(_url(url, "--dashboard-url") if url else "")

    def receivers(self) -> "list[Receiver]":
        from roost.rebalancer.notify.receivers import Slack, Webhook, signing_key

        if bool(self.webhook_url) != bool(self.webhook_secret_file):
            raise InputError("a webhook needs both --webhook-url and --webhook-secret-file")
        if self.slack_url and self.slack_url_file:
            raise InputError("both --slack-url and --slack-url-file are set: keep one")
        receivers: list[Receiver] = []
        dashboard = self.dashboard
        if self.webhook_url and self.webhook_secret_file:
            key = signing_key(read_secret(self.webhook_secret_file, "--webhook-secret-file"))
            receivers.append(
                Webhook(_url(self.webhook_url, "--webhook-url"), key, dashboard=dashboard)
            )
        if self.slack_url:
            receivers.append(Slack(_url(self.slack_url, "--slack-url"), dashboard=dashboard))
        if self.slack_url_file:
            flag = "--slack-url-file"
            receivers.append(
                Slack(_url(read_secret(self.slack_url_file, flag), flag), dashboard=dashboard)
            )
        return receivers


def _url(text: str, flag: str) -> str:
    if len(text.split()) != 1 or not is_http_url(text.strip()):
        raise InputError(f"{flag} does not give one URL: it must begin with https:// or http://")
    return text.strip()
