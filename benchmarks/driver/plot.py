"""Bar and line charts as SVG."""

from html import escape
from math import ceil, floor, log10

COLOURS = ["#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#555555", "#999999"]
WIDTH, LEFT, RIGHT, BAR, GAP = 760, 170, 50, 14, 10
PANEL = 230  # the height of a line chart


def text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def line(points, colour, dashed):
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="6 4"' if dashed else ""
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2.5"{dashes}/>'


def picture(height, shapes):
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        box(0, 0, WIDTH, height, "white"), *shapes, "</svg>\n"])


def bar_chart(title, groups, mark):
    groups = {label: {name: value for name, value in bars.items() if value is not None}
              for label, bars in groups.items()}
    series = dict.fromkeys(name for bars in groups.values() for name in bars)
    colour = {name: COLOURS[k % len(COLOURS)] for k, name in enumerate(series)}
    scale = (WIDTH - LEFT - RIGHT) / max(mark, *(v for g in groups.values() for v in g.values()))

    shapes = [text(10, 20, title, 'font-size="14" font-weight="bold"')]
    for k, name in enumerate(series):
        x, y = 10 + k % 4 * (WIDTH - 20) / 4, 32 + k // 4 * 18
        shapes += [box(x, y, 11, 11, colour[name]), text(x + 16, y + 10, name)]
    top = y = y + 26
    for label, bars in groups.items():
        shapes.append(text(LEFT - 8, y + len(bars) * BAR / 2 + 4, label, 'text-anchor="end"'))
        for name, value in bars.items():
            shapes += [box(LEFT, y, value * scale, BAR - 1, colour[name]),
                       text(LEFT + value * scale + 4, y + BAR - 3, f"{value:.2f}")]
            y += BAR
        y += GAP
    shapes.append(box(LEFT + mark * scale, top - 4, 1, y - top, "black"))
    shapes.append(text(LEFT + mark * scale, y + 9, f"{mark:g}", 'text-anchor="middle"'))
    return picture(y + 16, shapes)


def panel(left, top, title, across, lines, styles):
    """Lines over evenly spaced labels, on an axis from zero."""
    width, height = WIDTH / 2 - 90, PANEL - 80
    labels = sorted({label for points in lines.values() for label in points})
    most = max(value for points in lines.values() for value in points.values()) or 1
    unit = 10 ** floor(log10(most / 5))
    step = next(k * unit for k in (1, 2, 5, 10) if k * unit >= most / 5)
    ticks = ceil(most / step)
    x_of = lambda label: left + 60 + width * labels.index(label) / max(len(labels) - 1, 1)
    y_of = lambda value: top + 30 + height * (1 - value / (ticks * step))

    shapes = [text(left + 10, top + 14, title, 'font-weight="bold"'),
              text(left + 60 + width / 2, y_of(0) + 32, across, 'text-anchor="middle"')]
    for value in (k * step for k in range(ticks + 1)):
        shapes += [box(left + 60, y_of(value), width, 1, "#dddddd"),
                   text(left + 52, y_of(value) + 4, f"{value:g}", 'text-anchor="end"')]
    shapes += [text(x_of(label), y_of(0) + 17, str(label), 'text-anchor="middle"') for label in labels]
    return shapes + [line([(x_of(label), y_of(points[label])) for label in sorted(points)], *styles[name])
                     for name, points in lines.items()]


def line_charts(title, panels):
    """Two panels abreast. Every second series is dashed, so that one which it covers still shows."""
    series = dict.fromkeys(name for _, _, lines in panels for name in lines)
    styles = {name: (COLOURS[k % len(COLOURS)], k % 2) for k, name in enumerate(series)}
    shapes = [text(10, 20, title, 'font-size="14" font-weight="bold"')]
    for k, name in enumerate(series):
        x = 10 + k * (WIDTH - 20) / len(series)
        shapes += [line([(x, 38), (x + 28, 38)], *styles[name]), text(x + 34, 42, name)]
    for k, contents in enumerate(panels):
        shapes += panel(k % 2 * WIDTH / 2, 56 + k // 2 * PANEL, *contents, styles)
    return picture(56 + ceil(len(panels) / 2) * PANEL, shapes)
