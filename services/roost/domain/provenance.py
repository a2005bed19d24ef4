"""Where a cluster's configuration came from, and what could not be read. It is journalled."""

from enum import StrEnum

from roost.domain.value import Value

FROM_FILES = {
    "rate": "rate",
    "window": "windows",
    "schedulerConfig": None,
    "surge": "surge",
    "approval": "approval",
}
"""Each key of a settings file, with the field of `Settings` that it sets."""


class Provenance(Value, frozen=True):
    files: dict[str, str] = {}
    """By key: the settings file that set it."""
    settings_read: bool = False
    """The settings are what good files said, now or before they went bad."""
    settings_problem: str = ""
    policy_problem: str = ""
    no_policy: bool = False
    """No good policy has been read for this cluster."""

    @property
    def holds(self) -> bool:
        """Anything else might be looser than the file's author meant."""
        return bool(self.settings_problem) and not self.settings_read


class Binds(StrEnum):
    HUB = "hub"
    EXECUTOR = "executor"
    BOTH = "both"


class InForce(Value, frozen=True, omit_defaults=False):
    """One setting of one cluster, in words."""

    name: str
    effective: str
    binds: Binds
    hub: str
    source: str
    """Of the hub's value: a settings file, an option or the default."""
    executor: str | None
    """Its own limit. Null where it has no say, or has not been heard."""
