"""Health, waiting out an outage, and stopping."""

import asyncio
import signal
import subprocess
import sys

import aiohttp
import pytest
from structlog.testing import capture_logs

from roost.domain.errors import InputError, UnavailableError
from roost.runtime.health import Readiness, serve_health
from roost.runtime.retry import retry
from roost.runtime.supervise import run_together

SERVICE = """
import asyncio, sys
from roost.runtime.supervise import run_until_stopped

async def main():
    try:
        print("up", flush=True)
        await asyncio.Event().wait()
    finally:
        print("closing", flush=True)
        await asyncio.sleep(float(sys.argv[1]))
        print("closed", flush=True)

run_until_stopped(main())
"""


async def test_a_waiting_service_is_healthy_but_not_ready_and_says_why():
    readiness = Readiness()
    async with serve_health("127.0.0.1", 0, readiness) as port, aiohttp.ClientSession() as client:

        async def get(path):
            async with client.get(f"http://127.0.0.1:{port}{path}") as response:
                return response.status, await response.text()

        readiness.waiting("database", "postgresql://u:pw@h is down")
        assert await get("/healthz") == (200, "ok\n")
        assert await get("/readyz") == (503, "database: postgresql://***@h is down\n")
        readiness.ok("database")
        assert await get("/readyz") == (200, "ok\n")
        assert "python_info" in (await get("/metrics"))[1]


async def test_a_busy_port_is_one_line():
    async with serve_health("127.0.0.1", 0, Readiness()) as port:
        with pytest.raises(InputError, match=rf"^cannot listen on .*:{port} .*in use.*--listen$"):
            async with serve_health("127.0.0.1", port, Readiness()):
                pass


async def test_retry_backs_off_to_a_bound_and_logs_each_cause_once(monkeypatch):
    causes, readiness, delays = ["down"] * 9 + ["denied"] * 2, Readiness(), []

    async def sleep(delay):
        assert not readiness.ready
        delays.append(delay)

    async def attempt():
        if causes:
            raise UnavailableError(causes.pop(0))
        return "result"

    monkeypatch.setattr(asyncio, "sleep", sleep)
    with capture_logs() as logs:
        assert await retry("kafka", attempt, readiness) == "result"
    assert [line["event"] for line in logs] == ["down", "denied", "recovered"]
    assert readiness.ready
    assert delays[0] <= 0.25 and 2.5 <= delays[-1] <= 5


async def test_bad_input_is_not_retried_and_stops_the_other_services():
    async def bad():
        raise InputError("wrong")

    other = asyncio.get_running_loop().create_future()
    with pytest.raises(InputError):
        await run_together(asyncio.wait_for(other, None), retry("policy", bad))
    assert other.cancelled()


def service(closing_s):
    command = [sys.executable, "-c", SERVICE, str(closing_s)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_is_a_clean_exit(number):
    with service(closing_s=0) as process:
        assert process.stdout.readline() == "up\n"
        process.send_signal(number)
        assert process.stdout.read().endswith("closing\nclosed\n")
    assert process.returncode == 0


def test_a_second_signal_ends_a_shutdown_that_hangs():
    with service(closing_s=60) as process:
        for awaited in ("up\n", "closing\n"):
            assert awaited in process.stdout
            process.terminate()
    assert process.returncode == -signal.SIGTERM
