"""Why a pod is held or a command refused. The values appear in JSON output and metric labels."""

from enum import StrEnum


class Reason(StrEnum):
    # The pod itself.
    NO_CONTROLLER = "no-controller"
    UNKNOWN_CONTROLLER = "unknown-controller"
    DAEMON_SET = "daemonset"
    MIRROR_POD = "mirror-pod"
    SYSTEM_CRITICAL = "system-critical"
    RUNNING_JOB = "running-job"
    GANG = "gang"
    PRIMARY = "primary"
    OWN_POD = "own-pod"
    OPTED_OUT = "opted-out"
    RESIZED = "resized"
    NAMES_NODE = "names-node"
    LOCAL_STORAGE = "local-storage"
    POLICY = "policy"
    SET_ASIDE = "set-aside"
    # Its workload.
    ROLLOUT = "rollout"
    SCALING = "scaling"
    UNREADY = "unready"
    LAST_REPLICA = "last-replica"
    QUOTA = "quota"
    BUDGET = "pdb"
    OVERLAPPING_BUDGETS = "overlapping-pdbs"
    WINDOW = "window"
    BACK_OFF = "back-off"
    WAITING = "waiting"
    # The landing.
    NO_ROOM = "no-room"
    NOT_BETTER = "would-not-land"
    CLASH = "strategy-clash"
    NEEDS_STEERING = "needs-steering"
    SETTLING = "settling"
    NODE_UNFIT = "node-unfit"
    PINNED_NODE = "node-pinned"
    UNPREDICTABLE = "unpredictable"
    # A person's word.
    AWAITING_APPROVAL = "awaiting-approval"
    VETOED = "vetoed"
    ORDERED = "ordered"
    # The cluster.
    LIMIT = "limit"
    RATE = "rate"
    BRAKE = "brake"
    BREAKER = "breaker"
    PAUSED = "paused"
    STALE = "stale"
    DRY_RUN = "dry-run"
    OLD_EXECUTOR = "old-executor"
    # The API server.
    THROTTLED = "throttled"
    FORBIDDEN = "forbidden"
    API_ERROR = "api-error"
