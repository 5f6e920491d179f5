"""The headline: setup and solve on unstructured diffusion problems, beside hypre 2.26 and 3.2."""

from ..page import Page, geometric_mean, over, ratio
from ..results import Samples
from ..session import Contender, Session
from ..systems import loadable
from .solve import AGGRESSIVE, PEER, newest_hypre, peak


def contenders(session: Session) -> list[Contender]:
    return [*session.ours(borrows=True),
            Contender("hypre default", "hypre", session.cores, options=PEER),
            Contender("hypre3 default", "hypre3", session.cores, options=PEER),
            *newest_hypre(session, AGGRESSIVE),
            *newest_hypre(session, AGGRESSIVE | {"StrongThreshold": 0.5}, " 0.5")]


def measure(session: Session) -> None:
    for problem in loadable(session.problems("unstructured"), session.build):
        session.compare("solve", problem, contenders(session), alone=True)


def default_peak(samples: Samples) -> float | None:
    return min(filter(None, (peak(samples, name) for name in ("hypre default", "hypre3 default"))), default=None)


def report(results: Samples, page: Page) -> None:
    problems = results.each("problem")
    ours = results.where(library="sparloom").each("contender")
    rows = []
    for problem, samples in problems.items():
        bests = [*(samples.named(name).best() for name in ours), samples.peers().best()]
        for best in (found for found in bests if found):
            rows.append([problem, best["rows"], best["contender"], best["iterations"],
                         *(best[part] * 1e3 for part in ("assemble", "setup", "solve", "seconds")),
                         samples.speed_up(best["contender"]), peak(samples, best["contender"]), default_peak(samples)])
    page.text("Milliseconds from CSR arrays to the solution, for sparloom and the fastest peer.")
    page.table(["matrix", "rows", "contender", "its", "assemble", "setup", "solve", "total", "x best peer", "peak MB",
                "default hypre's"], rows)
    page.plot("mesh", "Assembly, setup and solve: times as fast as the best peer",
              {problem: {name: samples.speed_up(name) for name in ours} for problem, samples in problems.items()})
    for name in ours:
        ratios = [samples.speed_up(name) for samples in problems.values()]
        what = f"of {len(ratios)} unstructured problems, {name}"
        page.target(f"Solve, mean {what} / best peer", geometric_mean(ratios),
                    least=3.5 if name.startswith("sparloom 1x") else 3)
        page.target(f"Solve, worst {what} / best peer", over(min, ratios), least=1.8)
        page.target(f"Peak memory, worst {what} / default hypre",
                    over(max, (ratio(peak(s, name), default_peak(s)) for s in problems.values())), most=1)
