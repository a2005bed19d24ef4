"""Writes docs/reference.md from the commands themselves: `make reference`."""

import inspect
from pathlib import Path
from textwrap import fill

from tests.formats.surface import choices, commands, ignored_flags, is_option

PAGE = Path(__file__).parents[2] / "docs/reference.md"
_HEAD = """\
# Commands and options

`make reference` generates this page from the code. An option on the command line wins over its
variable. Every command takes `-h` and `--help`, and `kubectl roost` is the same as `roost`.
"""
_KINDS = {"int": "INTEGER", "float": "NUMBER", "Path": "PATH"}


def render():
    found = dict(commands())
    index = [
        (f"[`{words}`](#{words.replace(' ', '-')})", _summary(c)) for words, c in found.items()
    ]
    ignored = ", ".join(f"`{flag}{'=VALUE' * valued}`" for flag, valued in ignored_flags())
    parts = [
        _HEAD,
        _table(["Command", "Does"], index),
        *(part for words, command in found.items() for part in _section(words, command)),
        fill(f"These are accepted and have no effect: {ignored}.", 100, break_on_hyphens=False),
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _summary(command):
    return " ".join(inspect.cleandoc(command.help or "").split("\n\n")[0].split())


def _section(words, command):
    yield f"## {words}"
    yield _escaped(inspect.cleandoc(command.help)) if command.help else "See its subcommands."
    if rows := [_row(each) for each in sorted(command.params, key=is_option)]:
        yield _table(["Argument or option", "Variable", "Default", "Meaning"], rows)


def _row(parameter):
    default = getattr(parameter.default, "value", parameter.default)
    unset = default is None or default is False or default == ""
    low, high = (getattr(parameter, bound, None) for bound in ("min", "max"))
    remarks = [
        parameter.help and parameter.help.removesuffix(".") + ".",
        parameter.required and "Required.",
        parameter.multiple and "repeated" not in parameter.help and "May be repeated.",
        low is not None and (f"At least {low}." if high is None else f"From {low} to {high:,}."),
    ]
    return (
        f"`{_usage(parameter)}`",
        f"`{parameter.envvar}`" if parameter.envvar else "",
        "" if unset else f"`{default}`",
        " ".join(filter(None, remarks)),
    )


def _usage(parameter):
    if not is_option(parameter):
        return parameter.metavar or parameter.name.upper()
    names = ", ".join(parameter.opts)
    if parameter.is_flag:
        return names
    if parameter.metavar:
        return names + " " * (not parameter.metavar.startswith("[=")) + parameter.metavar
    kind = _KINDS.get(parameter.type_descriptor.annotation.__name__, "TEXT")
    return f"{names} {'|'.join(choices(parameter)) or kind}"


def _table(headers, rows):
    lines = [
        " | ".join(_escaped(cell).replace("|", "\\|") for cell in row) for row in [headers, *rows]
    ]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(headers) + "|", *body])


def _escaped(text):
    return text.replace("<", "&lt;")


if __name__ == "__main__":
    PAGE.write_text(render())
