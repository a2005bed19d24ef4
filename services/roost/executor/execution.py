"""An eviction: checked, written to the ledger, then called for, and never carried out twice."""

from msgspec.structs import replace

from roost.domain.commands import Evict, StepCommand
from roost.domain.errors import UnavailableError
from roost.domain.events import Outcome, Result
from roost.domain.reasons import Reason
from roost.executor.answers import Answer
from roost.executor.checks import is_gone, obstacle
from roost.executor.ledger import Intent, Ledger, Refusal, is_forgotten
from roost.executor.limits import make_room
from roost.executor.port import ClusterPort, Scene
from roost.executor.rules import Rules
from roost.safety.owners import workload_key

RETRY_S = 0.5
_MAX_DETAIL = 300
EXPIRED = Answer(Result.EXPIRED, detail="the command came too late")
_GONE = Answer(Result.EVICTED, detail="the call's answer was lost, and the pod is gone")


def outcome_of(
    command: StepCommand, answer: Answer, now: float, evicted_at: float | None = None
) -> Outcome:
    if answer.result in (Result.EVICTED, Result.IN_BACKGROUND):
        evicted_at = now if evicted_at is None else evicted_at
    retry_at = None if answer.retry_after_s is None else now + answer.retry_after_s
    # It may quote a tenant's text, and the ledger's room is counted in bytes of JSON.
    printable = "".join(c if c.isprintable() else " " for c in answer.detail[:_MAX_DETAIL])
    detail = printable.encode()[:_MAX_DETAIL].decode(errors="ignore")
    return Outcome(command.move, answer.result, answer.reason, detail, evicted_at, retry_at)


