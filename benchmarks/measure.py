"""What a process costs, as the Linux kernel counts it."""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from roost.domain.errors import RoostError
from roost.sandbox.processes import Command, Supervisor

Figures = dict[str, float]


class WrongAnswerError(RoostError):
    """A program gave a wrong answer, so its speed means nothing."""


class Run(NamedTuple):
    output: str
    log: str
    cost: Figures


def expect(what: str, found: object, right: object) -> None:
    if found != right:
        raise WrongAnswerError(f"{what}: expected {right!s:.300}, found {found!s:.300}")


def named(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}_{name}": figure for name, figure in figures.items()}


def run_measured(supervisor: Supervisor, command: Command, **popen: object) -> Run:
    """From the start of the process to its end."""
    launcher = Path(__file__).with_name("launcher.py")
    *cost, output, log = json.loads(
        supervisor.run([sys.executable, "-I", "-S", launcher, *command], **popen)
    )
    return Run(output, log, dict(zip(("wall_s", "cpu_s", "peak_mib"), cost, strict=True)))


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def peak_mib(pid: int) -> float:
    """The most that a running process has had resident."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
