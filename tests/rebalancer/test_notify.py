"""Notices go from a real outbox to receivers on loopback."""

import asyncio
import base64
import contextlib
import json
import re
import sys
import time
from pathlib import Path

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from structlog.testing import capture_logs

from roost.cli.notify import NotifyOptions
from roost.domain.errors import InputError
from roost.rebalancer.notify import sender
from roost.rebalancer.notify.receivers import Slack, Webhook
from roost.sandbox.processes import free_port
from roost.store import outbox
from roost.store.address import locate
from roost.store.ownership import Append, Commit, Ownership
from roost.store.reports import MoveStep, Notice
from roost.store.schema import open_database
from tests.support.waiting import eventually

DOCS = (Path(__file__).parents[2] / "docs/notifications.md").read_text(encoding="utf-8")
KEY = bytes(range(32))
SECRET = base64.b64encode(KEY).decode()
STEP = MoveStep(
    "m1",
    "shop",
    "web-1",
    "shop/Deployment/web",
    "RemovePodsViolatingNodeAffinity",
    "landed",
    "worker-1",
    "worker-4",
    "worker-4",
)


def notice(name="prod/m1/landed", kind="move.landed", detail="web-2 is Ready"):
    return Notice(name, kind, "prod", 1767225600.0, detail, STEP)


def documented(language):
    return re.search(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)[1]


@pytest.fixture
async def database(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as database:
        yield database


@contextlib.asynccontextmanager
async def receiver(answer=lambda headers: 200):
    """Its `url`, and each request as (headers, body). An answer of None is never sent."""
    requests = []

    async def handle(request):
        requests.append((request.headers, await request.read()))
        if (status := answer(request.headers)) is None:
            await asyncio.Event().wait()
        return web.Response(status=status, headers={"location": "/elsewhere", "retry-after": "0"})

    async with RawTestServer(handle) as server:
        yield str(server.make_url("/T0/hunter2")), requests


async def store(database, receivers, notices):
    owner = await Ownership.claim(database, "prod")
    addressed = [(each.name, item) for item in notices for each in receivers]
    commit = Commit(Append("prod", owner.head, []), owner.bookmark, notices=addressed)
    await owner.commit(commit, time.time())


@contextlib.asynccontextmanager
async def notifying(database, receivers, notices):
    await store(database, receivers, notices)
    task = asyncio.create_task(sender.run_notifier(database, receivers))
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def left(database, name):
    return [item.notice.id for item in await outbox.claim(database, name, time.time() + 1e4, 0)]


def ids(requests):
    return [headers["webhook-id"] for headers, _ in requests]


async def test_a_webhook_gets_the_documented_event_and_the_documented_check_passes(database):
    async with receiver() as (url, got), notifying(database, [Webhook(url, KEY)], [notice()]):
        await eventually(lambda: got)
    [(headers, body)] = got
    assert headers["content-type"] == "application/cloudevents+json"
    assert json.loads(body) == json.loads(documented("json"))
    exec(documented("python"), example := {})
    assert example["is_genuine"](SECRET, headers, body)
    assert not example["is_genuine"](SECRET, headers, body.replace(b"web-1", b"web-9"))


async def test_a_failing_notice_is_retried_and_holds_up_no_other_and_a_rejected_one_goes(database):
    answers = {"flaky": iter([429, 200]), "rejected": iter([400]), "fine": iter([204])}
    async with (
        receiver(lambda headers: next(answers[headers["webhook-id"]])) as (url, got),
        notifying(database, [Webhook(url, KEY)], [*map(notice, answers)]),
    ):
        await eventually(lambda: len(got) == 4)
    assert sorted(ids(got)) == ["fine", "flaky", "flaky", "rejected"]
    assert set(await left(database, "webhook")) <= {ids(got)[-1]}, "only the last may be unmarked"


async def test_a_receiver_that_hangs_delays_no_other(database):
    notices = [notice("a"), notice("quiet", "move.planned"), notice("b")]
    async with (
        receiver(lambda _: None) as (hung, waiting),
        receiver() as (url, got),
        notifying(database, [Webhook(hung, KEY), Slack(url)], notices),
    ):
        await eventually(lambda: len(got) == 2 and waiting)
        assert ids(waiting) == ["a"]
    assert all(json.loads(body)["text"] in DOCS for _, body in got)
    assert await left(database, "webhook") == ["a", "quiet", "b"]


@pytest.mark.parametrize("failure", ["refused", "silent", "redirect"])
async def test_a_failure_keeps_the_notice_and_never_shows_the_url(
    database, tmp_path, monkeypatch, failure
):
    monkeypatch.setattr(sender, "TIMEOUT_S", 0.2 if failure == "silent" else 60)
    async with receiver(lambda _: 307 if failure == "redirect" else None) as (url, got):
        if failure == "refused":
            url = f"http://user:hunter2@127.0.0.1:{free_port()}/hunter2"
        with capture_logs() as logs:
            async with notifying(database, [Slack(url)], [notice()]):
                await eventually(lambda: logs)
    assert "the slack receiver" in logs[0]["event"]
    assert len(got) <= 1
    assert "hunter2" not in repr([logs, Slack(url)])
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())
    assert await left(database, "slack") == ["prod/m1/landed"]


