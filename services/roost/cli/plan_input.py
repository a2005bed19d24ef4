"""The state that `plan` and `explain` work on: a live cluster's, a file's or a journal's."""

import dataclasses
from typing import Annotated

import typer
from msgspec.structs import replace

from roost.cli.db import DatabaseOptions
from roost.cli.options import Planning, Source, option
from roost.cli.recorded import state_at
from roost.domain.errors import InputError
from roost.domain.events import ExecutorStatus
from roost.domain.facts import KubeDescheduler
from roost.domain.settings import Settings
from roost.journal.entries import Configured
from roost.journal.state import Book, State
from roost.kube.loading import load_files, load_live
from roost.policy.enabling import with_enabled
from roost.policy.model import Policy
from roost.runtime.policy_files import FROM_CLUSTER, load_policy, load_scheduler_config
from roost.runtime.terminal import note, progress

MoreFiles = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE...", help="More files after -f, as in -f *.json."),
]


@dataclasses.dataclass(frozen=True)
class PlanInput(Source, Planning, DatabaseOptions):
    steer: Annotated[bool, option("--steer", "Assume that the executor steers.")] = False
    at: Annotated[
        str | None, option("--at", "Use the journal as it stood then: RFC 3339, or an age like 2h.")
    ] = None
    cluster: Annotated[
        str | None, option("--cluster", "The cluster's name, for --at or a folder of policies.")
    ] = None

    def load(self, more_files: list[str] | None = None) -> tuple[State, float]:
        """The state, and the time at which it holds."""
        if more_files:
            if not self.filename:
                raise InputError(f"unexpected argument {more_files[0]}; put -f before a file")
            return dataclasses.replace(self, filename=self.filename + more_files).load()
        return self._present() if self.at is None else self._recorded(self.at)

    def _present(self) -> tuple[State, float]:
        settings = self.settings(steer=self.steer)
        scheduler = load_scheduler_config(self.scheduler_config)
        name = self.cluster or "default"
        # A broken policy should fail before a large cluster has been read.
        policy = (
            None if self.policy == FROM_CLUSTER else load_policy(self.policy, self.enable, name)
        )

        def policy_of(own: KubeDescheduler | None) -> Policy:
            return policy or load_policy(self.policy, self.enable, name, own)

        with progress("Reading the cluster") as update:
            if self.filename:
                loaded = load_files(self.filename, update)
            else:
                loaded = load_live(
                    self.kubeconfig,
                    self.context,
                    lambda own: policy_of(own).usage_queries(),
                    update,
                )
        book = Book(Configured(policy_of(loaded.descheduler), settings, scheduler))
        return State(loaded.cluster, book), loaded.now

    def _recorded(self, at: str) -> tuple[State, float]:
        """What was in force then, except where an option differs from its default."""
        if self.filename:
            raise InputError("--at reads the journal and -f reads files; give one of them")
        cluster, state, now = state_at(self, self.cluster, at)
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
        state.book.configuration = Configured(
            policy, replace(then.settings, **changed), scheduler or then.scheduler
        )
        if self.steer:
            state.book.executor = replace(state.book.executor or ExecutorStatus(), steering=True)
        return state, now


def note_unchecked(checks: list[str]) -> None:
    if checks:
        note(f"Not checked, as the input has no such objects: {'; '.join(checks)}.")
