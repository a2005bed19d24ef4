"""Output for people and for pipes. Text from a cluster is never read as markup or escapes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text


def printable(text: object) -> str:
    plain = "-" if text is None else str(text)
    if plain.isprintable():
        return plain
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in plain)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(text), style))


def note(text: str) -> None:
    """A remark on standard error, which keeps piped output clean."""
    Console(stderr=True, soft_wrap=True).print(Text(printable(text), "yellow"))


def fail(text: str) -> None:
    Console(stderr=True, soft_wrap=True).print(Text(f"roost: {printable(text)}", "red"))


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")
    sys.stdout.buffer.flush()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Fitted to a terminal; in a pipe, one whole line a row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    titles = [printable(header).upper() for header in headers]
    if not sys.stdout.isatty():
        widths = [max(map(len, column)) for column in zip(titles, *cells, strict=True)]
        for row in (titles, *cells):
            print("   ".join(map(str.ljust, row, widths)).rstrip())
        return
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in titles:
        table.add_column(Text(title), overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


@contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal and nothing elsewhere. Yields the way to change its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with Console(stderr=True).status(Text(text)) as status:
        yield lambda update: status.update(Text(printable(update)))
