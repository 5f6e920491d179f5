"""The contenders on a system in files: the sparloom program, and PETSc with any options."""

import json
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from .page import Page, scaled
from .results import Samples
from .session import Contender, Session
from .systems import System

Figures = dict[str, Any]
TOLERANCE = 1e-8  # of ‖b − Ax‖ / ‖b‖, which each side recomputes from its x
OURS = "sparloom"


def gauged(launcher: list[str], env: dict[str, str], *command: object) -> Figures:
    """The JSON that the ranks print, and the sum of their peaks of resident memory."""
    with NamedTemporaryFile("r") as peaks:
        done = subprocess.run([*launcher, "time", "-q", "-a", "-o", peaks.name, "-f", "%M", *map(str, command)],
                              env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        peak = sum(1024 * int(kib) for kib in peaks.read().split())
    if not done.stdout.startswith(("{", "[")):
        lines = [line.strip() for line in done.stderr.splitlines() if line.strip("- ")]
        return {"failure": lines[0] if lines else f"status {done.returncode}"}
    answer = json.JSONDecoder().raw_decode(done.stdout)[0]
    return {**(answer[0] if isinstance(answer, list) else answer), "peak_bytes": peak, "exit": done.returncode}


def judged(answer: Figures, tolerance: float = TOLERANCE) -> Figures:
    if "failure" in answer:
        return {"correct": False, "failure": answer["failure"]}
    figures = {key: answer[key] for key in ("status", "iterations", "peak_bytes")}
    residual = answer["relative_residual"]
    figures |= {"residual": residual, "setup": answer["setup_seconds"], "solve": answer["solve_seconds"],
                "seconds": answer["setup_seconds"] + answer["solve_seconds"],
                "method": f"{answer['solver']} + {answer['preconditioner']}",
                "attempts": len(answer.get("attempts", [answer]))}
    if answer["exit"] == 0 and residual is not None and residual <= tolerance:
        return figures
    return figures | {"correct": False, "failure": f"{answer['status']}, residual {residual}"}


def sparloom(session: Session, system: System, *flags: object, name: str = OURS, tolerance: float = TOLERANCE,
             may_fail: bool = False) -> Contender:
    """With `may_fail`, an unsolved system is a result, which has no time."""
    def run(launcher: list[str], env: dict[str, str], program: Path) -> Figures:
        rhs = system.beside("rhs", "b")
        figures = judged(gauged(launcher, env, program, "solve", system.matrix, "--json",
                                *(["--rhs", rhs] if rhs else []), *flags), tolerance)
        return {"unsolved": figures["failure"]} if may_fail and "failure" in figures else figures

    return Contender(name, "sparloom", session.cores, options={"flags": list(map(str, flags))}, run=run,
                     program="sparloom", timeout=10 if may_fail else None)


def petsc(session: Session, system: System, name: str, options: str, *given: str) -> Contender:
    """`given` are the kinds of the files beside the matrix that it reads."""
    request = {"problem": str(system.matrix), "rhs": system.beside("rhs", "b"), "options": options,
               "tolerance": TOLERANCE, **{kind: system.beside(kind) for kind in given}}

    def run(launcher: list[str], env: dict[str, str], worker: Path) -> Figures:
        return judged(gauged(launcher, env, worker, "system", json.dumps(request)))

    return Contender(f"petsc {name}", "petsc", session.cores, options={"options": options}, run=run)


def mumps(session: Session, system: System, kind: str = "lu") -> Contender:
    """Richardson's iteration is iterative refinement, and stops after one solve where that is enough."""
    return petsc(session, system, "mumps",
                 f"-ksp_type richardson -ksp_max_it 10 -pc_type {kind} -pc_factor_mat_solver_type mumps")


def compare(session: Session, system: System, contenders: list[Contender]) -> None:
    session.compare("system", system.problem, contenders, alone=True)


def tabulate(page: Page, problems: dict[str, Samples]) -> None:
    rows = []
    for problem, samples in problems.items():
        for name, mine in samples.each("contender").items():
            if best := mine.best():
                rows.append([problem, name, best["method"], best["attempts"], best["iterations"],
                             *(best[part] * 1e3 for part in ("setup", "solve", "seconds")), samples.speed_up(name),
                             scaled(mine.least("peak_bytes"), 1e-6), best["residual"]])
    page.table(["system", "contender", "method", "attempts", "its", "setup ms", "solve ms", "total ms", "x best peer",
                "peak MB", "residual"], rows)
