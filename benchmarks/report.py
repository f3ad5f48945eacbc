"""Figures as Markdown tables, and as a chart."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from html import escape

Average = Callable[[Sequence[float]], float]
_ROW, _LEFT, _WIDTH = 20, 170, 460


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def p99(samples: Sequence[float]) -> float:
    """Of under a hundred samples, it is the highest."""
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3g}" if seconds < 0.1 else f"{1000 * seconds:,.0f}"


def with_p99(samples: Sequence[float], average: Average = statistics.median) -> str:
    if not samples:
        return ""
    return f"{milliseconds(average(samples))} ({milliseconds(p99(samples))})"


def chart(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> str:
    """SVG: a dot for each median and a line to its p99, on one logarithmic scale."""
    every = [samples for rows in panels.values() for samples in rows.values()]
    low = math.floor(math.log10(min(map(statistics.median, every))))
    high = math.ceil(math.log10(max(map(p99, every))))

    def x(seconds: float) -> int:
        return round(_LEFT + _WIDTH * (math.log10(seconds) - low) / (high - low))

    parts, y = [], _ROW
    for title, rows in panels.items():
        y += _ROW + 8
        parts.append(f'<text x="8" y="{y}" font-weight="bold">{escape(title)}</text>')
        for name, samples in rows.items():
            y += _ROW
            colour = "#0b62c4" if name.startswith("Stockade") else "#777"
            middle, end = x(statistics.median(samples)), x(p99(samples))
            parts += [
                f'<text x="16" y="{y}">{escape(name)}</text>',
                f'<path d="M{middle} {y - 4}H{end}" stroke="{colour}" stroke-width="2"/>',
                f'<circle cx="{middle}" cy="{y - 4}" r="5" fill="{colour}"/>',
                f'<text x="{end + 9}" y="{y}">{with_p99(samples)}</text>',
            ]
    scale = [
        f'<path d="M{x(mark)} {_ROW + 6}V{y + 8}" stroke="#e4e4e4"/>'
        f'<text x="{x(mark)}" y="{_ROW}" text-anchor="middle">{milliseconds(mark)} ms</text>'
        for mark in (10.0**power for power in range(low, high + 1))
    ]
    size = f'width="{_LEFT + _WIDTH + 100}" height="{y + _ROW}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *scale, *parts, "</svg>\n"])
