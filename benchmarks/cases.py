"""Which roost the services' benchmarks run, with which options, and on which cluster."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from roost.domain.errors import InputError
from roost.sandbox.processes import Command
from roost.sandbox.services import ROOST

POLICIES = Path(__file__).with_name("policies")
PATIENCE_S = 900
BASELINE = "e7c2e2c"
CASES = ("settled", "held", f"{BASELINE}_settled", f"{BASELINE}_held")


class Build(NamedTuple):
    roost: Command
    policy: tuple[str, ...]
    surge: tuple[str, ...]
    patience_s: float

    @property
    def options(self) -> tuple[str, ...]:
        return *self.policy, "--steer", *self.surge


TODAY = Build(ROOST, ("--policy=recommended",), ("--surge",), PATIENCE_S)


class Case(NamedTuple):
    build: Build = TODAY
    held: bool = False
    verify: bool = True
    """Without it, `replay` checks the chain and recomputes no round."""

    @property
    def is_baseline(self) -> bool:
        return self.build != TODAY

    @property
    def name(self) -> str:
        return CASES[2 * self.is_baseline + self.held]


def baseline(path: Path) -> Build:
    """From its executable or its checkout, with every strategy of `recommended` that it has."""
    roost: Command = (path,)
    if path.is_dir():
        if not (path / "services" / "roost" / "__main__.py").exists():
            raise InputError(f"{path} is no checkout of roost: it has no services/roost")
        roost = "env", f"PYTHONPATH={path / 'services'}", sys.executable, "-m", "roost"
    policy = POLICIES / "placement.yaml"
    enable = "--enable=RemovePodsViolatingPreferredPodAffinity"
    return Build(roost, (f"--policy={policy}", enable), (), patience_s=240)


def cases_of(old: Build | None, *, verify: bool = True) -> Iterator[Case]:
    """In an order that changes the cluster only once."""
    for held in (False, True):
        yield from (Case(build, held, verify) for build in (TODAY, old) if build)
