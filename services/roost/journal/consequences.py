"""What a round leaves behind for later ones: spent limits, back-offs and the breaker."""

from roost.domain.blockers import Remedy
from roost.domain.pods import OwnerSpecs
from roost.domain.proposals import Veto
from roost.domain.value import Value


class Eviction(Value, frozen=True):
    """An eviction that was made or is about to be, and that counts against limits."""

    at: float
    namespace: str
    node: str | None
    to_node: str | None
    strategy: str
    profile: str


class BackOff(Value, frozen=True):
    until: float
    count: int
    reason: str
    detail: str
    lifted_by: Remedy | None = None
    """A change to a budget of the workload's namespace, or to the executor's mode, ends it."""


class Landing(Value, frozen=True):
    node: str
    at: float


class Stay(Value, frozen=True):
    """A person has moved a pod of this workload, and strategies leave it alone."""

    by: str
    until: float


class Failures(Value, frozen=True):
    failed: tuple[str, ...] = ()
    """The workloads that have missed or stuck since the last good landing."""
    opened_at: float | None = None

    @property
    def open(self) -> bool:
        return self.opened_at is not None


class Breaker(Failures, frozen=True):
    """The cluster's, which holds each namespace's own."""

    namespaces: dict[str, Failures] = {}

    @property
    def open(self) -> bool:
        """The cluster's, or any namespace's."""
        return bool(self.culprits) or self.opened_at is not None

    @property
    def culprits(self) -> tuple[str, ...]:
        """The workloads whose failures keep it open."""
        if self.opened_at is not None:
            return self.failed
        return tuple(
            w for _, own in sorted(self.namespaces.items()) if own.open for w in own.failed
        )


class Upset(Value, frozen=True):
    """Moves that missed under a scheduler whose weights are a guess, and their largest lead."""

    lead: int
    count: int
    until: float


class Distrust(Value, frozen=True):
    """Steered replacements in a row that went elsewhere though their node still fitted."""

    strikes: int = 0
    until: float = 0
    """Steering counts as down before this."""
    namespace: str = ""
    """Of all the strikes, if they share one. Then it is down only there."""


class Sweep(Value, frozen=True):
    """How far rounds have got in forecasting again the pods that are held or proposed."""

    after: str = ""
    unchanged: int = 0
    """How many have been looked at since the last entry that was not a round."""
    not_before: float = 0
    wake_at: float | None = None
    """When time alone could change what the last one found."""
    returned: float = 0
    """The latest return of a node that they have looked into."""


class Look(Value, frozen=True):
    """A costly search over whole nodes that began nothing, and so is not made in every round."""

    not_before: float
    wake_at: float | None = None
    """When time alone could change its answer."""
    skip: int = 0
    """It ran out of effort, and the next goes on after this many."""
    stale: bool = False
    """There has been an entry since that was not a round."""


class Consequences(Value, frozen=True):
    """Changes to the book's fields of these names. In a mapping, None removes the key."""

    evictions: dict[str, Eviction | None] = {}
    failures: dict[str, BackOff | None] = {}
    refusals: dict[str, BackOff | None] = {}
    landings: dict[str, Landing | None] = {}
    breaker: Breaker | None = None
    owner_specs: dict[str, OwnerSpecs] = {}
    """For each move that the round opened."""
    upsets: dict[str, Upset | None] = {}
    distrust: Distrust | None = None
    vetoes: dict[str, Veto | None] = {}
    stays: dict[str, Stay | None] = {}
