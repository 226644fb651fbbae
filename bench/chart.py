"""Draws docs/images/performance.svg from the table of targets in docs/performance.md."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
LEFT, WIDTH, ROW = 270, 420, 28
MET, MISSED, INK = "#2f9e6b", "#d9822b", "#808a94"


def x(ratio: float) -> float:
    """From 1 to 100, on a logarithmic scale."""
    return round(LEFT + WIDTH * math.log10(ratio) / 2, 1)


def label(left: float, top: float, text: str, anchor: str) -> str:
    return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(text)}</text>'


def main() -> None:
    table = (DOCS / "performance.md").read_text()
    rows = re.findall(r"^\| ([^|]+) \|.*\| ([\d.]+) \| ([\d.]+) \|$", table.split("\n## ")[1], re.MULTILINE)
    parts = [label(LEFT, 18, "The best peer ÷ Margent. A tick marks the target.", "start")]
    for index, (measure, ratio, target) in enumerate(rows):
        top, end, goal = 32 + index * ROW, x(float(ratio)), x(float(target))
        colour = MET if end >= goal else MISSED
        parts += [
            label(LEFT - 10, top + 14, measure.replace("`", ""), "end"),
            f'<rect x="{LEFT}" y="{top}" width="{end - LEFT:.1f}" height="18" fill="{colour}"/>',
            f'<rect x="{goal - 1}" y="{top - 3}" width="2" height="24"/>',
            label(max(end, goal) + 8, top + 14, f"{ratio}x", "start"),
        ]
    size = f'width="{LEFT + WIDTH + 40}" height="{40 + len(rows) * ROW}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    (DOCS / "images/performance.svg").write_text("\n".join([opening, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
