"""The contenders that are Python programs, in benchmarks/clients/."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from .session import Contender, Session
from .systems import System

CLIENTS = Path(__file__).resolve().parents[1] / "clients"
BINDINGS = Path("subprojects/bindings")  # in the build folder
Figures = dict[str, Any]


def answer_of(command: list[object], env: dict[str, str]) -> Figures:
    done = subprocess.run(list(map(str, command)), env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode == 0:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    errors = [line for line in done.stderr.splitlines() if "Error" in line]
    return {"correct": False, "failure": errors[-1] if errors else f"status {done.returncode}"}


def checked(figures: Figures, library: str) -> Figures:
    """Ours must meet 1e-8, and the peers 2e-8, because they stop on CG's running residual."""
    return {"correct": figures.get("residual", 1) <= (1e-8 if library == "sparloom" else 2e-8), **figures}


def with_scipy(session: Session, system: System, name: str, method: str, threads: int = 1,
               passes: int = 1) -> list[Contender]:
    """One contender, or none if the Python package or the environment with PyAMG is missing."""
    python = Path(os.environ.get("SPARLOOM_PYAMG", f"{session.build.resolve()}-pyamg")) / "bin/python"
    module = next(session.build.resolve().glob(f"{BINDINGS}/python/sparloom/_core*.so"), None)
    if not module or not python.is_file():
        print(f"skipping {name}: it needs the Python package, and {python}", file=sys.stderr)
        return []
    library = "sparloom" if method == "sparloom" else "pyamg"

    def run(launcher: list[str], env: dict[str, str], program: Path) -> Figures:
        return checked(answer_of(
            [*launcher, python, "-B", CLIENTS / "with_scipy.py", system.matrix, system.beside("rhs"), method, passes],
            env | {"PYTHONPATH": str(program.parents[1])}), library)

    return [Contender(name, library, 1, threads, {"method": method}, program=str(module), run=run)]
