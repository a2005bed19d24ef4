"""`roost resume`."""

from roost.cli.db import DatabaseOptions
from roost.cli.options import with_groups
from roost.cli.pause import Signature, Target, switch


@with_groups
def command(target: Target, signature: Signature, where: DatabaseOptions) -> None:
    """Lift the hub's pause and breaker (--database), or the in-cluster switch (--kubeconfig)."""
    switch(target, signature, where, pause=False)
