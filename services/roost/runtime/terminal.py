"""Output for people and for pipes. Text from a cluster is never read as markup or escapes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import wrap

import msgspec
from rich.console import Console
from rich.status import Status
from rich.text import Text

_GAP = "   "
_NARROWEST_PROSE = 36

_spinners: list[Status] = []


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
    """Fitted to a terminal without breaking a name; in a pipe, one whole line a row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    titles = [printable(header).upper() for header in headers]
    widths = [max(map(len, column)) for column in zip(titles, *cells, strict=True)]
    room = Console().width if sys.stdout.isatty() else sys.maxsize
    indent = sum(widths[:-1]) + len(_GAP) * (len(widths) - 1)
    if indent + min(widths[-1], _NARROWEST_PROSE) > room:
        print("\n\n".join("\n".join(_record(titles, row, room)) for row in cells))
        return
    say(_GAP.join(map(str.ljust, titles, widths)).rstrip(), "bold")
    for *names, last in cells:
        first, *rest = _wrapped(last, room - indent)
        print(_GAP.join([*map(str.ljust, names, widths), first]).rstrip())
        for line in rest:
            print(" " * indent + line)


def print_top(
    title: str, headers: Sequence[str], rows: Iterable[Sequence[object]], top: int
) -> None:
    """The first rows under a title that counts all. Nothing if there are none."""
    if found := list(rows):
        say()
        say(f"{title}: {len(found):,}" + " (--top shows more)" * (len(found) > top), "bold")
        print_table(headers, found[:top])


def _record(titles: Sequence[str], row: Sequence[str], room: int) -> list[str]:
    """A row that is too wide for columns, as labelled values."""
    lines: list[str] = []
    for title, cell in zip(titles, row, strict=True):
        labelled = f"{title.lower()}: {cell}"
        if lines and len(lines[-1] + _GAP + labelled) <= room:
            lines[-1] += _GAP + labelled
        else:
            for line in _wrapped(labelled, room - len(_GAP)):
                lines.append(_GAP + line if lines else line)
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return wrap(text, max(width, 1), break_long_words=False, break_on_hyphens=False) or [""]


@contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal and nothing elsewhere. Yields the way to change its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with Console(stderr=True).status(Text(text)) as status:
        _spinners.append(status)
        try:
            yield lambda update: status.update(Text(printable(update)))
        finally:
            _spinners.remove(status)


@contextmanager
def without_progress() -> Iterator[None]:
    """A spinner would wipe out what another program asks on the same terminal."""
    for spinner in _spinners:
        spinner.stop()
    try:
        yield
    finally:
        for spinner in _spinners:
            spinner.start()
