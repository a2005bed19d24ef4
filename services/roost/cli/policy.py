"""`roost policy check`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from roost.cli.options import ClusterName, Enable, Format, Output, PolicyPath
from roost.domain.errors import InputError
from roost.policy.describe import describe, differences
from roost.policy.enabling import with_enabled
from roost.policy.model import DEFAULT_POLICY
from roost.policy.reader import Reading, read_with_notes
from roost.runtime.terminal import print_json, say

app = typer.Typer(no_args_is_help=True, help="Read a policy without running it.")


@app.command()
def check(
    file: Annotated[
        str | None, typer.Argument(help="The same as --policy; - reads standard input.")
    ] = None,
    policy: PolicyPath = None,
    enable: Enable = None,
    cluster: ClusterName = "default",
    output: Output = Format.TABLE,
) -> None:
    """Say in plain words what a policy does, or what is wrong with it."""
    written, notes, found_in, _ = _read(policy if file is None else file, cluster)
    effective = with_enabled(written, enable or ())
    description, different = list(describe(effective)), differences(effective)
    if output is Format.JSON:
        read = {"policy": _in_full(effective), "found_in": found_in or None}
        print_json(read | {"notes": notes, "differences": different})
        return
    if found_in:
        say(f"Found in {found_in}.")
    for line in description:
        say(line, "bold" if line.startswith("Profile ") else "")
    for title, lines in (("Notes", notes), ("Unlike descheduler", different)):
        if lines:
            say()
            say(title, "bold")
        for line in lines:
            say(f"  {line}")


def _read(location: str | None, cluster: str) -> Reading:
    from roost.runtime.policy_files import BUILT_IN, FROM_CLUSTER, policy_file, read_file

    if location is None:
        return Reading(DEFAULT_POLICY, ("No policy was given, so this is the default one.",))
    if location in BUILT_IN:
        return Reading(BUILT_IN[location], ())
    if location == FROM_CLUSTER:
        raise InputError(
            "this command reads no cluster; run "
            "`kubectl get kubedescheduler -A -o yaml | roost policy check -`"
        )
    path = Path("/dev/stdin") if location == "-" else policy_file(Path(location), cluster)
    return read_with_notes(read_file(path), str(path))


def _in_full(value: object) -> object:
    """The wire form leaves defaults out, but a script that reads this should see them."""
    if isinstance(value, tuple):
        return [_in_full(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    tag = value.__struct_config__.tag
    fields = {name: _in_full(each) for name, each in msgspec.structs.asdict(value).items()}
    fields.pop("created_before", None)  # No policy file can set it.
    return {"type": tag, **fields} if tag else fields
