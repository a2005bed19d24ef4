"""What executors remember, in the cluster: each recent command's fate and the rate tokens."""

from msgspec.structs import replace

from roost.domain.controllers import controller_of
from roost.domain.durations import Rate
from roost.domain.events import CLOCK_ERROR_S, Outcome, Result
from roost.domain.pods import OwnerRef
from roost.domain.value import Value

CALL_S = 10.0
"""An eviction call ends this long after its intent, at the latest."""
OPEN_S = 600.0
"""An eviction that nothing has replaced by then gives up its slot."""
MISSED_S = 86_400.0
"""Where the controller cannot be read, only the ledger knows that a pod was never replaced."""
REMEMBER_S = 60.0
"""How long after its expiry a command can still be answered from the ledger."""

# Together these keep the ledger under a ConfigMap's 1 MiB.
MAX_INTENTS = 300
MAX_REFUSALS = 300
MAX_TOKENS = 5_000


class Intent(Value, frozen=True):
    """The decision to call the Eviction API, stored before the call. It holds a rate token."""

    namespace: str
    pod: str
    pod_uid: str
    node: str | None
    workload: str
    controller: OwnerRef | None
    at: float
    expires_at: float
    serving: int = 0
    """The controller's Ready pods to wait for. 0 waits only for the old pod to go."""
    outcome: Outcome | None = None
    """None until the call has been answered."""
    closed: bool = False
    steer_to: str | None = None
    gated_at: float | None = None
    steered_uid: str | None = None
    releases: bool = False
    """The call releases the pod. The token and the slots are held for as long as that lasts."""

    @property
    def call_deadline(self) -> float:
        return self.at + CALL_S

    def may_be_called(self, now: float) -> bool:
        """By another executor too, whose clock may be slower than this one."""
        return now < self.call_deadline + CLOCK_ERROR_S

    @property
    def spent_at(self) -> float:
        """The latest that the eviction can have happened, so the rate errs on the slow side."""
        return (self.outcome and self.outcome.evicted_at) or self.call_deadline

    def is_open(self, now: float) -> bool:
        return self.releases or (not self.closed and now < self.spent_at + OPEN_S)

    @property
    def owner_unread(self) -> bool:
        return self.controller is not None and not controller_of(self.controller).known

    def holds_workload(self, now: float) -> bool:
        span_s = MISSED_S if self.owner_unread and self.serving else OPEN_S
        return self.releases or (not self.closed and now < self.spent_at + span_s)


class Refusal(Value, frozen=True):
    """Kept so that a copy of a refused command cannot evict a pod that the hub has given up."""

    outcome: Outcome
    expires_at: float


class Ledger(Value, frozen=True):
    intents: dict[str, Intent] = {}
    refusals: dict[str, Refusal] = {}
    """Both by move."""
    tokens: tuple[float, ...] = ()
    """When the tokens of pruned intents were spent."""
    throttled_until: float = 0

    def with_intent(self, move: str, intent: Intent) -> "Ledger":
        return replace(self, intents={**self.intents, move: intent})

    def without_intent(self, move: str) -> "Ledger":
        return replace(self, intents={m: i for m, i in self.intents.items() if m != move})

    def with_refusal(self, refusal: Refusal) -> "Ledger":
        """Nothing was evicted, so any token of the move is given back."""
        move = refusal.outcome.move
        newest = [*self.refusals.items(), (move, refusal)][-MAX_REFUSALS:]
        return replace(self.without_intent(move), refusals=dict(newest))

    def with_release_ended(self, name: str) -> "Ledger":
        if (intent := self.intents.get(name)) is None:
            return self
        over = Outcome(name, Result.SUPERSEDED, detail="the pod did not stay released")
        return self.with_refusal(Refusal(over, intent.expires_at))

    def with_steering_of(self, other: "Ledger") -> "Ledger":
        """Take over the marks that the webhook and the gatekeeper have made there."""
        marked = {
            move: replace(self.intents[move], gated_at=each.gated_at, steered_uid=each.steered_uid)
            for move, each in other.intents.items()
            if each.gated_at is not None and move in self.intents
        }
        return replace(self, intents=self.intents | marked)

    def next_token_at(self, rate: Rate, now: float) -> float:
        """A released pod may be evicted at any moment, so its token is as if just spent."""
        held = (now if intent.releases else intent.spent_at for intent in self.intents.values())
        spent = sorted([*self.tokens, *held])
        count = min(rate.count, MAX_TOKENS)
        return _returns_at(spent[-count], rate) if len(spent) >= count else 0

    def pruned(self, now: float, rate: Rate) -> "Ledger":
        kept = {
            move: intent
            for move, intent in self.intents.items()
            if intent.holds_workload(now) or not is_forgotten(intent.expires_at, now)
        }
        # Under pressure, finished evictions go early. Their pods are gone, so a copy is harmless.
        finished = [m for m, i in kept.items() if i.closed and i.outcome and i.outcome.evicted_at]
        finished += [m for m, i in kept.items() if i.holds_workload(now) and not i.is_open(now)]
        for move in finished[: max(0, len(kept) + 1 - MAX_INTENTS)]:
            del kept[move]
        freed = (intent.spent_at for move, intent in self.intents.items() if move not in kept)
        return replace(
            self,
            intents=kept,
            refusals={
                move: refusal
                for move, refusal in self.refusals.items()
                if not is_forgotten(refusal.expires_at, now)
            },
            tokens=tuple(at for at in (*self.tokens, *freed) if now < _returns_at(at, rate)),
        )


def _returns_at(spent_at: float, rate: Rate) -> float:
    """The executor that spent the token may have had a slower clock than this one."""
    return spent_at + rate.per_s + CLOCK_ERROR_S


def is_forgotten(expires_at: float, now: float) -> bool:
    return now > expires_at + REMEMBER_S
