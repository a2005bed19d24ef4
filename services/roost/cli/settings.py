"""`roost settings check`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roost.bus.topics import check_cluster_name
from roost.cli.options import Format, Output, SettingsPath, option
from roost.domain.errors import InputError
from roost.runtime.terminal import counted, fail, note, print_json, print_table

if TYPE_CHECKING:
    from roost.runtime.settings_files import Look

_MISNAMED = re.compile(r"[^.].*\.(ya?ml|json)\b.*", re.IGNORECASE)

app = typer.Typer(no_args_is_help=True, help="Read the clusters' settings without running them.")


@app.command()
def check(
    path: Annotated[Path | None, typer.Argument(help="The same as --settings.")] = None,
    settings: SettingsPath = None,
    known: Annotated[
        list[str] | None,
        option("--known", "A cluster of the fleet. With any, a file for another is an error."),
    ] = None,
    output: Output = Format.TABLE,
) -> None:
    """Say what each cluster would get from these files, or all that is wrong with them."""
    from roost.journal.entries import DEFAULT_CONFIGURATION
    from roost.journal.reconfiguring import settings_in_force
    from roost.runtime.settings_files import look_at

    if (location := path or settings) is None:
        raise InputError("no settings are given; name a folder of <cluster>.yaml files, or a file")
    look = look_at(location)
    problems, clusters = _problems(look, known) + _misnamed(location, look), {}
    for name in dict.fromkeys([*look.files, *(known or ())]):
        configured = look.over(DEFAULT_CONFIGURATION, name)
        if not configured.provenance.settings_problem:
            clusters[name] = {
                each.name: {"value": each.hub, "source": each.source}
                for each in settings_in_force(configured)
                if each.name in configured.provenance.files
            }
    if output is Format.JSON:
        print_json({"clusters": clusters, "problems": problems})
    elif rows := [(c, key, *each.values()) for c in clusters for key, each in clusters[c].items()]:
        print_table(("cluster", "setting", "value", "source"), rows)
    for problem in problems:
        fail(problem)
    if problems:
        raise typer.Exit(InputError.exit_status)
    note(f"No problem in {counted(len(look.files), 'file')}. What they leave out, the options set.")


def _problems(look: "Look", known: list[str] | None) -> list[str]:
    from roost.policy.schema import unknown
    from roost.runtime.settings_files import DEFAULT

    problems = [look.problem]
    for name, file in look.files.items():
        problems.append(file.problem)
        try:
            check_cluster_name(name)
        except InputError as error:
            problems.append(f"{file.path}: {error}")
        else:
            if known and name not in (DEFAULT, *known):
                problems.append(f"{file.path}: {unknown('cluster', name, known)}")
    return list(filter(None, problems))


def _misnamed(location: Path, look: "Look") -> list[str]:
    """Such as prod.YAML or prod.yaml.txt, whose cluster would go without it."""
    from roost.runtime.policy_files import SUFFIXES, is_folder

    if look.problem or not is_folder(location):
        return []
    return [
        f"{path}: would not be read; end its name in .yaml, .yml or .json"
        for path in sorted(location.iterdir())
        if _MISNAMED.fullmatch(path.name) and path.suffix not in SUFFIXES
    ]
