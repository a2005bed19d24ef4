"""Each cluster's settings on disk, read once or followed as they change."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.errors import InputError
from roost.domain.provenance import FROM_FILES
from roost.journal.entries import Configured
from roost.policy.scheduler_config import read_scheduler_config
from roost.policy.settings_file import Layer, read_layer
from roost.runtime.policy_files import (
    FORGOTTEN_S,
    LOOK_EVERY_S,
    is_folder,
    policy_files_in,
    read_file,
)
from roost.scheduling.config import SchedulerConfig

DEFAULT = "default"
_NOT_A_CLUSTER = "kustomization"


class File(NamedTuple):
    path: Path
    layer: Layer
    problem: str = ""


class Look(NamedTuple):
    """Every file as it was at one moment, by the name of its cluster."""

    files: dict[str, File]
    problem: str = ""

    def over(self, base: Configured, cluster: str) -> Configured:
        """One bad file spoils the cluster's other too: they were written to go together."""
        files = [self.files[name] for name in (DEFAULT, cluster) if name in self.files]
        if problem := self.problem or next((each.problem for each in files if each.problem), ""):
            return replace(base, provenance=replace(base.provenance, settings_problem=problem))
        values = {key: value for file in files for key, value in file.layer.items()}
        sources = {key: str(file.path) for file in files for key in file.layer}
        fields = {name: value for key, value in values.items() if (name := FROM_FILES[key])}
        return Configured(
            base.policy,
            replace(base.settings, **fields),
            values.get("schedulerConfig", base.scheduler),
            replace(base.provenance, files=sources, settings_read=True, settings_problem=""),
        )


class _Reader:
    """Parses a file again only when it, or the scheduler's file that it names, has changed."""

    def __init__(self, location: Path) -> None:
        self._location = location
        self._parsed: dict[Path, tuple[dict[Path, bytes | str], File]] = {}

    def look(self) -> Look:
        """Links are followed anew each time, since git-sync and the kubelet swap them."""
        try:
            paths = self._paths()
        except InputError as error:
            return Look({}, str(error))
        self._parsed = {path: self._parse(path) for path in paths.values()}
        return Look({name: self._parsed[path][1] for name, path in paths.items()})

    def _paths(self) -> dict[str, Path]:
        if not is_folder(self._location):
            return {DEFAULT: self._location}
        paths = policy_files_in(self._location)
        paths.pop(_NOT_A_CLUSTER, None)
        if not paths:
            raise InputError(f"{self._location}: holds no <cluster>.yaml or default.yaml; add one")
        return paths

    def _parse(self, path: Path) -> tuple[dict[Path, bytes | str], File]:
        known = self._parsed.get(path)
        if known and all(_content(each) == content for each, content in known[0].items()):
            return known
        inputs: dict[Path, bytes | str] = {}

        def read(file: Path) -> bytes:
            content = inputs[file] = _content(file)
            if isinstance(content, str):
                raise InputError(content)
            return content

        def scheduler(named: str) -> SchedulerConfig:
            return _scheduler_config(read(path.parent / named), str(path.parent / named))

        try:
            return inputs, File(path, read_layer(read(path), scheduler))
        except InputError as error:
            return inputs, File(path, {}, f"{path}: {str(error).removeprefix(f'{path}: ')}")


def _content(path: Path) -> bytes | str:
    """Its bytes, or why it has none. A pipe would block, and could be read only once."""
    with suppress(OSError):  # Reading it will say what is wrong.
        if path.exists() and not path.is_file():
            return f"{path}: is not a plain file; give one"
    try:
        return read_file(path)
    except InputError as error:
        return str(error)


_scheduler_config = lru_cache(maxsize=16)(read_scheduler_config)


def look_at(location: Path) -> Look:
    return _Reader(location).look()


def with_settings(location: Path | None, base: Configured, cluster: str) -> Configured:
    """For a command that runs once: whatever is wrong with this cluster's files is an error."""
    if location is None:
        return base
    configured = look_at(location).over(base, cluster)
    if problem := configured.provenance.settings_problem:
        raise InputError(problem)
    return configured


class SettingsSource:
    """For a service. A bad default at the start raises `InputError`; `over` never raises.

    One cluster's bad file must not keep the rest of a fleet from being served.
    """

    def __init__(self, location: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._reader, self._clock = _Reader(location), clock
        self._adopted = self._last = self._reader.look()
        self._looked_at = clock()
        default = self._adopted.files.get(DEFAULT)
        if problem := self._adopted.problem or (default and default.problem):
            raise InputError(problem)

    def over(self, base: Configured, cluster: str) -> Configured:
        if (since_s := self._clock() - self._looked_at) >= LOOK_EVERY_S:
            self._looked_at, before, self._last = self._clock(), self._last, self._reader.look()
            # Half a file, or files from both sides of a swap, may be valid and too loose.
            if self._last == before or since_s > FORGOTTEN_S:
                self._adopted = self._last
        return self._adopted.over(base, cluster)
