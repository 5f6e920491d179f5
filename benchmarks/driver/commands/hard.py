"""The solve with no options on real matrices, flow, prescribed values and a random graph."""

import gzip
from pathlib import Path

from ..page import Page, ratio, scaled
from ..problems import label
from ..results import Samples
from ..session import Contender, Session
from ..solvers import OURS, compare, mumps, petsc, sparloom, tabulate
from ..systems import System, corpus, find, nonsingular

ITERATIVE, JACOBI = "sparloom no-direct", "sparloom jacobi"
# How many times as fast as the peer.
FLOW = {"supg3d": 1.5, "supg3d_mid": 1, "supg3d_mild": 1, "supg2d": 2, "supg2d_mid": 2}
# Each with its twin that has no prescribed rows.
PRESCRIBED = {"tet_zerorows": "tet_graded", "elast_zerorows": "elast", "elast_pulled_si": "elast_pulled_free"}
GRAPH = "random_graph"
GROUPS = {
    "corpus": corpus,
    "matrices": nonsingular,
    "supg": lambda: list(FLOW),
    "zerorows": lambda: [name for pair in PRESCRIBED.items() for name in pair],
    "graph": lambda: [GRAPH],
}


def banner(matrix: Path) -> str:
    with gzip.open(matrix, "rt") if matrix.suffix == ".gz" else matrix.open() as file:
        return file.readline().lower()


def contenders(session: Session, system: System) -> list[Contender]:
    ours = sparloom(session, system)
    if system.name == "elast_pulled_si":  # no x has so small a residual, so the program's status decides
        return [sparloom(session, system, tolerance=float("inf"))]
    if system.name in (*PRESCRIBED, *PRESCRIBED.values()):
        return [ours]
    if system.name == GRAPH:
        return [ours, sparloom(session, system, "--solver", "cg", "--preconditioner", "jacobi", name=JACOBI)]
    if system.name.startswith("supg3d"):
        return [ours, petsc(session, system, "block ilu", "-ksp_type bcgs -pc_type bjacobi")]
    chosen = [ours]
    if system.matrix.parent.name == "corpus":
        chosen.append(sparloom(session, system, "--no-direct", name=ITERATIVE, may_fail=True))
    if "complex" not in (words := banner(system.matrix).split()):  # PETSc is built for real numbers
        chosen.append(mumps(session, system, "cholesky" if "symmetric" in words else "lu"))
    return chosen


def measure(session: Session) -> None:
    for name in session.problems(*GROUPS):
        for problem in GROUPS[name]() if name in GROUPS else [name]:
            if system := find(problem, session.build):
                compare(session, system, contenders(session, system))


def seconds(samples: Samples, name: str = OURS) -> float | None:
    """None if it ever failed."""
    mine = samples.where(contender=name)
    return None if mine.failures() or any("unsolved" in sample for sample in mine) else mine.least()


def report(results: Samples, page: Page) -> None:
    problems = results.each("problem")
    tabulate(page, problems)
    files = {label(path) for path in corpus() + nonsingular()}
    real_targets(page, {name: samples for name, samples in problems.items() if name in files})
    for name, goal in FLOW.items():
        if name in problems:
            page.target(f"{name}, times as fast as PETSc", problems[name].speed_up(OURS), least=goal)
    for name, twin in PRESCRIBED.items():
        if name in problems and twin in problems:
            page.target(f"Time of {name} / {twin}", ratio(seconds(problems[name]), seconds(problems[twin])), most=1.2)
    if graph := problems.get(GRAPH):
        page.target("Time of the random graph / Jacobi's", ratio(seconds(graph), seconds(graph, JACOBI)), most=2)
        page.target("Peak GB of the random graph", scaled(graph.named(OURS).least("peak_bytes"), 1e-9), most=1)


def real_targets(page: Page, problems: dict[str, Samples]) -> None:
    if tried := [samples for samples in problems.values() if samples.named(OURS)]:
        page.target(f"Solved, of {len(tried)} real matrices", sum(seconds(s) is not None for s in tried),
                    least=len(tried))
    shares = {name: ours / (3 * peer + 0.1) for name, samples in problems.items()
              if (ours := seconds(samples)) and (peer := samples.peers().least())}
    if shares:
        worst = max(shares, key=shares.__getitem__)
        page.target(f"Time / (3 x MUMPS's + 0.1 s), worst of {len(shares)}: {worst}", shares[worst], most=1)
    if iterative := {name: mine for name, samples in problems.items() if (mine := samples.named(ITERATIVE))}:
        unsolved = [[name, cause] for name, mine in iterative.items()
                    if (cause := next((s["unsolved"] for s in mine if "unsolved" in s), None))]
        page.table(["unsolved with --no-direct", "cause"], unsolved)
        page.target(f"Share of {len(iterative)} solved with --no-direct", 1 - len(unsolved) / len(iterative),
                    least=0.75)
