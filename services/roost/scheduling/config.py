"""What roost keeps of a KubeSchedulerConfiguration. It is journalled as it stands here."""

from roost.domain.value import Value


class SchedulerConfig(Value, frozen=True):
    """The default value is the default profile."""
