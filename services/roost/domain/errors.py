"""Failures that reach a person as one line: the cause, then the cure."""


class RoostError(Exception):
    """The work or a check failed."""

    exit_status = 1


class InputError(RoostError):
    """An option, a file or a policy is wrong, and trying again will not help."""

    exit_status = 2


class NotFoundError(InputError):
    """The journal knows nothing by this name."""


class ConflictError(RoostError):
    """What is asked for made sense, and no longer does."""


class UnavailableError(RoostError):
    """A cluster, broker or database cannot be used now. Services wait and try again."""


class ForbiddenError(UnavailableError):
    """A right is missing, so trying again will not help."""
