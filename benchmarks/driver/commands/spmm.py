"""Sparse times 16 dense columns beside Eigen, and partially against fully distributed."""

from ..page import ratio, scaled
from ..results import machine
from ..session import Contender

WIDTH = 16
PROBLEMS = ["poisson27:80", "nas:B", "rmat:20"]
FORMS_RANKS, FORMS_WIDTH = 4, 64


def forms(ranks):
    """Both forms, on the partitioners that only expand, only fold, and do both."""
    return [Contender(f"{form} {partitioner} on {ranks}", "sparloom", ranks,
                      options={"partitioner": partitioner, **options})
            for partitioner in ("bra", "bca", "bba-aligned")[:2 if ranks == 2 else 3]
            for form, options in [("partial", {}), ("full", {"dense_grid": [1, ranks]})]]


def measure(session):
    eigen = [Contender(name, "eigen", 1, session.cores, {"fixed": name != "eigen"})
             for name in ("eigen", "eigen fixed")]
    for problem in session.problems(*PROBLEMS):
        session.compare("spmm", problem, session.ours() + eigen, width=WIDTH)
    for problem in session.problems("poisson27:40", "nas:A", "rmat:16"):
        for ranks in dict.fromkeys([session.cores, FORMS_RANKS]):
            session.compare("spmm", problem, forms(ranks), width=FORMS_WIDTH)


def report(results, page):
    speeds, compared = [], []
    for problem, samples in results.each("problem").items():
        eigen, fixed = (samples.where(contender=name).least() for name in ("eigen", "eigen fixed"))
        for name, mine in samples.each("contender").items():
            time = mine.least()
            row = [problem, name, scaled(time, 1e3), (mine.best() or {}).get("gflops")]
            if "partitioner" in mine[0]["options"]:
                crowded = "yes" if mine[0]["ranks"] > machine()["cores"] else "no"
                compared.append([*row, scaled(mine.least("held_bytes"), 1e-6), crowded])
            else:
                speeds.append([*row, ratio(eigen, time), ratio(fixed, time)])
        if problem in PROBLEMS and eigen:
            ours = min((s["seconds"] for s in samples.where(library="sparloom")
                        if s["correct"] and not s["options"]), default=None)
            page.target(f"sparse x {WIDTH} columns / Eigen, {problem}", ratio(eigen, ours), least=2.5)
    page.text(f"{WIDTH} columns. `eigen fixed` has the width compiled in; the others learn it at "
              "run time.")
    page.table(["matrix", "contender", "ms", "GFLOP/s", "x eigen", "x eigen fixed"], speeds)
    page.text(f"{FORMS_WIDTH} columns, which `full` shares out among all ranks. `MB` is what the "
              "product holds on all ranks: the entries and the workspace.")
    page.table(["matrix", "contender", "ms", "GFLOP/s", "MB", "oversubscribed"], compared)
