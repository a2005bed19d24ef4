"""`roost snapshot`."""

import asyncio
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from roost.cli.options import ClusterName, Context, Kubeconfig, PolicyPath
from roost.domain.errors import RoostError
from roost.domain.facts import KubeDescheduler
from roost.domain.usage import UsageQueries
from roost.kube.files.snapshot import Snapshot, SnapshotWriter
from roost.kube.loading import Tally, read_live
from roost.runtime.policy_files import load_policy
from roost.runtime.terminal import note, progress


def command(
    file: Annotated[
        str, typer.Argument(help="Where to write it; - is standard output.", metavar="[FILE]")
    ] = "-",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    policy: PolicyPath = None,
    cluster: ClusterName = "default",
) -> None:
    """Save a cluster for `plan -f` and `explain -f`, without secrets.

    With --policy, the measured usage that the policy needs is saved too.
    """

    def queries_of(own: KubeDescheduler | None) -> UsageQueries:
        return load_policy(policy, None, cluster, own).usage_queries()

    with _output(file) as output, progress("Reading the cluster") as update:
        writer = SnapshotWriter(output)
        tally = Tally(writer.add, update)
        reading = asyncio.run(read_live(kubeconfig, context, queries_of, tally))
        taken_at = datetime.fromtimestamp(reading.now, UTC)
        writer.finish(Snapshot(reading.version, taken_at, sorted(reading.listed)))
    if file != "-":
        note(f"Saved {tally} to {file}.")


@contextmanager
def _output(file: str) -> Iterator[BinaryIO]:
    """A run that fails leaves an earlier file of this name as it was."""
    if file == "-":
        yield sys.stdout.buffer
        return
    path = Path(file)
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
            return
        path = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".roost-", dir=path.parent) as folder:
            draft = Path(folder, "snapshot")
            with draft.open("wb") as output:
                yield output
            draft.replace(path)
    except OSError as error:
        raise RoostError(f"cannot write {file} ({error.strerror}); choose another path") from None
