"""What holds a pod, as a value. The table of causes has each one's meaning and its sentence."""

from enum import StrEnum
from typing import Self

from roost.domain.reasons import Reason
from roost.domain.value import Value


class Remedy(StrEnum):
    """What has to change for a blocker to clear."""

    TIME = "time"
    MOVES = "moves"
    """Open moves end, or Pending pods are placed."""
    POD = "pod"
    WORKLOAD = "workload"
    BUDGET = "pdb"
    QUOTA = "quota"
    NODE = "node"
    ROOM = "room"
    """Other pods leave or move."""
    POLICY = "policy"
    MODE = "mode"


_PASSES, _LASTS = True, False
_LONGEST_TEXT = 600


def clipped(text: str) -> str:
    """A sentence may quote a tenant's object, and is stored again for each of its pods."""
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


class Cause(StrEnum):
    """The values are journalled. In a sentence, `{it}` is the object and `{0}` the first term."""

    reason: Reason
    remedy: Remedy
    passes: bool
    """It can clear with nobody's help."""
    sentence: str

    def __new__(cls, value: str, reason: Reason, remedy: Remedy, passes: bool, says: str) -> Self:
        cause = str.__new__(cls, value)
        cause._value_ = value
        cause.reason, cause.remedy, cause.passes, cause.sentence = reason, remedy, passes, says
        return cause

    def of(self, kind: str, name: str, *terms: object) -> "Blocker":
        return Blocker(
            self.reason, self, kind, clipped(name), tuple(clipped(str(t)) for t in terms)
        )

    def __call__(self, *terms: object) -> "Blocker":
        """A blocker that concerns no object but the pod."""
        return self.of("", "", *terms)

    # fmt: off
    # The pod itself.
    STATIC_POD = ("static-pod", Reason.MIRROR_POD, Remedy.POD, _LASTS,
        "it is a static pod, which only its kubelet manages")
    OWN_POD = ("own-pod", Reason.OWN_POD, Remedy.POD, _LASTS, "it is one of roost's own pods")
    CRITICAL = ("critical", Reason.SYSTEM_CRITICAL, Remedy.POLICY, _LASTS,
        "it has a system-critical priority")
    BARE = ("bare", Reason.NO_CONTROLLER, Remedy.POD, _LASTS,
        "it has no controller, so nothing would recreate it")
    UNCONTROLLED = ("uncontrolled", Reason.NO_CONTROLLER, Remedy.POD, _LASTS,
        "no owner is marked `controller: true`, so nothing would recreate it")
    DAEMON = ("daemon", Reason.DAEMON_SET, Remedy.POLICY, _LASTS, "{it} ties it to its node")
    UNKNOWN_CONTROLLER = ("unknown-controller", Reason.UNKNOWN_CONTROLLER, Remedy.POD, _LASTS,
        "roost does not know how {it} replaces a pod")
    UNTRUSTED_CONTROLLER = ("untrusted-controller", Reason.UNKNOWN_CONTROLLER, Remedy.MODE, _LASTS,
        "roost trusts {it} to replace a pod only with --controller {0}")
    GANG = ("gang", Reason.GANG, Remedy.POD, _LASTS,
        "it has {0}, so it runs only together with the rest of its gang")
    PRIMARY = ("primary", Reason.PRIMARY, Remedy.WORKLOAD, _LASTS,
        "it is the primary of {it}, and an eviction would force a failover")
    CLAIM_DROPPED = ("claim-dropped", Reason.LOCAL_STORAGE, Remedy.WORKLOAD, _LASTS,
        "{it} may delete the claim {0} with the pod")
    NEWLY_UNREADY = ("newly-unready", Reason.UNREADY, Remedy.TIME, _PASSES,
        "it is given {0} to become Ready where it is")
    OWNER_MISSING = ("owner-missing", Reason.UNKNOWN_CONTROLLER, Remedy.WORKLOAD, _PASSES,
        "{it} was not found")
    RUNNING_JOB = ("running-job", Reason.RUNNING_JOB, Remedy.POD, _PASSES,
        "an eviction would lose {it}'s work and spend its backoffLimit")
    RESIZED = ("resized", Reason.RESIZED, Remedy.WORKLOAD, _LASTS,
        "it was resized in place, and a replacement would not be")
    OPTED_OUT = ("opted-out", Reason.OPTED_OUT, Remedy.WORKLOAD, _LASTS,
        "{it} has the annotation {0}: {1}")
    OPTED_OUT_FOR_NOW = ("opted-out-for-now", Reason.OPTED_OUT, Remedy.TIME, _PASSES,
        "{it} has the annotation {0}: {1}")
    SET_ASIDE = ("set-aside", Reason.SET_ASIDE, Remedy.WORKLOAD, _LASTS, "{it} is set aside: {0}")

    # The policy.
    LOCAL_STORAGE = ("local-storage", Reason.LOCAL_STORAGE, Remedy.POLICY, _LASTS,
        "it would lose its emptyDir or hostPath data; "
        "disable the PodsWithLocalStorage protection to move it")
    NAMESPACE_LEFT_OUT = ("namespace-left-out", Reason.POLICY, Remedy.POLICY, _LASTS,
        "namespaceLabelSelector leaves out its namespace")
    POD_LEFT_OUT = ("pod-left-out", Reason.POLICY, Remedy.POLICY, _LASTS,
        "the evictor's labelSelector leaves it out")
    NODE_LEFT_OUT = ("node-left-out", Reason.POLICY, Remedy.POLICY, _LASTS,
        "the policy's nodeSelector leaves out {name}")
    PREFERS_NO_EVICTION = ("prefers-no-eviction", Reason.POLICY, Remedy.POLICY, _LASTS,
        "it prefers no eviction, and noEvictionPolicy is Mandatory")
    PROTECTED = ("protected", Reason.POLICY, Remedy.POLICY, _LASTS, "the policy protects {0}")
    NO_PRIORITY_CLASS = ("no-priority-class", Reason.POLICY, Remedy.POLICY, _LASTS,
        "priorityThreshold names {name}, which is no PriorityClass")
    HIGH_PRIORITY = ("high-priority", Reason.POLICY, Remedy.POLICY, _LASTS,
        "its priority is not below the priorityThreshold of {0}")
    FEW_REPLICAS = ("few-replicas", Reason.POLICY, Remedy.WORKLOAD, _LASTS,
        "its controller has fewer than minReplicas ({0}) pods")
    YOUNG = ("young", Reason.POLICY, Remedy.TIME, _PASSES, "it is younger than minPodAge ({0})")
    CYCLE_SPENT = ("cycle-spent", Reason.LIMIT, Remedy.TIME, _PASSES, "{0} allows {1} in {2}")
    NODE_CYCLE_SPENT = ("node-cycle-spent", Reason.LIMIT, Remedy.TIME, _PASSES,
        "{0} allows {1} in {2}")
    OUT_OF_SCOPE = ("out-of-scope", Reason.POLICY, Remedy.POLICY, _LASTS,
        "the strategy's namespaces leave it out")

    # Its workload.
    NAMES_NODE = ("names-node", Reason.NAMES_NODE, Remedy.WORKLOAD, _LASTS,
        "the template of {it} names its node")
    ROLLING_OUT = ("rolling-out", Reason.ROLLOUT, Remedy.WORKLOAD, _PASSES,
        "{it} is rolling out a change")
    OUTDATED = ("outdated", Reason.ROLLOUT, Remedy.WORKLOAD, _PASSES,
        "it is of an outdated revision of {it}")
    DELETING = ("deleting", Reason.SCALING, Remedy.WORKLOAD, _PASSES, "{it} is being deleted")
    SCALING = ("scaling", Reason.SCALING, Remedy.WORKLOAD, _PASSES,
        "{it} has {0} replicas and wants {1}")
    REPLICA_MISSING = ("replica-missing", Reason.SCALING, Remedy.WORKLOAD, _PASSES,
        "replica {name} is missing or ending")
    NO_PRIMARY = ("no-primary", Reason.UNREADY, Remedy.WORKLOAD, _PASSES, "{it} has no primary")
    REPLICA_AWAITED = ("replica-awaited", Reason.UNREADY, Remedy.WORKLOAD, _PASSES,
        "its controller may create no replacement until replica {name} is Ready")
    REPLICA_UNREADY = ("replica-unready", Reason.UNREADY, Remedy.WORKLOAD, _PASSES,
        "replica {name} is not Ready")
    REPLICA_CUT_OFF = ("replica-cut-off", Reason.UNREADY, Remedy.NODE, _PASSES,
        "replica {0} is on {name}, which is not Ready")
    REPLICA_NEW = ("replica-new", Reason.UNREADY, Remedy.TIME, _PASSES,
        "replica {name} has not yet been Ready for minReadySeconds ({0})")
    QUOTA_FULL = ("quota-full", Reason.QUOTA, Remedy.QUOTA, _PASSES,
        "{it} has no {0} for a replacement")
    BUDGET_SPENT = ("pdb-spent", Reason.BUDGET, Remedy.BUDGET, _PASSES,
        "{it} allows no disruption now")
    BUDGET_SHUT = ("pdb-never-opens", Reason.BUDGET, Remedy.BUDGET, _LASTS,
        "{it} never allows a disruption: {0}")
    BUDGET_NEEDS_ALL = ("pdb-needs-all", Reason.BUDGET, Remedy.BUDGET, _LASTS,
        "{it} never allows a disruption: {0}")
    BUDGET_KEEPS_UNREADY = ("pdb-keeps-unready", Reason.BUDGET, Remedy.BUDGET, _PASSES,
        "{it} is short of Ready pods, and then keeps even one that is not Ready")
    BUDGET_LAGS = ("pdb-lags", Reason.BUDGET, Remedy.BUDGET, _PASSES,
        "{it} has fewer Ready pods than it says")
    BUDGETS_OVERLAP = ("pdbs-overlap", Reason.OVERLAPPING_BUDGETS, Remedy.BUDGET, _LASTS,
        "PodDisruptionBudgets {0} select it, and Kubernetes evicts no such pod")
    WINDOW_CLOSED = ("window-closed", Reason.WINDOW, Remedy.TIME, _PASSES,
        "{it} allows moves only {0}")
    WINDOW_UNREADABLE = ("window-unreadable", Reason.WINDOW, Remedy.WORKLOAD, _LASTS,
        "the window of {it} cannot be read: {0}")
    BACKING_OFF = ("backing-off", Reason.BACK_OFF, Remedy.TIME, _PASSES, "{0}")
    """After a refusal, the blocker has that refusal's reason."""
    BEHIND_MOVES = ("behind-moves", Reason.WAITING, Remedy.MOVES, _PASSES,
        "it waits its turn")
    """A round says no more, so that a limit which comes and goes rewrites no hold."""
    BEHIND_SIBLING = ("behind-sibling", Reason.WAITING, Remedy.MOVES, _PASSES,
        "its workload has a move open")
    BEHIND_PENDING = ("behind-pending", Reason.WAITING, Remedy.MOVES, _PASSES,
        "a Pending pod may take its place first")
    COMPANIONS_CHANGING = ("companions-changing", Reason.WAITING, Remedy.WORKLOAD, _PASSES,
        "those pods are being replaced, and may yet land elsewhere")
    OVERTAKEN = ("overtaken", Reason.POLICY, Remedy.POLICY, _LASTS,
        "the pod or the strategy of this step is gone")
    GIVEN_UP = ("given-up", Reason.BACK_OFF, Remedy.TIME, _LASTS, "{0}")
    SIBLING_RELEASED = ("sibling-released", Reason.WAITING, Remedy.MOVES, _PASSES,
        "replica {name} is released")

    # Why a last replica cannot have its replacement first.
    LAST_REPLICA = ("last-replica", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica")
    NOT_A_DEPLOYMENT = ("not-a-deployment", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and only a Deployment's pod can surge")
    NO_MAX_SURGE = ("no-max-surge", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and {it} has the strategy Recreate or maxSurge 0")
    STRATEGY_UNKNOWN = ("strategy-unknown", Reason.LAST_REPLICA, Remedy.MODE, _LASTS,
        "it is the last Ready replica, and the watcher is too old to say if {it} can surge")
    SURGE_REFUSED = ("surge-refused", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and {it} has the annotation roost.dev/surge: {0}")
    SINGLE_ATTACH = ("single-attach", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and {it} attaches to one node at a time")
    SLOW_TO_SURGE = ("slow-to-surge", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and {it} has minReadySeconds above {0}")
    SELECTS_ON_HASH = ("selects-on-hash", Reason.LAST_REPLICA, Remedy.WORKLOAD, _LASTS,
        "it is the last Ready replica, and {it} selects on pod-template-hash")

    # The landing.
    NOWHERE_BETTER = ("nowhere-better", Reason.NO_ROOM, Remedy.NODE, _PASSES,
        "no other node would be better")
    FITS_NOWHERE = ("fits-nowhere", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "its replacement would fit no node")
    WOULD_PREEMPT = ("would-preempt", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "its replacement could preempt another pod")
    NODE_FULL = ("node-full", Reason.NO_ROOM, Remedy.ROOM, _PASSES, "{name} cannot take it: {0}")
    NODE_SHARED = ("node-shared", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "{name} cannot take it: {0}")
    """It has room. What keeps the pod out is where other pods are, there or on other nodes."""
    NODE_REFUSES = ("node-refuses", Reason.NO_ROOM, Remedy.NODE, _PASSES,
        "{name} cannot take it: {0}")
    OUTSCORED = ("outscored", Reason.NOT_BETTER, Remedy.ROOM, _PASSES,
        "the scheduler {0} pass over {name} for a node that is no better")
    UNSTEERABLE = ("unsteerable", Reason.NOT_BETTER, Remedy.WORKLOAD, _PASSES,
        "the scheduler may pass over {name}, and steering there would go against the pod's own "
        "preferences or a PreferNoSchedule taint")
    NARROW_LEAD = ("narrow-lead", Reason.NOT_BETTER, Remedy.TIME, _PASSES,
        "{name} leads too narrowly for the scheduler's choice to be sure")
    PINNED_NODE = ("node-pinned", Reason.PINNED_NODE, Remedy.ROOM, _PASSES,
        "its node cannot be emptied, as {name} must stay: {0}")
    NOMINATIONS_IGNORED = ("nominations-ignored", Reason.NEEDS_STEERING, Remedy.TIME, _PASSES,
        "steering is down: replacements ignored nominations that still fit")
    CLASH = ("clash", Reason.CLASH, Remedy.ROOM, _PASSES,
        "a move to {name} would go against {0}")
    UNSAMPLED = ("unsampled", Reason.NEEDS_STEERING, Remedy.MODE, _LASTS,
        "the scheduler scores only a sample of the nodes and may miss {name}")
    NEVER_STEERED = ("never-steered", Reason.NEEDS_STEERING, Remedy.POD, _LASTS,
        "pods in {name} are never steered")
    WEBHOOK_DOWN = ("webhook-down", Reason.NEEDS_STEERING, Remedy.MODE, _PASSES,
        "the steering webhook cannot be reached")
    SETTLING = ("settling", Reason.SETTLING, Remedy.TIME, _PASSES,
        "{name} has not yet been Ready and schedulable for {0}")
    NODE_UNFIT = ("node-unfit", Reason.NODE_UNFIT, Remedy.NODE, _PASSES, "{name} {0}")
    NODE_IN_DOUBT = ("node-in-doubt", Reason.SET_ASIDE, Remedy.NODE, _LASTS,
        "{name} may not take it, as {0} {1} is set aside")
    UNMODELLED = ("unmodelled", Reason.UNPREDICTABLE, Remedy.POD, _LASTS, "{0}")
    MANY_PENDING = ("many-pending", Reason.UNPREDICTABLE, Remedy.MOVES, _PASSES,
        "its namespace has too many Pending pods to foresee a landing")

    # Whole nodes.
    LOSES_DATA = ("loses-data", Reason.LOCAL_STORAGE, Remedy.POD, _LASTS,
        "it would lose its emptyDir or hostPath data")
    BAD_ORDER = ("bad-order", Reason.POLICY, Remedy.NODE, _LASTS, "{0}")
    STILL_ENDING = ("still-ending", Reason.WAITING, Remedy.POD, _PASSES,
        "{name} has outlived its grace period")
    JUST_STARTED = ("just-started", Reason.WAITING, Remedy.TIME, _PASSES,
        "it has only just been placed")
    NODE_KEPT = ("node-kept", Reason.POLICY, Remedy.NODE, _LASTS, "{name} {0}")
    NODE_WANTED = ("node-wanted", Reason.CLASH, Remedy.MOVES, _PASSES, "{name} belongs there")
    LANDING_WANTED = ("landing-wanted", Reason.CLASH, Remedy.MOVES, _PASSES,
        "it would go to {name}, which is kept empty for {0}")
    RECEIVES = ("receives", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "it takes pods of the nodes that are freed")
    SPARE_NEEDED = ("spare-needed", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "the other nodes would have less than {0} of their {1} free")
    NO_WAY_IN = ("no-way-in", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "no {0} moves would make room for it on any node")
    WAY_BARRED = ("way-barred", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "{name}, whose move would make room for it, must stay: {0}")
    NOT_SEATED = ("not-seated", Reason.NO_ROOM, Remedy.ROOM, _PASSES,
        "the room on {name} did not go to the pod that it was made for")
    NODE_COMING = ("node-coming", Reason.WAITING, Remedy.TIME, _PASSES, "{0}")

    # A person's word.
    AWAITS_APPROVAL = ("awaits-approval", Reason.AWAITING_APPROVAL, Remedy.MODE, _LASTS,
        "proposal {name} waits for approval")
    FOLLOWS_PROPOSALS = ("follows-proposals", Reason.WAITING, Remedy.MOVES, _PASSES,
        "proposal {name} holds only after earlier ones, which have not been carried out")
    BEHIND_PROPOSALS = ("behind-proposals", Reason.AWAITING_APPROVAL, Remedy.MODE, _LASTS,
        "{0} proposals are open already")
    NOT_PROPOSED = ("not-proposed", Reason.AWAITING_APPROVAL, Remedy.MODE, _LASTS,
        "it needs approval, and is not proposed yet")
    NOT_APPROVED = ("not-approved", Reason.AWAITING_APPROVAL, Remedy.MODE, _LASTS,
        "it came after the proposal was approved")
    ROUGHER = ("rougher", Reason.AWAITING_APPROVAL, Remedy.WORKLOAD, _PASSES,
        "it would now move {0}, and was approved to move {1}")
    VETOED = ("vetoed", Reason.VETOED, Remedy.TIME, _PASSES,
        "{0} vetoed proposal {name} until {1}{2}")
    STAYS = ("stays", Reason.ORDERED, Remedy.TIME, _PASSES,
        "{0} ordered a move of its workload, which is left alone until {1}")
    CANNOT_ORDER = ("cannot-order", Reason.ORDERED, Remedy.POD, _LASTS, "{0}")

    # The cluster.
    BRAKE = ("brake", Reason.BRAKE, Remedy.NODE, _PASSES,
        "more than {0} of the nodes are not Ready")
    BREAKER = ("breaker", Reason.BREAKER, Remedy.TIME, _PASSES,
        "moves of {0} failed in a row; `roost resume` goes on")
    BREAKER_TRIAL = ("breaker-trial", Reason.WAITING, Remedy.MOVES, _PASSES,
        "the breaker is open, and lets one move through at a time")
    RATE_SPENT = ("rate-spent", Reason.RATE, Remedy.TIME, _PASSES, "the rate of {0} is spent")
    IN_FLIGHT = ("in-flight", Reason.WAITING, Remedy.MOVES, _PASSES,
        "as many moves are open as {0} allows ({1})")
    STALE = ("stale", Reason.STALE, Remedy.MODE, _PASSES, "the cluster is stale: {0}")
    PAUSED_AT_HUB = ("paused-at-hub", Reason.PAUSED, Remedy.MODE, _LASTS, "{0} paused roost{1}")
    PAUSED_IN_CLUSTER = ("paused-in-cluster", Reason.PAUSED, Remedy.MODE, _LASTS,
        "the in-cluster switch is set: {0}")
    SETTINGS_REJECTED = ("settings-rejected", Reason.PAUSED, Remedy.MODE, _LASTS,
        "the cluster's settings cannot be read; `roost clusters` says why")
    PREDICTIVE = ("predictive", Reason.DRY_RUN, Remedy.POLICY, _LASTS,
        "the policy's mode is Predictive, or its Helm values set dry-run")
    NOT_APPLYING = ("not-applying", Reason.DRY_RUN, Remedy.MODE, _LASTS,
        "the {0} runs without --apply")
    NO_EXECUTOR = ("no-executor", Reason.DRY_RUN, Remedy.MODE, _PASSES, "no executor is running")
    OLD_EXECUTOR = ("old-executor", Reason.OLD_EXECUTOR, Remedy.MODE, _LASTS,
        "the executor is too old to know the command {0}")
    COMMAND_OFF = ("command-off", Reason.OLD_EXECUTOR, Remedy.MODE, _LASTS,
        "the executor is too old for the command {0}, or runs without the option for it")
    # fmt: on


class Proviso(StrEnum):
    """What has become of the old pod in the forecast that failed."""

    GONE = "if the old pod exits at once"
    RUNNING = "while the old pod runs"
    TERMINATING = "while the old pod is terminating"


_TITLES = {"": "the pod", "cluster": "the cluster", "Namespace": "namespace {name}"}


class Blocker(Value, frozen=True):
    reason: Reason
    cause: Cause
    kind: str = ""
    name: str = ""
    """With `kind`, the object in the way. Both are empty where it is the pod itself, and
    the kind of the whole cluster is `cluster`, which no Kubernetes kind can be."""
    terms: tuple[str, ...] = ()
    proviso: Proviso | None = None

    @property
    def detail(self) -> str:
        it = _TITLES.get(self.kind, "{kind} {name}").format(kind=self.kind, name=self.name)
        said = self.cause.sentence.format(*self.terms, it=it, name=self.name)
        return f"{said} {self.proviso}" if self.proviso else said

    @property
    def view(self) -> "BlockerView":
        cause, kind, name = self.cause, self.kind or None, self.name or None
        return BlockerView(self.reason.value, cause.value, kind, name, cause.passes, cause.remedy)


class BlockerView(Value, frozen=True):
    """`kind` and `name` are the object in the way, and null where that is the pod itself."""

    reason: str
    cause: str
    kind: str | None
    name: str | None
    clears_by_itself: bool
    cleared_by: Remedy
