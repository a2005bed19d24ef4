"""`roost demo`."""

from typing import Annotated

from roost.cli.options import option


def command(
    kafka_postgres: Annotated[
        bool, option("--kafka-postgres", "Run each service as a process, on Kafka and Postgres.")
    ] = False,
    keep: Annotated[bool, option("--keep", "Leave it all running until Ctrl-C.")] = False,
) -> None:
    """Watch pods come home on a real local control plane, which is installed on first use."""
    from roost.sandbox.demo import play

    play(split=kafka_postgres, keep=keep)
