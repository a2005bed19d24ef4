"""The three commands of a surge. The release holds the token and the slots for the eviction."""

from msgspec.structs import replace

from roost.domain.commands import Release, Restore, release_id
from roost.domain.controllers import TEMPLATE_HASH_LABEL
from roost.domain.errors import UnavailableError
from roost.domain.events import Outcome, Result
from roost.domain.pods import Released, is_released_for
from roost.domain.reasons import Reason
from roost.executor.answers import Answer
from roost.executor.checks import obstacle
from roost.executor.execution import RETRY_S, Execution, outcome_of
from roost.executor.ledger import Intent, Ledger
from roost.executor.port import ClusterPort, Scene
from roost.executor.releases import end_release, undo
from roost.executor.rules import Rules
from roost.safety.owners import specs_of

_RELEASED = Answer(Result.RELEASED)


class Releasing(Execution):
    """Its intent never has an outcome, which the first release could not read. The pod tells."""

    def __init__(self, command: Release, port: ClusterPort, rules: Rules) -> None:
        judged = replace(command.eviction, move=command.move, expires_at=command.expires_at)
        super().__init__(judged, port, rules)
        self._release = command

    async def _read_scene(self) -> Scene:
        return await self._port.read_scene(self._command, surging=True)

    def _obstacle(self, scene: Scene) -> Answer | None:
        if not self._rules.surge:
            return Answer(Result.REFUSED, Reason.OLD_EXECUTOR, "the executor runs without --surge")
        return obstacle(self._command, scene, self._port.now(), self._rules, surging=True)

    def _intent(self, scene: Scene) -> Intent:
        return replace(super()._intent(scene), releases=True)

    async def _act(self, scene: Scene, timeout_s: float) -> Answer:
        pod, owners, release = scene.pod, scene.family.owners, self._release
        assert pod and pod.controller and owners[0].controller
        revision = pod.shape.labels[TEMPLATE_HASH_LABEL]
        mark = Released(
            release.eviction.move, pod.controller, revision, release.until, specs_of(owners)
        )
        return await self._port.release(pod, mark, owners[0].controller, timeout_s)

    async def _record(self, intent: Intent, outcome: Outcome) -> Outcome | None:
        if outcome.result is Result.UNKNOWN:
            return await self._resolve(intent)
        if outcome.result is Result.RELEASED:
            return outcome
        return await super()._record(intent, outcome)

    async def _resolve(self, intent: Intent) -> Outcome | None:
        """It is never tried twice, since the pod may have been released and taken back."""
        now = self._port.now()
        pod = await self._port.read_pod(intent.namespace, intent.pod)
        if is_released_for(pod, self._release.eviction.move):
            return self._outcome(_RELEASED)
        if intent.may_be_called(now):
            await self._port.sleep(RETRY_S)
        else:
            await self._store(self._ledger.with_release_ended(self._command.move))
        return None


class EvictingReleased(Execution):
    async def _make_room(self, scene: Scene, now: float) -> tuple[Ledger, Answer | None]:
        if release_id(self._command.move) in self._ledger.intents:
            return self._ledger, None
        return await super()._make_room(scene, now)

    async def _record(self, intent: Intent, outcome: Outcome) -> Outcome | None:
        if outcome.evicted_at is not None:
            self._ledger = self._ledger.with_release_ended(release_id(self._command.move))
        return await super()._record(intent, outcome)


class Restoring:
    """Nothing holds it back, not even its expiry: it can only touch the release that it names."""

    def __init__(self, command: Restore, port: ClusterPort) -> None:
        self._command, self._port = command, port
        self._answer: Answer | None = None

    async def attempt(self) -> Outcome:
        command, port = self._command, self._port
        if self._answer is None:
            pod = await port.read_pod(command.namespace, command.pod)
            self._answer = await undo(pod, command.undoes, port)
        if self._answer.result in (Result.RESTORED, Result.SUPERSEDED):
            try:
                await end_release(release_id(command.undoes), port)
            except UnavailableError:
                if port.now() < command.expires_at:
                    raise
        return outcome_of(command, self._answer, port.now())
