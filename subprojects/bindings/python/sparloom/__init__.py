"""Sparse linear solvers that choose their own method, for SciPy's matrices.

    x = sparloom.solve(A, b)

Calls run on threads and release the interpreter's lock. Bad input raises ValueError or TypeError.
"""

from ._report import Attempt, ConvergenceError, Report
from ._solvers import Solver, amg, solve

__all__ = ["Attempt", "ConvergenceError", "Report", "Solver", "amg", "solve"]