async def test_the_rebalancer_command_sends_notices_while_kafka_is_down(database, tmp_path):
    async with receiver() as (url, got):
        await store(database, [Slack(url)], [notice()])
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("roost"),
            "rebalancer",
            f"--data-dir={tmp_path}",
            f"--kafka=127.0.0.1:{free_port()}",
            f"--listen=127.0.0.1:{free_port()}",
            "--log-level=debug",
            env={"ROOST_SLACK_URL": url},
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            await eventually(lambda: got or process.returncode is not None)
        finally:
            process.terminate()
            _, logs = await process.communicate()
    assert (len(got), process.returncode) == (1, 0), logs
    assert b"hunter2" not in logs and b"Traceback" not in logs


def test_cluster_text_cannot_mention_link_or_break_a_line_in_slack():
    hostile = "<!channel> @here <http://a.example|click>\n&amp;"
    step = msgspec.structs.replace(STEP, pod=hostile)
    post = Slack("unused").post(Notice("n", "move.missed", "prod", 0, hostile, step), 0)
    message = json.loads(post.body)
    assert not re.search("[<>\n]|@here", message["text"])
    assert message["text"].count("&lt;!channel&gt;") == message["text"].count("&amp;amp;") == 2
    assert message["mrkdwn"] is False


@pytest.mark.parametrize("saved", [SECRET, f"\ufeffwhsec_{SECRET}\r\n", f" {SECRET} \n\n"])
def test_files_give_the_same_receivers_however_they_were_saved(tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved.encode())
    (tmp_path / "slack").write_bytes(
        saved.replace("whsec_", "").replace(SECRET, "https://s/x").encode()
    )
    options = NotifyOptions("https://w", tmp_path / "secret", None, tmp_path / "slack")
    assert options.receivers() == [Webhook("https://w", KEY), Slack("https://s/x")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"webhook_url": "https://w"}, "needs both"),
        ({"webhook_url": "https://w", "webhook_secret_file": Path("file")}, "openssl rand"),
        ({"slack_url": "hooks.example/hunter2"}, "must begin with"),
        ({"slack_url": "https://s:hunter2/"}, "must begin with"),
        ({"slack_url_file": Path("file")}, "must begin with"),
        ({"slack_url_file": Path("https://s/hunter2")}, "cannot read --slack-url-file"),
        ({"slack_url": "https://s", "slack_url_file": Path("file")}, "keep one"),
    ],
)
def test_a_bad_option_is_named_without_its_value(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("hunter2")
    with pytest.raises(InputError, match=cause) as refusal:
        NotifyOptions(**options).receivers()
    assert "hunter2" not in str(refusal.value)
