"""with_scipy.py MATRIX RHS METHOD PASSES: solves from a csr_matrix, and prints the best pass as JSON.

METHOD is `sparloom`, or the name of a function of PyAMG's that builds a hierarchy for its CG.
"""

import json
import sys
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np
import scipy.io

TOLERANCE = 1e-8


def one_pass(A: Any, b: Any, method: str) -> dict[str, Any]:
    library = import_module("sparloom" if method == "sparloom" else "pyamg")
    start = perf_counter()
    if method == "sparloom":
        solver = library.Solver(A)
        x = solver.solve(b, rtol=TOLERANCE)
        iterations = solver.report.iterations
    else:
        history: list[float] = []
        x = getattr(library, method)(A).solve(b, tol=TOLERANCE, accel="cg", maxiter=500, residuals=history)
        iterations = len(history) - 1
    return {"seconds": perf_counter() - start, "iterations": iterations,
            "residual": np.linalg.norm(b - A @ x) / np.linalg.norm(b),
            **({} if method == "sparloom" else {"version": library.__version__})}


def main(matrix: str, rhs: str, method: str, passes: str) -> None:
    A = scipy.sparse.csr_matrix(scipy.io.mmread(matrix))
    b = np.ravel(scipy.io.mmread(rhs))
    print(json.dumps(min((one_pass(A, b, method) for _ in range(int(passes))), key=lambda found: found["seconds"])))


if __name__ == "__main__":
    main(*sys.argv[1:])
