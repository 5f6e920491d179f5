"""Bar charts as SVG."""

from html import escape

COLOURS = ["#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#555555", "#999999"]
WIDTH, LEFT, RIGHT, BAR, GAP = 760, 170, 50, 14, 10


def text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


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
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 16}" '
        'font-family="sans-serif" font-size="12">',
        box(0, 0, WIDTH, y + 16, "white"), *shapes, "</svg>\n"])
