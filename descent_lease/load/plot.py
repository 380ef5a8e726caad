"""Latency against load, as an SVG picture."""

import math
from xml.etree.ElementTree import Element, SubElement, tostring

from descent_lease.load.ramp import MAX_GRANT_P99_MS
from descent_lease.load.result import Result

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 70, 580, 50, 360
# Colours that stay apart for colour-blind readers.
SERIES = [
    ("drag to observer", "observer_ms", "#009e73"),
    ("commit", "commit_ms", "#d55e00"),
    ("grant", "grant_ms", "#0072b2"),
    ("join", "join_ms", "#cc79a7"),
]
DASHES = {"p99": "none", "p50": "2 4"}


def plot_svg(results: list[Result]) -> str:
    """Draw runs of one load. The latency axis is logarithmic."""
    results = sorted(results, key=lambda result: result.rooms)
    lines = []
    for label, field, colour in SERIES:
        measured = [(r.rooms, latency) for r in results if (latency := getattr(r, field))]
        for rank, dashes in DASHES.items() if measured else ():
            points = [(rooms, max(getattr(latency, rank), 0.01)) for rooms, latency in measured]
            lines.append((f"{label} {rank}", colour, dashes, points))
    values = [MAX_GRANT_P99_MS, 1, *(ms for *_, points in lines for _, ms in points)]
    lowest, highest = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    most = results[-1].rooms

    def x_of(rooms: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * rooms / most, 1)

    def y_of(ms: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (math.log10(ms) - lowest) / (highest - lowest), 1)

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {HEIGHT}")
    svg.set("style", "font: 13px sans-serif")

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        names = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        SubElement(svg, tag, names).text = text

    title = f"Latency against load: {results[0].load}"
    add("title", title)
    add("rect", width=WIDTH, height=HEIGHT, fill="white")
    add("text", title, x=LEFT, y=28, style="font-size: 16px")
    add("text", "rooms", x=(LEFT + RIGHT) / 2, y=BOTTOM + 44, text_anchor="middle")
    for power in range(lowest, highest + 1):
        y = y_of(10**power)
        add("line", x1=LEFT, x2=RIGHT, y1=y, y2=y, stroke="#ddd")
        add("text", f"{10**power:g} ms", x=LEFT - 8, y=y + 4, text_anchor="end")
    decade = 10 ** math.floor(math.log10(most))
    spacing = max(1, decade // (5 if most < 2 * decade else 2 if most < 5 * decade else 1))
    for rooms in range(0, most + 1, spacing):
        add("line", x1=x_of(rooms), x2=x_of(rooms), y1=TOP, y2=BOTTOM, stroke="#eee")
        add("text", str(rooms), x=x_of(rooms), y=BOTTOM + 20, text_anchor="middle")
    for n, (label, colour, dashes, points) in enumerate(lines):
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes, "fill": "none"}
        corners = " ".join(f"{x_of(rooms)},{y_of(ms)}" for rooms, ms in points)
        add("polyline", None, points=corners, **pen)
        for rooms, ms in points:
            add("circle", cx=x_of(rooms), cy=y_of(ms), r=3, fill=colour)
        y = TOP + 20 * n
        add("line", None, x1=RIGHT + 14, x2=RIGHT + 34, y1=y, y2=y, **pen)
        add("text", label, x=RIGHT + 40, y=y + 4)
    return tostring(svg, encoding="unicode") + "\n"