class Execution:
    """Methods that return None have lost a race for the ledger, and the attempt starts again."""

    def __init__(self, command: Evict, port: ClusterPort, rules: Rules) -> None:
        self._command = command
        self._port = port
        self._rules = rules
        self._stored = self._ledger = Ledger()
        self._version = ""
        self._called: tuple[Intent, Outcome] | None = None

    def _outcome(self, answer: Answer, evicted_at: float | None = None) -> Outcome:
        return outcome_of(self._command, answer, self._port.now(), evicted_at)

    async def attempt(self) -> Outcome | None:
        self._stored, self._version = await self._port.read_ledger()
        self._ledger = self._stored
        if refusal := self._ledger.refusals.get(self._command.move):
            return refusal.outcome
        intent = self._ledger.intents.get(self._command.move)
        if intent is None:
            return await self._begin()
        if self._called and intent.outcome is None and self._called[0].at == intent.at:
            return await self._record(intent, self._called[1])
        if intent.outcome and intent.outcome.result != Result.UNKNOWN:
            return intent.outcome
        return await self._resolve(intent)

    async def _resolve(self, intent: Intent) -> Outcome | None:
        """Nobody knows how this intent's call ended, or if it was made. The pod tells."""
        now = self._port.now()
        if is_gone(await self._port.read_pod(intent.namespace, intent.pod), intent.pod_uid):
            evicted_at = min(self._port.now(), intent.call_deadline)
            return await self._record(intent, self._outcome(_GONE, evicted_at))
        if intent.outcome:
            return intent.outcome
        if intent.may_be_called(now):
            await self._port.sleep(RETRY_S)
            return None
        self._ledger = self._ledger.without_intent(self._command.move)
        return await self._begin()

    async def _begin(self) -> Outcome | None:
        command, now = self._command, self._port.now()
        if now >= command.expires_at:
            return await self._refuse(self._outcome(EXPIRED))
        self._ledger = self._ledger.pruned(now, self._rules.rate)
        if now < self._ledger.throttled_until:
            wait_s = self._ledger.throttled_until - now
            answer = Answer(Result.REFUSED, Reason.THROTTLED, "the API server is busy", wait_s)
            return await self._refuse(self._outcome(answer))
        try:
            scene = await self._read_scene()
            if (stop := self._obstacle(scene)) is None:
                self._ledger, stop = await self._make_room(scene, now)
        except UnavailableError as error:
            stop = Answer(Result.REFUSED, Reason.API_ERROR, str(error))
        if stop is None and self._port.now() >= command.expires_at:
            stop = EXPIRED
        if stop:
            return await self._refuse(self._outcome(stop))
        intent = self._intent(scene)
        if not await self._store(self._ledger.with_intent(command.move, intent)):
            return None
        self._called = intent, self._outcome(await self._call(intent, scene))
        return await self._record(*self._called)

    async def _read_scene(self) -> Scene:
        return await self._port.read_scene(self._command)

    def _obstacle(self, scene: Scene) -> Answer | None:
        return obstacle(self._command, scene, self._port.now(), self._rules)

    async def _make_room(self, scene: Scene, now: float) -> tuple[Ledger, Answer | None]:
        return await make_room(self._ledger, scene, self._port, self._rules, now)

    async def _act(self, scene: Scene, timeout_s: float) -> Answer:
        answer = await self._port.evict(self._command, timeout_s)
        if answer.reason not in (Reason.API_ERROR, Reason.BUDGET):
            return answer
        try:
            pod = await self._port.read_pod(self._command.namespace, self._command.pod)
        except UnavailableError:
            return answer
        if not is_gone(pod, self._command.pod_uid):
            return answer
        if answer.result == Result.UNKNOWN:
            return _GONE
        return Answer(Result.SUPERSEDED, detail="the pod went before the eviction arrived")

    def _intent(self, scene: Scene) -> Intent:
        command, pod = self._command, scene.pod
        assert pod is not None
        return Intent(
            namespace=command.namespace,
            pod=command.pod,
            pod_uid=command.pod_uid,
            node=pod.node,
            workload=workload_key(pod, scene.family.owners),
            controller=pod.controller,
            at=self._port.now(),
            expires_at=command.expires_at,
            serving=sum(each.serving for each in scene.family.replicas) if pod.serving else 0,
            steer_to=command.to_node if command.steer else None,
        )

    async def _call(self, intent: Intent, scene: Scene) -> Answer:
        now = self._port.now()
        # Past the deadline, another executor may have taken the intent over.
        if now >= min(intent.expires_at, intent.call_deadline):
            return EXPIRED
        return await self._act(scene, intent.call_deadline - now)

    async def _record(self, intent: Intent, outcome: Outcome) -> Outcome | None:
        if outcome.result in (Result.REFUSED, Result.EXPIRED, Result.SUPERSEDED):
            if outcome.reason == Reason.THROTTLED and outcome.retry_at:
                self._ledger = replace(self._ledger, throttled_until=outcome.retry_at)
            return await self._refuse(outcome)
        answered = self._ledger.with_intent(outcome.move, replace(intent, outcome=outcome))
        try:
            return outcome if await self._store(answered) else None
        except UnavailableError:
            if outcome.result == Result.EVICTED:
                return outcome  # The pod's absence gives a copy of the command the same answer.
            raise

    async def _refuse(self, outcome: Outcome) -> Outcome | None:
        expires_at, now = self._command.expires_at, self._port.now()
        if is_forgotten(expires_at, now):
            return outcome
        ledger = self._ledger.pruned(now, self._rules.rate)
        stored = await self._store(ledger.with_refusal(Refusal(outcome, expires_at)))
        return outcome if stored else None

    async def _store(self, ledger: Ledger) -> bool:
        while (version := await self._port.swap_ledger(self._version, ledger)) is None:
            # Steering writes often, but nothing that a decision rests on.
            latest, self._version = await self._port.read_ledger()
            if self._stored.with_steering_of(latest) != latest:
                return False
            ledger = ledger.with_steering_of(latest)
        self._stored, self._ledger, self._version = ledger, ledger, version
        return True
