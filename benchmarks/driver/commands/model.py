"""The cost model's error and the automatic transport on each AMG level: emulated and simulated."""

from statistics import median

from ..page import Page
from ..results import Samples
from ..session import Contender, Session
from ..virtual import PAPER, Figures

EMULATED = Contender("emulated", "sparloom", 16, hosts=4, options={
    "nodes_per_switch": 0, "uplinks": 1, "repeats": 7, "batch_seconds": 0.01, "batches": 7})
# Ranks and settings: hierarchies for many short messages, and single matrices for long ones and for two switches.
SPREAD, FINEST = ["agglomerate=false"], ["max_levels=1"]
SIMULATED = {"poisson7:40": (64, SPREAD), "elasticity:16": (64, SPREAD), "rotated:400:8": (64, PAPER),
             "nas:A": (64, FINEST), "poisson7:160": (64, FINEST), "elasticity:40": (256, FINEST)}
TITLES = {"emulated": "Emulated and oversubscribed: 4 hosts of 4 ranks share the cores. Calls run back to back.",
          "simulated": "Simulated by SimGrid: single exchanges from a common start, on the fat tree."}
ROUTES = ["p2p", "tap"]
LONG, CLEAR = 20e-6, 1.2  # the exchanges that are judged: by their time, and by the ratio of their routes


def measure(session: Session) -> None:
    for problem in session.problems("poisson7:40", "elasticity:16"):
        session.compare("model", problem, [EMULATED])
    for problem in session.problems(*SIMULATED):
        ranks, settings = SIMULATED.get(problem, (64, SPREAD))
        simulated = Contender("simulated", "fat-tree", ranks,
                              options={"nodes_per_switch": 8, "uplinks": 8, "repeats": 1, "settings": settings})
        session.compare("model", problem, [simulated], repeats=1)


def error(levels: tuple[Figures, ...], route: str, part: str) -> float:
    """Of the model, over the measured time."""
    return median(level[route][f"modelled_{part}"] / level[route][part] for level in levels) - 1


def over_better(levels: tuple[Figures, ...], chooser: str) -> float:
    """A chooser's time for a product over the better fixed transport's."""
    return median(level[chooser]["product"] / min(level[route]["product"] for route in ROUTES) for level in levels)


def judge(page: Page, samples: Samples) -> None:
    levels = [level for sample in samples for level in sample["levels"]]
    errors = [abs(error((level,), route, "exchange")) for level in levels for route in ROUTES
              if level[route]["exchange"] > LONG]
    times = [{route: level[route]["exchange"] for route in ROUTES} for level in levels]
    wrong = [time[level["model"]["route"]] > min(time.values()) for level, time in zip(levels, times)
             if max(time.values()) >= CLEAR * min(time.values())]
    page.target(f"The model's worst error in {len(errors)} exchanges above 20 us", max(errors, default=None), most=0.3)
    page.target(f"Its wrong choices on {len(wrong)} levels whose routes differ by 20%", sum(wrong), most=0)
    page.lines("model", "Microseconds for one exchange, simulated and modelled", [
        (sample["problem"], "level",
         {f"{route}, {kind}": {depth: level[route][key] * 1e6 for depth, level in enumerate(sample["levels"])}
          for route in ROUTES for kind, key in (("simulated", "exchange"), ("modelled", "modelled_exchange"))})
        for sample in samples if len(sample["levels"]) > 1])


def report(results: Samples, page: Page) -> None:
    for setting, samples in results.where(correct=True).each("contender").items():
        parts = ["exchange", "product"] if setting == "emulated" else ["exchange"]
        rows = []
        for problem, runs in samples.each("problem").items():
            for depth, levels in enumerate(zip(*(run["levels"] for run in runs))):
                row = [problem, depth, levels[0]["rows"]]
                for route in ROUTES:
                    row += [levels[0][route]["internode_messages"],
                            median(level[route]["exchange"] for level in levels) * 1e6,
                            *(f"{error(levels, route, part):+.0%}" for part in parts)]
                for chooser in ("trial", "model"):
                    row += ["/".join(sorted({level[chooser]["route"] for level in levels})),
                            over_better(levels, chooser)]
                rows.append(row)
        page.text(f"{TITLES[setting]} Figures are medians over the processes. An error is the model's.")
        page.table(["matrix", "level", "rows",
                    *(column for route in ROUTES for column in
                      (f"{route} crossings", "us", *(f"error in {part}" for part in parts))),
                    "trial takes", "x better", "model takes", "x better"], rows)
        if setting == "simulated":
            judge(page, samples)
            continue
        for chooser, column in [("trial", -3), ("model", -1)]:
            page.target(f"automatic by {chooser} / better fixed, worst level ({setting})",
                        max(row[column] for row in rows), most=1.1)
