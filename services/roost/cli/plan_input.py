"""The state that `plan` and `explain` work on: a live cluster's, a file's or a journal's."""

import dataclasses
from collections.abc import Callable
from typing import Annotated

import typer
from msgspec.structs import replace

from roost.cli.db import DatabaseOptions
from roost.cli.options import Planning, Source, option
from roost.cli.recorded import recorded_picture
from roost.domain.errors import InputError, RoostError
from roost.domain.events import ExecutorStatus
from roost.domain.facts import KubeDescheduler
from roost.domain.settings import Settings
from roost.explain.picture import Picture
from roost.explain.recollection import is_same, remembering
from roost.journal.entries import Configured
from roost.journal.state import Book, State
from roost.kube.loading import Loaded, load_files, load_live
from roost.policy.enabling import with_enabled
from roost.policy.model import Policy
from roost.runtime.policy_files import FROM_CLUSTER, IDLE_POLICY, load_policy, load_scheduler_config
from roost.runtime.settings_files import with_settings
from roost.runtime.terminal import note, progress

_NO_JOURNAL = "Back-offs, pauses and open moves are left out"

MoreFiles = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE...", help="More files after -f, as in -f *.json."),
]


@dataclasses.dataclass(frozen=True)
class PlanInput(Source, Planning, DatabaseOptions):
    steer: Annotated[bool, option("--steer", "Assume that the executor steers.")] = False
    at: Annotated[
        str | None,
        option("--at", "Use the journal as it stood then: RFC 3339, an age, or now."),
    ] = None
    cluster: Annotated[
        str | None,
        option("--cluster", "The cluster's name, in a journal or in a folder of files."),
    ] = None

    def picture(self, more_files: list[str] | None = None) -> Picture:
        if more_files:
            if not self.filename:
                raise InputError(f"unexpected argument {more_files[0]}; put -f before a file")
            return dataclasses.replace(self, filename=self.filename + more_files).picture()
        if self.at is None:
            return self._with_journal() if self.data_dir or self.database else self._present()
        if self.filename:
            raise InputError("--at reads the journal and -f reads files; give one of them")
        return self._overruled(*recorded_picture(self, self.cluster, self.at))

    def _with_journal(self) -> Picture:
        """The database may be named only by the environment, so one of no use is no error."""
        try:
            name, recorded = recorded_picture(self, self.cluster)
        except RoostError as error:
            note(f"{_NO_JOURNAL}: {error}.")
            return self._present()
        state, _, stale = self._overruled(name, recorded)
        loaded = self._read(lambda _: state.book.configuration.policy)
        if is_same(loaded.cluster, state.cluster):
            fresh = remembering(loaded.cluster, state.book, stale=bool(stale))
            return Picture(fresh, loaded.now, stale)
        note(f"{_NO_JOURNAL}: the journal of {name!r} is of another cluster.")
        return self._present(loaded)

    def _read(self, policy_of: Callable[[KubeDescheduler | None], Policy]) -> Loaded:
        with progress("Reading the cluster") as update:
            if self.filename:
                return load_files(self.filename, update)
            return load_live(
                self.kubeconfig, self.context, lambda own: policy_of(own).usage_queries(), update
            )

    def _present(self, loaded: Loaded | None = None) -> Picture:
        name = self.cluster or "default"
        scheduler = load_scheduler_config(self.scheduler_config)
        given = Configured(IDLE_POLICY, self.settings(steer=self.steer), scheduler)
        configured = with_settings(self.settings_path, given, name)
        # A broken policy should fail before a large cluster has been read.
        policy = (
            None if self.policy == FROM_CLUSTER else load_policy(self.policy, self.enable, name)
        )

        def policy_of(own: KubeDescheduler | None) -> Policy:
            return policy or load_policy(self.policy, self.enable, name, own)

        loaded = loaded or self._read(policy_of)
        book = Book(replace(configured, policy=policy_of(loaded.descheduler)))
        return Picture(State(loaded.cluster, book), loaded.now)

    def _overruled(self, cluster: str, recorded: Picture) -> Picture:
        """What was in force then, except where an option differs from its default."""
        state = recorded.state
        then = state.book.configuration
        policy = with_enabled(then.policy, self.enable or ())
        if self.policy not in (None, FROM_CLUSTER):
            policy = load_policy(self.policy, self.enable, cluster)
        given, defaults = self.settings(steer=self.steer), Settings()
        changed = {
            name: getattr(given, name)
            for name in Settings.__struct_fields__
            if getattr(given, name) != getattr(defaults, name)
        }
        scheduler = self.scheduler_config and load_scheduler_config(self.scheduler_config)
        overruled = Configured(
            policy, replace(then.settings, **changed), scheduler or then.scheduler, then.provenance
        )
        state.book.configuration = with_settings(self.settings_path, overruled, cluster)
        if self.steer:
            state.book.executor = replace(state.book.executor or ExecutorStatus(), steering=True)
        return recorded


def note_unchecked(checks: list[str]) -> None:
    if checks:
        note(f"Not checked, as the input has no such objects: {'; '.join(checks)}.")
