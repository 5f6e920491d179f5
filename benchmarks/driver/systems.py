"""Linear systems in files: the real matrices, and the problems of benchmarks/generate."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .problems import UNSTRUCTURED, family

GENERATE = Path(__file__).resolve().parents[1] / "generate"
NONSINGULAR = ("spd", "negative-definite", "nonsymmetric", "hermitian-pd")


@dataclass
class System:
    problem: str  # as the command line names it: a file, NAME or NAME:SIZE
    matrix: Path

    @property
    def name(self) -> str:
        return self.matrix.name.split(".mtx")[0]

    def beside(self, *kinds: str) -> str | None:
        """The first of the files NAME_KIND.mtx, plain or gzip, that is there."""
        found = (self.matrix.with_name(f"{self.name}_{kind}.mtx{end}") for kind in kinds for end in ("", ".gz"))
        return next((str(path) for path in found if path.is_file()), None)


def shared_folder(name: str) -> Path | None:
    folder = Path(os.environ.get("SPARLOOM_SHARED", "")) / name
    if folder.is_dir():
        return folder
    print(f"skipping {name}/: SPARLOOM_SHARED does not lead to it", file=sys.stderr)
    return None


def corpus() -> list[str]:
    folder = shared_folder("corpus")
    return [str(path) for path in sorted(folder.glob("*.mtx*")) if "_b.mtx" not in path.name] if folder else []


def nonsingular() -> list[str]:
    if not (folder := shared_folder("matrices")):
        return []
    facts = json.loads((folder / "reference.json").read_text("utf-8"))
    return [str(folder / name) for name in facts if ".mtx" in name and facts[name]["class"] in NONSINGULAR]


def generated(problem: str, build: Path) -> System | None:
    """Writes its files, unless they are there."""
    name, size = problem.split(":", 1) if family(problem) else (problem, "")
    home = Path(f"{build.resolve()}-generator")
    matrix = Path(os.environ.get("SPARLOOM_PROBLEMS", home / "problems"), size, f"{name}.mtx")
    python = Path(os.environ.get("SPARLOOM_GENERATOR", home)) / "bin/python"
    if not matrix.is_file():
        if not python.is_file():
            print(f"skipping {problem}: there is no {matrix}, and no {python} to write it", file=sys.stderr)
            return None
        command = [str(python), str(GENERATE), str(matrix.parent), name, *(["--size", size] if size else [])]
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
            sys.exit(f"bench: {problem} is no file or group, and could not be generated")
    return System(problem, matrix)


def find(problem: str, build: Path) -> System | None:
    """A file, a real matrix by its name, or else a generated problem."""
    shared = Path(os.environ.get("SPARLOOM_SHARED", ""))
    places = [Path(problem), *(shared / folder / f"{problem}.mtx{end}"
                               for folder in ("corpus", "matrices") for end in ("", ".gz"))]
    for path in places:
        if path.is_file():
            return System(str(path), path.resolve())
    return generated(problem, build)


def loadable(problems: list[str], build: Path) -> list[str]:
    """What a worker can load: the unstructured set's files in place of their names."""
    names = {problem.split(":")[0] for problem in UNSTRUCTURED}
    found = (generated(p, build) if p.split(":")[0] in names else System(p, Path(p)) for p in problems)
    return [str(system.matrix) for system in found if system]


def is_unstructured(label: str) -> bool:
    return any(problem.split(":")[0] == label for problem in UNSTRUCTURED)
