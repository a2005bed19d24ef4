"""Policies and scheduler configurations on disk, read once or followed as they change."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeGuard

import structlog
from prometheus_client import Counter

from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.domain.provenance import Provenance
from roost.policy.documents import MAX_BYTES
from roost.policy.enabling import with_enabled
from roost.policy.model import DEFAULT_POLICY, RECOMMENDED, RECOMMENDED_POLICY, Policy
from roost.policy.reader import policy_of_resource, read_with_notes
from roost.policy.scheduler_config import read_scheduler_config
from roost.runtime.terminal import note
from roost.scheduling.config import SchedulerConfig

FROM_CLUSTER = "cluster"
BUILT_IN = {None: DEFAULT_POLICY, RECOMMENDED: RECOMMENDED_POLICY}
IDLE_POLICY = Policy()
SUFFIXES = (".yaml", ".yml", ".json")
LOOK_EVERY_S = 1.0
FORGOTTEN_S = 30.0
"""A rebalancer with no cluster does not look. What it last saw must not come into force."""

_log = structlog.get_logger()
_REJECTED = Counter("roost_policy_rejected", "Policy changes that could not be read.")


def names_a_path(location: str | None) -> TypeGuard[str]:
    """A file that has one of the other names is given as `./name`."""
    return location != FROM_CLUSTER and location not in BUILT_IN


def read_file(path: Path) -> bytes:
    """Stops just past the size limit, which the reader of the bytes then reports."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a readable file") from None


def load_scheduler_config(path: Path | None) -> SchedulerConfig:
    return SchedulerConfig() if path is None else read_scheduler_config(read_file(path), str(path))


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False  # Reading it will say what is wrong.


