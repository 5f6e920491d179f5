"""solve, Solver and amg."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import identity, issparse
from scipy.sparse.linalg import LinearOperator

from . import _core
from ._inputs import as_columns, as_csr, as_product, assignments, converted, scalar_of, system_of
from ._report import ConvergenceError, Hierarchy, Report, report_of


def on_arrays(callback: Callable[[Any], object], scalar: type) -> Callable[[bytearray], object]:
    return lambda entries: callback(np.frombuffer(entries, scalar))


class Solver:
    """Solves systems with one matrix. It keeps its preconditioner, and factors the matrix once that is cheaper.

    A is a square SciPy sparse matrix, which is copied, or a LinearOperator. Calls from several threads take turns.
    Every other argument is optional, and None means its default.

    M: a sparse matrix from which to build the preconditioner, in place of A; or a LinearOperator that is one.
    threads: by default OMP_NUM_THREADS, or else all cores.
    coordinates: a row for each node, for elasticity; or for each vertex, beside `gradient`.
    near_nullspace: columns that A nearly annihilates.
    fields, components, nodes: for each unknown, its physical field, its component within a node, and that node.
    gradient: for edge elements, the sparse matrix of edges by vertices.
    schur: for a saddle point, a sparse matrix like the Schur complement, such as the pressure mass matrix.
    nullspace: columns that both A and its adjoint annihilate; or "none", not to look for floating components.
    rtol, atol, maxiter, restart, trans: the defaults of `solve`.
    solver, preconditioner: names, such as "cg" or "gmres", and "amg", "ilu" or "direct". By default both are chosen.
    pc: the options of that preconditioner, as in pc={"type": "ilu", "levels": 1}.
    direct: False forbids an exact factorisation.
    history: start each solve from the best combination of so many earlier solutions.
    """

    _borrows = False

    def __init__(self, A: Any, *, M: Any = None, threads: int | None = None, **options: Any) -> None:
        self._start(A, M, scalar_of(A, M), threads, options)

    def _start(self, A: Any, M: Any, scalar: type, threads: int | None, options: dict[str, Any]) -> None:
        self._scalar = scalar
        self._separate = issparse(M)  # whether M is the matrix that the solver examines
        self._is_operator = isinstance(A, LinearOperator)
        if not (M is None or self._separate or isinstance(M, LinearOperator)):
            raise TypeError(f"M must be a SciPy sparse matrix or a LinearOperator, not {type(M).__name__}")
        product = self._product_of(A)
        self._rows = A.shape[0]
        if M is not None and M.shape != A.shape:
            raise ValueError(f"M has the shape {M.shape}, but A has {A.shape}")
        if self._separate:
            examined = as_csr(M, scalar, "M")
        elif self._is_operator:
            examined = identity(self._rows, scalar, "csr")
            options = options | ({"preconditioner": "none"} if M is None else {"M": M})
        else:
            examined, options = product, options | {"M": M}
        self._system = system_of(examined, threads, options, self._borrows)
        if examined is not product:
            self._system.set_operator(product)
        self._turn = Lock()
        self._latest: _core.Reports | None = None

    def _product_of(self, A: Any) -> Any:
        return as_product(A, self._scalar, "A") if self._is_operator else as_csr(A, self._scalar)

    @property
    def reports(self) -> list[Report]:
        """Of the latest solve, one for each column of b."""
        return list(map(report_of, self._latest.fields())) if self._latest else []

    @property
    def report(self) -> Report:
        """Of the latest solve's first right-hand side."""
        if not self._latest:
            raise ValueError("there is no report before the first solve")
        return self.reports[0]

    def solve(self, b: ArrayLike, x0: ArrayLike | None = None, *, callback: Callable[[Any], object] | None = None,
              callback_type: str | None = None, **options: Any) -> NDArray[Any]:
        """x in the shape of b, which is a vector or several as columns. Raises ConvergenceError if any fails.

        x0: the first guess.
        callback: gets the iterate after each iteration; or with callback_type="pr_norm", the relative residual.
        rtol, atol: it stops at |b - A x| <= max(rtol |b|, atol), once x is shown to be right. By default 1e-8 and 0.
        maxiter or max_iterations: for all attempts together. By default 10000.
        trans: "T" or "H" solves with the transpose or the adjoint of A, with the same setup.
        restart: that of GMRES.
        """
        if callback_type not in (None, "x", "pr_norm"):
            raise ValueError(f'callback_type is {callback_type!r}, not "x" or "pr_norm"')
        sees_x = callback is not None and callback_type != "pr_norm"
        watch = on_arrays(callback, self._scalar) if callback is not None and sees_x else callback
        b = b.toarray() if issparse(b) else b  # type: ignore[union-attr]
        columns = as_columns(b, self._rows, self._scalar, "b")
        if x0 is None:
            x: NDArray[Any] = np.zeros(columns.shape, self._scalar, "F")
        else:
            x = as_columns(x0, self._rows, self._scalar, "x0").copy("F")
        if x.shape != columns.shape:
            raise ValueError(f"x0 has {x.shape[1]} columns, but b has {columns.shape[1]}")
        with self._turn:
            latest, succeeded = self._system.solve(columns, x, list(assignments(options)), watch, sees_x)
        self._latest = latest
        x = x.reshape(np.shape(b))
        if not succeeded:
            raise ConvergenceError(next(report_of(one) for one in latest.fields() if not one["succeeded"]), x)
        return x

    def update(self, A: Any, M: Any = None) -> None:
        """Takes a new A of the same size and kind, and optionally a new sparse M where there was one.

        The solver decides how much of its preconditioner to keep, which pays most on the same pattern.
        """
        if M is not None and not self._separate:
            raise ValueError("only a solver that was given a sparse M takes a new one")
        product = self._product_of(A)
        if A.shape[0] != self._rows:
            raise ValueError(f"the new A has the shape {A.shape}, but the old one has {self._rows} rows")
        with self._turn:
            if M is not None:
                self._system.update(as_csr(M, self._scalar, "M"))
            (self._system.set_operator if self._separate or self._is_operator else self._system.update)(product)


