"""Bars for the tools side by side, as SVG."""

from collections.abc import Iterator
from html import escape

from benchmarks.targets import Results

_TOOLS = {
    "descheduler": ("descheduler", "#c2571a"),
    "roost": ("roost", "#1f6feb"),
    "bare": ("bare list", "#8c959f"),
}
_COSTS = {"wall_s": "Seconds", "cpu_s": "CPU seconds", "peak_mib": "Peak MiB"}
_HARM = {"home": "Pods home", "evictions": "Evictions", "most_down": "Most replicas down"}
_LABELS, _PANEL, _BAR, _LINE = 110, 240, 180, 22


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
        parts.append(_text(10, y + 28, title, 'font-size="15" font-weight="bold"'))
        tools = [tool for tool in _TOOLS if f"{tool}_{next(iter(panels))}" in figures]
        parts += (_text(10, y + (3 + n) * _LINE + 5, _TOOLS[t][0]) for n, t in enumerate(tools))
        for column, (figure, heading) in enumerate(panels.items()):
            values = {tool: figures[f"{tool}_{figure}"] for tool in tools}
            parts += _panel(_LABELS + column * _PANEL, y + 2 * _LINE + 5, heading, values)
        y += (3 + len(tools)) * _LINE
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


def _panel(x: int, y: int, heading: str, values: dict[str, float]) -> Iterator[str]:
    yield _text(x, y, heading, 'fill="#57606a"')
    for line, (tool, value) in enumerate(values.items(), 1):
        width, base = round(_BAR * value / (max(values.values()) or 1)), y + line * _LINE
        _, colour = _TOOLS[tool]
        yield f'<rect x="{x}" y="{base - 13}" width="{width}" height="16" fill="{colour}"/>'
        yield _text(x + width + 6, base, f"{value:,.0f}" if value >= 100 else f"{value:.3g}")


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
