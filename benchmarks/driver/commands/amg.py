"""sparloom's AMG alone: its complexity, and its growth with size."""

from ..page import over, ratio
from ..problems import GROUPS, family

# Each pair has about ten times the unknowns. The second goes from 1 to 10 million.
TENFOLD = [("poisson7:46", "poisson7:100"), ("poisson7:100", "poisson7:216"),
           ("elasticity:19", "elasticity:40")]
TO_TEN_MILLION = TENFOLD[1]


def measure(session):
    problems = session.problems(*GROUPS["solve"](), *(name for pair in TENFOLD for name in pair))
    for problem in dict.fromkeys(problems):
        session.compare("solve", problem, session.ours(amg=True), alone=True, from_solution=not family(problem))


def figures(samples):
    rows = samples.least("rows")
    return {"unknowns": rows, "iterations": samples.least("iterations"),
            "complexity": samples.least("operator_complexity"),
            "setup s": samples.least("setup"),
            "ns / unknown": ratio(samples.least(), (rows or 0) * 1e-9),
            "bytes / unknown": ratio(samples.least("peak_bytes"), rows)}


def report(results, page):
    rows = []
    for name, mine in results.each("contender").items():
        found = {problem: figures(samples) for problem, samples in mine.each("problem").items()}
        rows += [[problem, name, *values.values()] for problem, values in found.items()]
        page.target(f"AMG complexity, worst of {len(found)} matrices, {name}",
                    over(max, (values["complexity"] for values in found.values())), most=2.5)
        growths = [("iterations", pair) for pair in TENFOLD]
        growths += [("ns / unknown", TO_TEN_MILLION), ("bytes / unknown", TO_TEN_MILLION)]
        for figure, (small, large) in growths:
            if small in found and large in found:
                page.target(f"Growth of {figure} from {small} to {large}, {name}",
                            ratio(found[large][figure], found[small][figure]), most=1.3)
    page.table(["matrix", "contender", *figures(results)], rows)
