"""Stokes, Oseen, Darcy, Maxwell and irregular elasticity beside PETSc's best settings."""

from ..page import Page, ratio
from ..results import Samples
from ..session import Contender, Session
from ..solvers import OURS, compare, mumps, petsc, sparloom, tabulate
from ..systems import System, find

# How many times as fast as the peer.
GOALS = {"stokes": 2.5, "stokes3d": 2.5, "darcy": 2, "maxwell": 2.5, "elast_bycomp": 3, "elast_rollers": 3}
TENFOLD = {"stokes": 900000, "stokes3d": 900000, "darcy": 1000000, "maxwell": 900000, "elast_bycomp": 660000,
           "elast_rollers": 660000}
GROUPS = {"usual": [*GOALS, "oseen"], "tenfold": [f"{name}:{size}" for name, size in TENFOLD.items()]}

SCHUR = ("-ksp_type gmres -ksp_gmres_restart 100 -pc_type fieldsplit -pc_fieldsplit_type schur "
         "-pc_fieldsplit_schur_fact_type lower -pc_fieldsplit_schur_precondition selfp")
BOOMERAMG = ["type hypre", *(f"hypre_boomeramg_{option}" for option in (
    "coarsen_type HMIS", "interp_type ext+i", "P_max 4", "no_CF", "relax_type_down l1-Gauss-Seidel",
    "relax_type_up backward-l1-Gauss-Seidel"))]


def field_split(*blocks: list[str]) -> str:
    """Each block gets one application of the preconditioner with these options."""
    words = [SCHUR]
    for field, options in enumerate(blocks):
        words += [f"-fieldsplit_{field}_ksp_type preonly", *(f"-fieldsplit_{field}_pc_{option}" for option in options)]
    return " ".join(words)


def contenders(session: Session, system: System) -> list[Contender]:
    if gradient := system.beside("gradient"):
        return [sparloom(session, system, "--gradient", gradient, "--coordinates", system.beside("coords")),
                petsc(session, system, "ams", "-ksp_type cg -pc_type hypre -pc_hypre_type ams", "gradient", "coords")]
    if modes := system.beside("modes"):
        return [sparloom(session, system, "--modes", modes),
                petsc(session, system, "gamg", "-ksp_type cg -pc_type gamg", "modes")]
    if system.name == "oseen" or not system.beside("fields"):
        return [sparloom(session, system), mumps(session, system)]
    splits = {"field split": field_split(BOOMERAMG, ["type jacobi"])}
    if system.name == "darcy":
        splits = {"field split": field_split(["type bjacobi"], BOOMERAMG)}
    if system.name == "stokes3d":
        splits["field split 0.5"] = field_split([*BOOMERAMG, "hypre_boomeramg_strong_threshold 0.5"], ["type jacobi"])
    return [sparloom(session, system), *(petsc(session, system, *split, "fields") for split in splits.items())]


def measure(session: Session) -> None:
    for name in session.problems("usual"):
        for problem in GROUPS.get(name, [name]):
            if system := find(problem, session.build):
                compare(session, system, contenders(session, system))


def report(results: Samples, page: Page) -> None:
    problems = results.each("problem")
    tabulate(page, problems)
    page.plot("coupled", "Setup and solve: times as fast as PETSc",
              {name: {OURS: samples.speed_up(OURS)} for name, samples in problems.items()})
    for name, goal in GOALS.items():
        usual, large = problems.get(name), problems.get(f"{name}:{TENFOLD[name]}")
        if usual:
            page.target(f"{name}, times as fast as PETSc", usual.speed_up(OURS), least=goal)
        if large:
            page.target(f"{name} tenfold, peak memory / PETSc's",
                        ratio(large.named(OURS).least("peak_bytes"), large.peers().least("peak_bytes")), most=1)
        if usual and large:
            page.target(f"{name} tenfold, growth of the iterations",
                        ratio(large.named(OURS).least("iterations"), usual.named(OURS).least("iterations")), most=1.5)
