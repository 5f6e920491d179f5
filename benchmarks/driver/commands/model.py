"""The cost model's error and the automatic transport on each AMG level: emulated and simulated."""

from statistics import median

from ..session import Contender

EMULATED = Contender("emulated", "sparloom", 16, hosts=4, options={
    "nodes_per_switch": 0, "uplinks": 1, "repeats": 7, "batch_seconds": 0.01, "batches": 7})
SIMULATED = Contender("simulated", "fat-tree", 64, options={
    "nodes_per_switch": 8, "uplinks": 8, "repeats": 2, "batch_seconds": 1e-4, "batches": 3})
TITLES = {"emulated": "Emulated and oversubscribed: 4 hosts of 4 ranks share the cores.",
          "simulated": "Simulated: 4 nodes of 16 ranks on the fat tree."}


def measure(session):
    for problem in session.problems("poisson7:40", "elasticity:16"):
        session.compare("model", problem, [EMULATED])
        session.compare("model", problem, [SIMULATED], repeats=1)


def error(levels, transport, part):
    """Of the model, over the measured time."""
    ratio = median(l[transport][f"modelled_{part}"] / l[transport][part] for l in levels)
    return f"{ratio - 1:+.0%}"


def over_better(levels, chooser):
    """A chooser's time for a product over the better fixed transport's."""
    return median(l[chooser]["product"] / min(l["p2p"]["product"], l["tap"]["product"])
                  for l in levels)


def report(results, page):
    for setting, samples in results.where(correct=True).each("contender").items():
        rows = []
        for problem, runs in samples.each("problem").items():
            for depth, levels in enumerate(zip(*(run["levels"] for run in runs))):
                row = [problem, depth, levels[0]["rows"]]
                for fixed in ("p2p", "tap"):
                    row += [levels[0][fixed]["internode_messages"],
                            median(l[fixed]["exchange"] for l in levels) * 1e6,
                            error(levels, fixed, "exchange"), error(levels, fixed, "product")]
                for chooser in ("trial", "model"):
                    row += ["/".join(sorted({l[chooser]["route"] for l in levels})),
                            over_better(levels, chooser)]
                rows.append(row)
        page.text(f"{TITLES[setting]} Figures are medians over the processes. An error is the "
                  "model's, in the exchange alone and in the whole product.")
        page.table(["matrix", "level", "rows",
                    *(column for fixed in ("p2p", "tap") for column in
                      (f"{fixed} crossings", "us", "error", "in product")),
                    "trial takes", "x better", "model takes", "x better"], rows)
        for chooser, column in [("trial", -3), ("model", -1)]:
            page.target(f"automatic by {chooser} / better fixed, worst level ({setting})",
                        max(row[column] for row in rows), most=1.1)
