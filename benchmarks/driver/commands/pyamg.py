"""The Python package beside PyAMG, on unstructured diffusion."""

from ..clients import with_scipy
from ..page import Page, geometric_mean, over, scaled
from ..results import Samples
from ..session import Session
from ..solvers import compare
from ..systems import find

OURS = "sparloom"
PEERS = {"pyamg aggregation": "smoothed_aggregation_solver", "pyamg classical": "ruge_stuben_solver"}


def measure(session: Session) -> None:
    for problem in session.problems("unstructured"):
        if system := find(problem, session.build):
            contenders = with_scipy(session, system, OURS, OURS, session.cores)
            for name, method in {"sparloom 1 thread": OURS, **PEERS}.items():
                contenders += with_scipy(session, system, name, method)
            compare(session, system, contenders)


def report(results: Samples, page: Page) -> None:
    problems = results.each("problem")
    page.table(["system", "contender", "its", "total ms", "x best peer"],
               [[problem, name, best["iterations"], scaled(best["seconds"], 1e3), samples.speed_up(name)]
                for problem, samples in problems.items() for name, mine in samples.each("contender").items()
                if (best := mine.best())])
    gains = [samples.speed_up(OURS) for samples in problems.values()]
    page.target(f"Times as fast as PyAMG, geometric mean of {len(gains)}", geometric_mean(gains), least=5)
    page.target("The least of those", over(min, gains), least=5)
