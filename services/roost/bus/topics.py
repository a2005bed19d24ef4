"""Topic names. A cluster's identity is the name of its topics, never a field of a message."""

import re

from roost.domain.errors import InputError

# No dots: the ACL prefix `roost.a.` would also cover a cluster named `a.b`.
_NAME = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
EVENTS_PATTERN = rf"^roost\.{_NAME}\.events$"


def check_cluster_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise InputError(
            f"{name[:80]!r} is not a cluster name: use up to 63 lower-case letters, digits "
            "and inner hyphens, such as prod-eu-1"
        )
    return name


def events_topic(cluster: str) -> str:
    return f"roost.{check_cluster_name(cluster)}.events"


def commands_topic(cluster: str) -> str:
    return f"roost.{check_cluster_name(cluster)}.commands"


def cluster_of(topic: str) -> str:
    return topic.split(".")[1]
