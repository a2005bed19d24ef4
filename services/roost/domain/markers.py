"""The labels, annotations and taints that roost reads on other people's objects."""

HOLD = "roost.dev/hold"
"""On a pod, workload or namespace: any value but "false" keeps its pods where they are."""
WINDOW = "roost.dev/window"
"""On a pod, workload or namespace: maintenance windows, separated by semicolons."""
SURGE = "roost.dev/surge"
"""On a pod, workload or namespace: "false" forbids a surge, and "true" lets one through a budget
that never opens."""
DOWNTIME = "roost.dev/downtime"
"""On a pod, workload or namespace: "allowed" lets its last replica be evicted first."""
RELEASED = "roost.dev/released"
"""On a released pod: `roost.domain.pods.Released`, as JSON."""
DRAIN = "roost.dev/drain"
"""On a node: "true", or a `roost.domain.drains.DrainOrder` as JSON."""
DRAIN_STATUS = "roost.dev/drain-status"
"""On a node: a `roost.domain.drains.DrainReport` as JSON."""
OWN_PREFIX = "roost.dev/"
STEERING_GATE = "roost.dev/steering"
PROBE_LABEL = "roost.dev/probe"
UNSTEERED_NAMESPACE = "kube-system"
"""The steering webhook keeps out of the way of the cluster's own pods."""
OWN_POD_LABEL = ("app.kubernetes.io/name", "roost")

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
REQUEST_EVICT_ONLY = "descheduler.alpha.kubernetes.io/request-evict-only"
EVICTION_IN_PROGRESS = "descheduler.alpha.kubernetes.io/eviction-in-progress"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

KEPT_ANNOTATIONS = frozenset(
    {
        HOLD,
        WINDOW,
        SURGE,
        DOWNTIME,
        EVICT,
        PREFER_NO_EVICTION,
        REQUEST_EVICT_ONLY,
        EVICTION_IN_PROGRESS,
        DO_NOT_DISRUPT,
        SAFE_TO_EVICT,
        SCALE_DOWN_DISABLED,
        DRAIN,
        DRAIN_STATUS,
    }
)
"""No other annotation leaves the cluster."""

GANG_LABELS = frozenset(
    {
        "scheduling.x-k8s.io/pod-group",
        "pod-group.scheduling.sigs.k8s.io",
        "pod-group.scheduling.sigs.k8s.io/name",
        "kueue.x-k8s.io/pod-group-name",
        "volcano.sh/job-name",
        "leaderworkerset.sigs.k8s.io/name",
        "jobset.sigs.k8s.io/jobset-name",
        "training.kubeflow.org/job-name",
        "grove.io/podgang",
    }
)
GANG_ANNOTATIONS = frozenset(
    {
        "scheduling.k8s.io/group-name",
        "scheduling.volcano.sh/group-name",
        "kueue.x-k8s.io/pod-group-name",
        "yunikorn.apache.org/task-group-name",
        "gang.scheduling.koordinator.sh/name",
        "pod-group-name",
    }
)
"""Each marks a pod that is scheduled or restarted only together with others."""
KUEUE_POD_SET_LABEL = "kueue.x-k8s.io/podset"
"""On all that Kueue admits. It admits a Job's pods together, and a Deployment's one by one."""

CONTROL_PLANE_LABELS = frozenset(
    {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
)
INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type"
NODE_POOL_LABEL = "karpenter.sh/nodepool"
INITIALIZED_LABEL = "karpenter.sh/initialized"
SCALE_DOWN_TAINTS = frozenset(
    {"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"}
)
KARPENTER_TAINTS = frozenset({"karpenter.sh/disrupted", "karpenter.sh/disruption"})
"""Karpenter sets these both when it consolidates and when a spot node is reclaimed."""
RECLAIM_TAINTS = frozenset(
    {
        "aws-node-termination-handler/spot-itn",
        "aws-node-termination-handler/rebalance-recommendation",
        "cloud.google.com/impending-node-termination",
    }
)
LEAVING_TAINTS = SCALE_DOWN_TAINTS | KARPENTER_TAINTS | RECLAIM_TAINTS
SPOT_LABELS = frozenset(
    {
        ("karpenter.sh/capacity-type", "spot"),
        ("eks.amazonaws.com/capacityType", "SPOT"),
        ("node.kubernetes.io/lifecycle", "spot"),
        ("cloud.google.com/gke-spot", "true"),
        ("cloud.google.com/gke-preemptible", "true"),
        ("kubernetes.azure.com/scalesetpriority", "spot"),
    }
)
AILING_TAINTS = frozenset(
    {
        "node.kubernetes.io/disk-pressure",
        "node.kubernetes.io/memory-pressure",
        "node.kubernetes.io/pid-pressure",
        "node.kubernetes.io/network-unavailable",
        "node.kubernetes.io/out-of-service",
        "node.cloudprovider.kubernetes.io/shutdown",
        "node.cloudprovider.kubernetes.io/uninitialized",
    }
)
"""Tolerating one of these gets a pod past the scheduler, but not running well."""
