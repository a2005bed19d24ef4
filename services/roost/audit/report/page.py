"""A report as one HTML file, with no script and nothing to load."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from roost import __version__
from roost.audit.report.figures import Report
from roost.audit.report.words import at_least, downtime_of, lasting
from roost.runtime.terminal import printable

MOST_ROWS = 20


def render(report: Report) -> str:
    peak = max((step.landed + step.failed + step.other for step in report.steps), default=0)
    return _template().render(
        report=report, version=__version__, ceiling=_round_up(peak), most_rows=MOST_ROWS
    )


def _round_up(peak: int) -> int:
    """The top of an axis, whose half is a whole number too."""
    marks = (digit * 10**power for power in range(20) for digit in (2, 4, 6, 8, 10))
    return int(next(mark for mark in marks if mark >= peak))


def _plain(value: object) -> object:
    """Escaping would let a control character through."""
    return printable(value) if type(value) is str else value


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "n": "{:,}".format,
        "utc": "{:%Y-%m-%d %H:%M}".format,
        "lasting": lasting,
        "at_least": at_least,
        "downtime": downtime_of,
    }
    return environment.get_template("page.html.jinja")
