"""Child processes and a scratch folder that never outlive their owner."""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from roost.domain.errors import RoostError

LOOPBACK = "127.0.0.1"
START_SECONDS = 180

T = TypeVar("T")
Command = Sequence[str | Path]


class SandboxError(RoostError):
    """A part of the sandbox did not start, or something awaited did not happen."""


def wait_until(check: Callable[[], T | None], what: str = "a condition", timeout: float = 60) -> T:
    """Poll until `check` gives a true value, and return that value."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := check()):
        if time.monotonic() > deadline:
            raise SandboxError(f"Gave up waiting for {what} after {timeout:g} s.")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.2)
    return value


def free_port() -> int:
    """A loopback port that nothing uses, and that the kernel hands to nobody else for a while."""
    with socket.create_server((LOOPBACK, 0)) as server:
        address = server.getsockname()
        # Closing the accepted end first leaves the port in TIME_WAIT, which only servers reuse.
        with socket.create_connection(address):
            server.accept()[0].close()
        return int(address[1])


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Process:
    """A program that can be stopped and started again. Its output is appended to `log`."""

    def __init__(
        self,
        command: Command,
        log: Path,
        ready: Callable[[], object],
        stop_signal: signal.Signals,
        options: dict[str, Any],
    ) -> None:
        self.command = command
        self.log = log
        self._ready = ready
        self._stop_signal = stop_signal
        self._options = options
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        assert self._child is not None, "never started"
        return self._child.pid

    def start(self) -> None:
        """Start the program unless it runs, and wait until it is ready."""
        if not self.running:
            with self.log.open("ab") as log:
                self._child = subprocess.Popen(
                    self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options
                )
        wait_until(self._came_up, f"{self.log.stem} to start", START_SECONDS)

    def stop(self) -> None:
        if self._child is None:
            return
        self._child.send_signal(self._stop_signal)
        self.wait(timeout=20)
        self._child.kill()
        self._child.wait()

    def wait(self, timeout: float = 60) -> int | None:
        """Its exit status, or None if it still runs after `timeout` seconds."""
        assert self._child is not None, "never started"
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout)
        return self._child.returncode

    def restart(self) -> None:
        self.stop()
        self.start()

    def ensure_running(self) -> None:
        if not self.running:
            raise _failure(self.log.stem, self.log.read_text(errors="replace"))

    def _came_up(self) -> object:
        self.ensure_running()
        return self._ready()


class Supervisor:
    """Owns a private folder and the processes in it; both go when it closes or its owner dies."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="roost-sandbox-"))
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("reaper.py"), self.folder],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        self._processes: list[Process] = []
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            process.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
        self._reaper.kill()
        self._reaper.communicate()

    def start(
        self,
        name: str,
        command: Command,
        ready: Callable[[], object] = lambda: True,
        stop_signal: signal.Signals = signal.SIGKILL,
        **popen: Any,
    ) -> Process:
        """Start a server and wait until it is ready. Other keywords go to `subprocess.Popen`."""
        log = self.folder / f"{name}.log"
        process = Process(command, log, ready, stop_signal, self._options(popen))
        self._processes.append(process)
        process.start()
        return process

    def run(self, command: Command, **popen: Any) -> str:
        """Run a tool to its end and return its output."""
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            **self._options(popen),
        )
        if done.returncode:
            raise _failure(Path(command[0]).name, done.stdout + done.stderr)
        return str(done.stdout)

    def _options(self, popen: dict[str, Any]) -> dict[str, Any]:
        return {"cwd": self.folder, "process_group": self._reaper.pid, **popen}


class Service:
    """A context manager that undoes a start which fails halfway."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.supervisor = stack.enter_context(Supervisor())
            self.folder = self.supervisor.folder
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _start(self, stack: ExitStack) -> None:
        raise NotImplementedError


def _failure(program: str, output: str) -> SandboxError:
    return SandboxError(f"{program} failed. Its last words: {' '.join(output.split())[-800:]}")
