"""Sparse linear solvers that choose their own method, for SciPy's matrices.

    x = sparloom.solve(A, b)       one system
    solver = sparloom.Solver(A)    many right-hand sides, transposed solves, new values
    M = sparloom.amg(A)            a preconditioner for SciPy's own solvers

`help(sparloom.Solver)` lists the arguments of all three. Calls run on threads and release the interpreter's lock.
Bad input raises ValueError or TypeError, and a solve that fails raises ConvergenceError.
"""

from ._core import version as __version__
from ._report import Attempt, ConvergenceError, Hierarchy, Report
from ._solvers import Solver, amg, solve

__all__ = ["Attempt", "ConvergenceError", "Hierarchy", "Report", "Solver", "__version__", "amg", "solve"]