class _InPlace(Solver):
    """For one solve, during which A does not change."""

    _borrows = True

    def __init__(self, A: Any, M: Any, scalar: type, threads: int | None, options: dict[str, Any]) -> None:
        self._start(A, M, scalar, threads, options)


def solve(A: Any, b: ArrayLike, x0: ArrayLike | None = None, *, M: Any = None, threads: int | None = None,
          callback: Callable[[Any], object] | None = None, callback_type: str | None = None,
          **options: Any) -> NDArray[Any]:
    """x with A x = b. It takes the arguments of `Solver` and of its `solve`, and reads a sorted CSR matrix in place.

    Raises ConvergenceError, with the diagnosis and the best iterate, if it finds no such x.
    """
    solver = _InPlace(A, M, scalar_of(A, M, b, x0), threads, options)
    return solver.solve(b, x0, callback=callback, callback_type=callback_type)


class amg(LinearOperator):  # type: ignore[misc]
    """One V-cycle of algebraic multigrid, as the M of SciPy's solvers. It has rmatvec, T and H too.

    It takes the hints and `threads` of `Solver`, and AMG's options, such as strength=0.5.
    """

    def __init__(self, A: Any, *, threads: int | None = None, **options: Any) -> None:
        csr = as_csr(A, scalar_of(A))
        super().__init__(csr.dtype, csr.shape)
        self._system = system_of(csr, threads, options | {"preconditioner": "amg"})
        self._system.build_cycle()
        self._turn = Lock()

    @property
    def hierarchy(self) -> Hierarchy:
        """Its levels, and what it has chosen."""
        with self._turn:
            return Hierarchy(**self._system.hierarchy())

    def update(self, A: Any) -> None:
        """Takes new values on the same pattern, and keeps what still suits them."""
        with self._turn:
            self._system.update(as_csr(A, self.dtype))

    def _matvec(self, r: NDArray[Any], adjoint: bool = False) -> NDArray[Any]:
        if np.iscomplexobj(r) and not np.iscomplexobj(self):
            return self._matvec(r.real, adjoint) + 1j * self._matvec(r.imag, adjoint)
        z: NDArray[Any] = np.empty(self.shape[0], self.dtype)
        with self._turn:
            self._system.cycle(converted(r, self.dtype, "the vector"), z, adjoint)
        return z

    def _rmatvec(self, r: NDArray[Any]) -> NDArray[Any]:
        return self._matvec(r, True)
