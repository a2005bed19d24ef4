"""py-spy on the roost processes that a benchmark starts.

`python -m benchmarks.profiles FILE` sums up a profile. speedscope and flamegraph.pl read it too.
"""

import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import typer

from roost.runtime.terminal import fail, print_table

PY_SPY = Path(sys.executable).with_name("py-spy")
_LOOK_S = 0.25


class Profiler:
    """Writes `<label>-<command>-<pid>.txt` for each process that runs one of roost's `commands`."""

    def __init__(self, commands: Collection[str] = (), folder: Path = Path()) -> None:
        self._commands, self._folder = commands, folder
        self._label = ""
        self._spies: dict[int, subprocess.Popen[str]] = {}
        self._turn = threading.Lock()

    @contextmanager
    def during(self, label: str) -> Iterator[None]:
        if not self._commands:
            yield
            return
        self._folder.mkdir(exist_ok=True)
        self._relabel(label)
        over = threading.Event()
        looking = threading.Thread(target=self._look, args=[over])
        looking.start()
        try:
            yield
        finally:
            over.set()
            looking.join()
            self._relabel("")

    @contextmanager
    def window(self, name: str = "measured") -> Iterator[None]:
        """What is timed gets a file of its own, apart from the set-up and the checks."""
        outer = self._label
        self._relabel(f"{outer}-{name}")
        try:
            yield
        finally:
            self._relabel(f"{outer}-after-{name}")

    def _relabel(self, label: str) -> None:
        with self._turn:
            for spy in self._spies.values():
                spy.send_signal(signal.SIGINT)
            for pid, spy in self._spies.items():
                if (complaint := spy.communicate()[1]) and spy.returncode:
                    fail(f"py-spy could not profile process {pid}: {complaint.strip()}")
            self._spies, self._label = {}, label

    def _look(self, over: threading.Event) -> None:
        while not over.wait(_LOOK_S):
            with self._turn:
                for pid, command in _roosts_under("self"):
                    if command in self._commands and pid not in self._spies:
                        self._spies[pid] = self._spy_on(pid, command)

    def _spy_on(self, pid: int, command: str) -> subprocess.Popen[str]:
        file = self._folder / f"{self._label}-{command}-{pid}.txt"
        how = "--nonblocking", "--function", "--format=raw", f"--output={file}", f"--pid={pid}"
        return subprocess.Popen(
            [PY_SPY, "record", *how], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )


def _roosts_under(parent: int | str) -> Iterator[tuple[int, str]]:
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        with suppress(OSError):  # It has just ended.
            for pid in map(int, children.read_text().split()):
                match Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                    case [_, "-m", "roost", command, *_]:
                        yield pid, command
                    case [_, script, command, *_] if Path(script).name == "roost":
                        yield pid, command
                    case _:
                        yield from _roosts_under(pid)


def shares(folded: str) -> dict[str, tuple[float, float]]:
    """Each function's share of the samples: with what it calls, and by itself."""
    within, own = Counter[str](), Counter[str]()
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = stack.split(";")
        within.update(dict.fromkeys(frames, int(count)))
        own[frames[-1]] += int(count)
    return {frame: (n / own.total(), own[frame] / own.total()) for frame, n in within.most_common()}


def main(profile: Path, least: float = 0.02) -> None:
    """List the functions that have at least this share of a profile."""
    found = shares(profile.read_text()).items()
    rows = ((f"{total:.1%}", f"{own:.1%}", name) for name, (total, own) in found if total >= least)
    print_table(["total", "own", "function"], rows)


if __name__ == "__main__":
    typer.run(main)
