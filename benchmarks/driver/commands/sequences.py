"""Many solves with one solver: refill and update, and time steps beside GAMG."""

from ..page import Page, over, ratio
from ..problems import family
from ..results import Samples
from ..session import Contender, Session
from ..systems import loadable
from .solve import PEER


def measure(session: Session) -> None:
    usual = ["tet_gmsh:300000", "p2_gmsh:300000", "grid_shuffled", "poisson7:64"]
    for problem in loadable(session.problems(*usual), session.build):
        session.compare("solve", problem, session.ours(amg=True, refillable=True), alone=True, update=True)
        if family(problem) == "poisson7":
            gamg = Contender("petsc gamg", "petsc", session.cores, options=PEER | {"refillable": True})
            session.compare("time_steps", problem, [*session.ours(refillable=True, history=4), gamg], alone=True)


def update_share(samples: Samples) -> float | None:
    fresh = min((s["assemble"] + s["setup"] for s in samples if s["correct"]), default=None)
    return ratio(samples.least("update"), fresh)


def report(results: Samples, page: Page) -> None:
    rows = []
    for name, mine in results.where(library="sparloom").each("contender").items():
        shares = {problem: update_share(s) for problem, s in mine.where(job="solve").each("problem").items()}
        rows += [[problem, name, share] for problem, share in shares.items()]
        page.target(f"Refill and update / assembly and setup, worst of {len(shares)}, {name}",
                    over(max, shares.values()), most=0.7)
    page.table(["matrix", "contender", "update / setup"], rows)
    rows = []
    for problem, samples in results.where(job="time_steps").each("problem").items():
        for name, mine in samples.each("contender").items():
            if best := mine.best():
                rows.append([problem, name, best["seconds"], " ".join(map(str, best["steps"])), best.get("reuse", "")])
            if mine[0]["library"] == "sparloom":
                page.target(f"8 time steps on {problem}, {name} / GAMG with reuse", samples.speed_up(name), least=6)
    page.table(["time steps on", "contender", "seconds", "iterations", "built, kept or updated"], rows)
