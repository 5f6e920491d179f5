"""The report: Markdown that also reads well on a terminal. None is a figure that is missing."""

from math import log10, prod

from .plot import bar_chart, line_charts


def ratio(top, bottom):
    return None if top is None or not bottom else top / bottom


def scaled(value, factor):
    return None if value is None else value * factor


def over(combine, values):
    """Such as the least of the values, if none is missing."""
    values = list(values)
    return combine(values) if values and None not in values else None


def geometric_mean(values):
    return over(lambda known: prod(known) ** (1 / len(known)), values)


def shown(value):
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    if abs(value) < 1e-4:
        return f"{value:.2g}"
    return f"{value:.{max(0, 2 - int(log10(abs(value)) // 1))}f}"


class Page:
    def __init__(self, folder):
        self._folder = folder
        self._blocks = []
        self._targets = []

    def heading(self, title):
        self.text(f"## {title}")

    def text(self, paragraph):
        self._blocks.append(paragraph)

    def table(self, columns, rows):
        if not rows:
            return
        cells = [columns] + [[shown(value) for value in row] for row in rows]
        widths = [max(2, *map(len, column)) for column in zip(*cells)]
        is_text = [any(isinstance(value, str) for value in column) for column in zip(*rows)]
        cells.insert(1, ["-" * (w - 1) + ("-" if t else ":") for w, t in zip(widths, is_text)])
        self.text("\n".join(
            "| " + " | ".join(cell.ljust(w) if t else cell.rjust(w)
                              for cell, w, t in zip(row, widths, is_text)) + " |" for row in cells))

    def plot(self, name, title, groups, mark=1.0):
        """`groups` maps each label to a value for each series. A line is drawn at `mark`."""
        if any(value for series in groups.values() for value in series.values()):
            (self._folder / f"{name}.svg").write_text(bar_chart(title, groups, mark), "utf-8")
            self.text(f"![{title}]({name}.svg)")

    def lines(self, name, title, panels):
        """Each panel is a title, the name of its x axis, and each series' value at each x."""
        if panels := [panel for panel in panels if any(panel[2].values())]:
            (self._folder / f"{name}.svg").write_text(line_charts(title, panels), "utf-8")
            self.text(f"![{title}]({name}.svg)")

    def target(self, what, value, *, least=None, most=None):
        """For the last table of the report."""
        if value is None:
            verdict = "not measured"
        else:
            verdict = "met" if (value >= least if most is None else value <= most) else "MISSED"
        goal = f"at least {least:g}" if most is None else f"at most {most:g}"
        self._targets.append([what, goal, value, verdict])

    def failures(self, samples):
        def cause(sample):
            return sample.get("failure") or "wrong answer: " + ", ".join(
                f"{key} {shown(value)}" for key, value in sample.items()
                if key.startswith(("error", "residual", "iterations")))

        rows = dict.fromkeys((s["problem"], s["contender"], cause(s)) for s in samples)
        self.table(["failed on", "contender", "cause"], list(rows))

    def finish(self):
        if self._targets:
            self.heading("Targets")
            self.table(["target", "goal", "measured", "verdict"], self._targets)
        report = "\n\n".join(self._blocks)
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "report.md").write_text(report + "\n", "utf-8")
        return report