def policy_files_in(folder: Path) -> dict[str, Path]:
    """Each policy file by the name of its cluster."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a readable folder") from None
    files: dict[str, Path] = {}
    for path in paths:
        wanted = path.suffix in SUFFIXES and not path.name.startswith(".")
        if wanted and files.setdefault(path.stem, path) != path:
            raise InputError(f"{folder}: holds {files[path.stem].name} and {path.name}; keep one")
    return files


def load_policy(
    location: str | None,
    enable: Sequence[str] | None = None,
    cluster: str = "default",
    resource: KubeDescheduler | None = None,
) -> Policy:
    """For a command that runs once: whatever is wrong or missing is an error."""
    if names_a_path(location):
        path = policy_file(Path(location), cluster)
        policy, notes, found_in, from_helm = read_with_notes(read_file(path), str(path))
        if from_helm:
            note(_where_found(path, found_in, notes))
    elif location in BUILT_IN:
        policy = BUILT_IN[location]
    elif resource is None:
        raise InputError("--policy cluster: there is no KubeDescheduler; give a policy file")
    else:
        policy = policy_of_resource(resource)
    return with_enabled(policy, enable or ())


def policy_file(path: Path, cluster: str) -> Path:
    if not is_folder(path):
        return path
    files = policy_files_in(path)
    if (file := files.get(cluster, files.get("default"))) is None:
        wanted = " or ".join(f"{name}.yaml" for name in dict.fromkeys((cluster, "default")))
        others = f", or choose a --cluster: {', '.join(list(files)[:20])}" if files else ""
        raise InputError(f"{path}: holds no {wanted}; add one{others}")
    return file


@dataclass
class _Followed:
    """One source of a policy: what it last held, and the last good policy from it."""

    content: object = None
    policy: Policy = IDLE_POLICY
    problem: str = ""


class PolicySource:
    """For a service: follows changes, and keeps the old policy when the new one is bad.

    A bad policy at the start raises `InputError`. `for_cluster` never raises, and returns the
    same object until the policy changes.
    """

    def __init__(
        self,
        location: str | None,
        enable: Sequence[str] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._enable, self._clock = tuple(enable or ()), clock
        self._from_cluster = location == FROM_CLUSTER
        self._path = Path(location) if names_a_path(location) else None
        self._is_folder = self._path is not None and is_folder(self._path)
        self._followed: dict[str, _Followed] = {}
        self._last_look: dict[str, tuple[Path, bytes]] | str = {}
        self._reported: str | None = None
        self._looked_at = clock()
        self._unserved: set[str] = set()
        if self._path is None:
            built_in = with_enabled(BUILT_IN.get(location, DEFAULT_POLICY), self._enable)
            if not self._from_cluster:
                self._followed["default"] = _Followed(policy=built_in)
            return
        self._last_look = self._read_files(self._path)
        if not self._last_look:
            raise InputError(f"{location}: holds no <cluster>.yaml or default.yaml; add one")
        for name, (path, data) in self._last_look.items():
            self._followed[name] = _Followed(data, self._enabled(_read(data, path)))
        if not self._is_folder and not self._path.is_file():
            self._path = None  # A pipe can be read only once.

    def for_cluster(self, name: str, resource: KubeDescheduler | None = None) -> Policy:
        if self._from_cluster:
            followed = self._follow_resource(name, resource)
        else:
            self._follow_files()
            followed = self._followed.get(name, self._followed.get("default"))
        if followed is not None:
            self._unserved.discard(name)
            return followed.policy
        if name not in self._unserved:
            self._unserved.add(name)
            _log.warning("no policy for this cluster, so nothing will move", cluster=name)
        return IDLE_POLICY

    def provenance(self, name: str) -> Provenance:
        """What was wrong when `for_cluster` last answered."""
        default = None if self._from_cluster else self._followed.get("default")
        followed = self._followed.get(name, default) or _Followed()
        problem = self._reported or followed.problem
        return Provenance(policy_problem=problem, no_policy=followed.policy is IDLE_POLICY)

    def _follow_resource(self, name: str, resource: KubeDescheduler | None) -> _Followed | None:
        if resource is None:
            self._followed.pop(name, None)
            return None
        followed = self._followed.setdefault(name, _Followed())
        if followed.content != resource:
            self._adopt(followed, resource, name, lambda: policy_of_resource(resource))
        return followed

    def _follow_files(self) -> None:
        if self._path is None or self._clock() - self._looked_at < LOOK_EVERY_S:
            return
        forgotten = self._clock() - self._looked_at > FORGOTTEN_S
        self._looked_at, before = self._clock(), self._last_look
        try:
            self._last_look = self._read_files(self._path)
        except InputError as error:
            self._last_look = str(error)
        # The first half of a policy is often a valid policy without its limits, so a change
        # counts only once two looks agree.
        if self._last_look != before and not forgotten:
            return
        if isinstance(self._last_look, dict):
            self._reported = None
            self._adopt_files(self._last_look)
        elif self._reported != self._last_look:
            self._reported = self._last_look
            _reject(self._last_look)

    def _read_files(self, path: Path) -> dict[str, tuple[Path, bytes]]:
        files = policy_files_in(path) if self._is_folder else {"default": path}
        return {name: (file, read_file(file)) for name, file in files.items()}

    def _adopt_files(self, files: dict[str, tuple[Path, bytes]]) -> None:
        self._followed = {name: self._followed.get(name, _Followed()) for name in files}
        for name, (path, data) in files.items():
            if self._followed[name].content != data:
                self._adopt(self._followed[name], data, name, partial(_read, data, path))

    def _adopt(
        self, followed: _Followed, content: object, name: str, read: Callable[[], Policy]
    ) -> None:
        followed.content, followed.problem = content, ""
        try:
            followed.policy = self._enabled(read())
        except InputError as error:
            followed.problem = str(error)
            _reject(f"{name}: {error}")
        else:
            _log.info("policy read", policy=name)

    def _enabled(self, policy: Policy) -> Policy:
        """A policy with no profile is how one turns a cluster off, so it stays off."""
        return with_enabled(policy, self._enable) if policy.profiles else policy


def _read(data: bytes, path: Path) -> Policy:
    policy, notes, found_in, from_helm = read_with_notes(data, str(path))
    if from_helm:
        # Not by structlog, which would write into the output of a command that sets up no log.
        logging.getLogger(__name__).info(_where_found(path, found_in, notes))
    return policy


def _where_found(path: Path, found_in: str, notes: Sequence[str]) -> str:
    return " ".join((f"The policy is from {found_in} in {path}.", *notes))


def _reject(problem: str) -> None:
    _REJECTED.inc()
    _log.error("policy rejected; the last good one stays in force", problem=problem)
