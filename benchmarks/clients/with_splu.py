"""with_splu.py SHARED PROBLEM: solves with the package and with SciPy's splu, and prints both as JSON.

PROBLEM is a matrix of SHARED/corpus, a model of SHARED/tools/make_hard.py, or `circuit`. Neither gets a hint.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import splu

sparloom: Any = import_module("sparloom")


def circuit(nodes: int = 1000, sources: int = 50) -> Any:
    """Modified nodal analysis of a chain of resistors with shortcuts, and voltage sources."""
    random = np.random.RandomState(0)
    starts = np.r_[np.arange(nodes - 1), random.randint(0, nodes - 40, nodes // 2)]
    ends = starts + np.r_[np.ones(nodes - 1, int), random.randint(2, 40, nodes // 2)]
    each = sp.identity(nodes, format="csr")
    drops, held = each[starts] - each[ends], each[random.choice(nodes, sources, False)]
    return sp.bmat([[drops.T @ sp.diags(10 ** random.uniform(-3, 1, len(starts))) @ drops, held.T], [held, None]])


def system(shared: Path, name: str) -> tuple[Any, Any]:
    """A, and the right sides as rows."""
    if name == "circuit":
        return circuit().tocsr(), np.random.RandomState(1).rand(1000, 1050)
    matrix, side = (shared / "corpus" / f"{name}{suffix}.mtx.gz" for suffix in ("", "_b"))
    if matrix.is_file():
        A = sp.csr_matrix(scipy.io.mmread(matrix)) * 1.0
        b = sp.csc_matrix(scipy.io.mmread(side))[:, 0].toarray() if side.is_file() else \
            A @ np.random.RandomState(1).rand(A.shape[0])
    else:
        sys.path.append(str(shared / "tools"))
        A, b, _ = import_module("make_hard").MODELS[name]()
        A = sp.csr_matrix(A)
        A.eliminate_zeros()
    A.sum_duplicates()
    return A, np.ravel(b).astype(A.dtype)[np.newaxis]


def timed(prepare: Callable[[], Any], sides: Any) -> tuple[float, Any, Any]:
    """The best of three passes, or the first if it takes over 0.3 s; the last x; and the solver."""
    times: list[float] = []
    while len(times) < 3 and sum(times[:1]) < 0.3:
        start = perf_counter()
        solver = prepare()
        solutions = [solver.solve(b) for b in sides]
        times.append(perf_counter() - start)
    return min(times), solutions[-1], solver


def equilibrated_solution(A: Any, b: Any) -> Any:
    """By LU after Ruiz's scaling, with two steps of refinement."""
    left, right = np.ones((2, len(b)))
    for _ in range(20):
        sizes = abs(sp.diags(left) @ A @ sp.diags(right))
        left, right = (old / np.sqrt(sizes.max(axis).toarray().ravel()) for old, axis in ((left, 1), (right, 0)))
    factors, x = splu(sp.csc_matrix(sp.diags(left) @ A @ sp.diags(right))), 0 * b
    for _ in range(3):
        x = x + right * factors.solve(left * (b - A @ x))
    return x


def main(shared: str, name: str) -> None:
    A, sides = system(Path(shared), name)
    columns = A.tocsc()
    ours, x, solver = timed(lambda: sparloom.Solver(A, threads=1), sides)
    start = perf_counter()
    try:
        theirs, by_lu, _ = timed(lambda: splu(columns), sides)
    except RuntimeError:  # it takes a badly scaled matrix for singular
        theirs, by_lu = perf_counter() - start, 0 * x
    agree = np.linalg.norm(x - by_lu) <= 1e-4 * np.linalg.norm(by_lu)
    exact = by_lu if agree else equilibrated_solution(A, sides[-1])
    errors = [float(np.linalg.norm(found - exact) / np.linalg.norm(exact)) for found in (x, by_lu)]
    print(json.dumps({
        "sparloom": {"seconds": ours, "error": errors[0], "correct": errors[0] <= max(1e-3, errors[1]),
                     "method": ", ".join(tried.preconditioner for tried in solver.report.attempts)},
        "splu": {"seconds": theirs, "error": errors[1], "version": scipy.__version__}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
