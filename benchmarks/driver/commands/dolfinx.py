"""The PETSc plug-in beside hypre and GAMG, in a DOLFINx program."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from ..clients import BINDINGS, CLIENTS, Figures, answer_of, checked
from ..page import Page
from ..results import Samples
from ..session import Contender, Session

PYTHON = "/usr/bin/python3"  # that of Debian's packages
PLUGIN = BINDINGS / "libsparloom_petsc.so"
OURS = "sparloom"


def hypre(**options: object) -> str:
    usual = {"interp_type": "ext+i", "P_max": 4, "no_CF": "true", "agg_nl": 1}
    return "-pc_type hypre" + "".join(f" -pc_hypre_boomeramg_{key} {value}" for key, value in (usual | options).items())


def gamg(threshold: float, more: str = "") -> str:
    return f"-pc_type gamg -pc_gamg_threshold {threshold} -pc_gamg_coarse_eq_limit 1000 {more}"


def options_for(problem: str) -> dict[str, str]:
    gauss_seidel = {"coarsen_type": "HMIS", "relax_type_down": "l1-Gauss-Seidel",
                    "relax_type_up": "backward-l1-Gauss-Seidel"}
    threshold = 0.25 if problem.startswith("poisson:") else 0.5
    return {
        OURS: "-ksp_type sparloom",
        "sparloom pc": "-pc_type sparloom",
        "hypre hmis": hypre(**gauss_seidel, strong_threshold=threshold),
        "hypre pmis": hypre(coarsen_type="PMIS", relax_type_all="l1scaled-Jacobi", strong_threshold=threshold),
        "gamg": gamg(-1),
        "gamg threshold": gamg(0.01),
    }


def measure(session: Session) -> None:
    found = subprocess.run(["env", PYTHON, "-c", "import dolfinx"], capture_output=True).returncode == 0
    if not found or not (session.build / PLUGIN).is_file():
        print("skipping dolfinx: it needs the PETSc plug-in and Debian's python3-dolfinx", file=sys.stderr)
        return
    for problem in session.problems("poisson:64", "poisson_p2:32", "elasticity:40"):
        options = options_for(problem)
        unread: Figures = {}

        def run(name: str, library: str, launcher: list[str], env: dict[str, str], plugin: Path) -> Figures:
            """One process serves all contenders, because meshing takes longer than they do."""
            if name not in unread:
                answer = answer_of([*launcher, PYTHON, "-B", CLIENTS / "with_dolfinx.py", problem, json.dumps(options)],
                                   env | {"PETSC_OPTIONS": f"-dll_append {plugin}"})
                unread.update({each: answer.get(each, answer) for each in options})
            return checked(unread.pop(name), library)

        session.compare("dolfinx", problem, [
            Contender(name, name.split()[0], session.cores, options={"options": words}, program=str(PLUGIN),
                      run=partial(run, name, name.split()[0])) for name, words in options.items()], alone=True)


def report(results: Samples, page: Page) -> None:
    problems = results.each("problem")
    page.table(["problem", "rows", "contender", "its", "setup ms", "solve ms", "total ms", "x best peer"],
               [[problem, best["rows"], name, best["iterations"],
                 *(best[part] * 1e3 for part in ("setup", "solve", "seconds")), samples.speed_up(name)]
                for problem, samples in problems.items() for name, mine in samples.each("contender").items()
                if (best := mine.best())])
    for problem, samples in problems.items():
        page.target(f"DOLFINx {problem}, times as fast as the best peer", samples.speed_up(OURS), least=2)
