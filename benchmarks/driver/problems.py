"""The groups of matrices."""

import json
import os
import sys
from pathlib import Path

SPMV = ["jumps:160", "poisson27:100", "nas:A", "nas:B", "rmat:19", "elasticity:50:varied"]
DIFFUSION = ["poisson7:100", "poisson27:80", "jumps:100", "rotated:1000:4", "rotated:1000:8"]

# Of benchmarks/generate, with the sizes to ask for.
UNSTRUCTURED = [*(f"{name}:300000" for name in ("tet_gmsh", "tet_mesher", "p2_gmsh", "p2_mesher", "p3_jumps", "layer",
                                                 "fibres", "dg_p1")), "grid_shuffled", "jumps_shuffled"]


def shared(wanted):
    """The real-valued matrices in $SPARLOOM_SHARED whose class is `wanted`."""
    folder = Path(os.environ.get("SPARLOOM_SHARED", "")) / "matrices"
    if not (folder / "reference.json").is_file():
        print("skipping the real matrices: SPARLOOM_SHARED does not lead to them", file=sys.stderr)
        return []
    return [str(folder / name)
            for name, facts in json.loads((folder / "reference.json").read_text()).items()
            if ".mtx" in name and not facts["complex"] and wanted(facts["class"])]


GROUPS = {
    "spmv": lambda: SPMV,
    "solve": lambda: DIFFUSION + ["elasticity:40"],
    "unstructured": lambda: UNSTRUCTURED,
    "real": lambda: shared(lambda kind: kind != "aux"),
    "spd": lambda: shared(lambda kind: kind == "spd"),
    "graphs": lambda: shared(lambda kind: kind == "graph"),
}


def expanded(names):
    return [problem for name in names for problem in (GROUPS[name]() if name in GROUPS else [name])]


def family(problem):
    """Of a gallery name; None for a file."""
    return problem.split(":")[0] if ":" in problem and not Path(problem).is_file() else None


def label(problem):
    """What the results call it."""
    return problem if family(problem) else Path(problem).name.split(".mtx")[0]
