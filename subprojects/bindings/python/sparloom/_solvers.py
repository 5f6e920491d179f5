"""solve, Solver and amg."""

from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from ._inputs import as_columns, as_csr, assignments, converted, scalar_of, system_of
from ._report import Attempt, ConvergenceError, Report


class Solver:
    """Solves systems with one matrix, and keeps its preconditioner. Calls from several threads take turns.

    A is any square SciPy sparse matrix, and is copied. With 0 threads it takes OMP_NUM_THREADS, or else all cores.
    The options are the arrays `coordinates`, `near_nullspace` and `fields`, and the library's text options, such as
    `rtol=1e-10` or `pc={"type": "ilu", "fill": 3}`.
    """

    _borrows = False

    def __init__(self, A: Any, *, threads: int = 0, **options: Any) -> None:
        self._scalar = scalar_of(A)
        self._system = system_of(A, self._scalar, threads, options, self._borrows)
        self._rows = A.shape[0]
        self._turn = Lock()
        self.reports: list[Report] = []  # of the latest solve, one for each column of b

    @property
    def report(self) -> Report:
        """Of the latest solve's first right-hand side."""
        if not self.reports:
            raise ValueError("there is no report before the first solve")
        return self.reports[0]

    def solve(self, b: ArrayLike, x0: ArrayLike | None = None, **options: Any) -> NDArray[Any]:
        """x in the shape of b, which is a vector or several as columns. Raises ConvergenceError if any fails.

        The options `rtol`, `atol`, `max_iterations`, `restart` and `fixed_steps` hold for this call.
        """
        b = b.toarray() if issparse(b) else b  # type: ignore[union-attr]
        columns = as_columns(b, self._rows, self._scalar, "b")
        x = np.zeros_like(columns) if x0 is None else as_columns(x0, self._rows, self._scalar, "x0").copy("F")
        if x.shape != columns.shape:
            raise ValueError(f"x0 has {x.shape[1]} columns, but b has {columns.shape[1]}")
        with self._turn:
            found = self._system.solve(columns, x, list(assignments(options)))
        reports = [Report(attempts=[Attempt(*tried) for tried in one.pop("attempts")], **one) for one in found]
        self.reports = reports
        x = x.reshape(np.shape(b))
        for report in reports:
            if not report.succeeded:
                raise ConvergenceError(report, x)
        return x

    def update(self, A: Any) -> None:
        """Takes new values on the same pattern. The solver decides how much of its preconditioner to keep."""
        with self._turn:
            self._system.update(as_csr(A, self._scalar))


class _InPlace(Solver):
    """For one solve, during which A does not change."""

    _borrows = True


def solve(A: Any, b: ArrayLike, x0: ArrayLike | None = None, *, threads: int = 0, **options: Any) -> NDArray[Any]:
    """x with |b - A x| <= rtol |b|, by one solve of a `Solver`. Raises ConvergenceError if there is none."""
    return _InPlace(as_csr(A, scalar_of(A, b, x0)), threads=threads, **options).solve(b, x0)


def amg(A: Any, *, threads: int = 0, **options: Any) -> LinearOperator:
    """One V-cycle of algebraic multigrid, as the M of SciPy's solvers. It takes the arguments of `Solver`."""
    scalar = scalar_of(A)
    system = system_of(A, scalar, threads, options | {"preconditioner": "amg"})
    system.build_preconditioner()
    turn = Lock()

    def cycle(r: NDArray[Any]) -> NDArray[Any]:
        if scalar_of(r) is np.complex128 and scalar is np.float64:
            return cycle(r.real) + 1j * cycle(r.imag)
        z: NDArray[Any] = np.empty(A.shape[0], scalar)
        with turn:
            system.precondition(converted(r, scalar, "the vector"), z)
        return z

    return LinearOperator(A.shape, cycle, cycle if system.hermitian() else None, dtype=scalar)
