"""Bars for the tools side by side, as SVG."""

from collections.abc import Iterator, Mapping
from html import escape

from benchmarks.cases import BASELINE
from benchmarks.targets import SERVICES, Results, reached

_TOOLS = {
    "descheduler": ("descheduler", "#c2571a"),
    "roost": ("roost", "#1f6feb"),
    "bare": ("bare list", "#8c959f"),
}
_CASES = {
    "settled": ("settled", "#1f6feb"),
    f"{BASELINE}_settled": (f"{BASELINE}, settled", "#8c959f"),
    "held": ("a third held", "#1f6feb"),
    f"{BASELINE}_held": (f"{BASELINE}, held", "#8c959f"),
}
_COSTS = {"wall_s": "Seconds", "cpu_s": "CPU seconds", "peak_mib": "Peak MiB"}
_HARM = {"home": "Pods home", "evictions": "Evictions", "most_down": "Most replicas down"}
_TITLE, _FAINT = 'font-size="15" font-weight="bold"', 'fill="#57606a"'
_LABELS, _PANEL, _BAR, _LINE = 125, 260, 180, 22


def draw(results: Results) -> str:
    rows = [
        (f"Cold start to one pass, {results[name]['nodes']:,} nodes", results[name], _COSTS)
        for name in ("plan", "medium")
        if name in results
    ]
    if "scenes" in results:
        rows.append(("Outage-and-return scenes", results["scenes"], _HARM))
    parts, y = [], 0
    for title, figures, panels in rows:
        parts.append(_text(10, y + 28, title, _TITLE))
        tools = [tool for tool in _TOOLS if f"{tool}_{next(iter(panels))}" in figures]
        parts += (_text(10, y + (3 + n) * _LINE + 5, _TOOLS[t][0]) for n, t in enumerate(tools))
        for column, (figure, heading) in enumerate(panels.items()):
            values = {tool: figures[f"{tool}_{figure}"] for tool in tools}
            parts += _panel(_LABELS + column * _PANEL, y + 2 * _LINE + 5, heading, values)
        y += (3 + len(tools)) * _LINE
    services, y = _services(results, y)
    parts += services
    size = f'width="{_LABELS + 3 * _PANEL}" height="{y + 10}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
            'font-size="13">',
            f'<rect {size} fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _services(results: Results, y: int) -> tuple[list[str], int]:
    """Three targets to a row. Gives the new bottom too."""
    found = {each: {case: reached(results, each, case) for case in _CASES} for each in SERVICES}
    cases = [case for case in _CASES if any(each[case] is not None for each in found.values())]
    targets = [each for each in found if any(v is not None for v in found[each].values())]
    parts = [_text(10, y + 28, "The services", _TITLE)] if targets else []
    for first in range(0, len(targets), 3):
        top = y + 3 * _LINE
        parts += (_text(10, top + n * _LINE, _CASES[c][0]) for n, c in enumerate(cases, 1))
        for column, target in enumerate(targets[first : first + 3]):
            x, values = _LABELS + column * _PANEL, {case: found[target][case] for case in cases}
            parts.append(_text(x, top - 17, target.work))
            parts += _panel(x, top, f"Target: {target.bound}", values)
        y += (2 + len(cases)) * _LINE + 10
    return parts, y + (_LINE if targets else 0)


def _panel(x: int, y: int, heading: str, values: Mapping[str, float | None]) -> Iterator[str]:
    yield _text(x, y, heading, _FAINT)
    most = max(value or 0 for value in values.values()) or 1
    for line, (tool, value) in enumerate(values.items(), 1):
        base = y + line * _LINE
        if value is None:
            yield _text(x, base, "no figure", _FAINT)
            continue
        width, (_, colour) = round(_BAR * value / most), (_TOOLS | _CASES)[tool]
        yield f'<rect x="{x}" y="{base - 13}" width="{width}" height="16" fill="{colour}"/>'
        yield _text(x + width + 6, base, f"{value:,.0f}" if value >= 100 else f"{value:.3g}")


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
