"""Forms, boundary conditions, and the numbering of the unknowns."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import skfem as fe
from scipy.sparse.csgraph import reverse_cuthill_mckee
from skfem.helpers import dot, grad

from .catalogue import Files

Integrand = Callable[..., np.ndarray]

NUMBERINGS: dict[str, Callable[[sp.csr_matrix], np.ndarray]] = {
    "rcm": lambda a: reverse_cuthill_mckee(sp.csr_matrix((np.ones(a.nnz), a.indices, a.indptr)), symmetric_mode=True),
    "mesher": lambda a: np.arange(a.shape[0]),
    "random": lambda a: np.random.default_rng(3).permutation(a.shape[0]),
}
numbering = "rcm"  # the command line sets it


def lagrange(mesh: fe.Mesh, degree: int, order: int = 0) -> fe.Basis:
    """By default, the quadrature is exact for the Laplacian."""
    element = getattr(fe, f"Element{'Tri' if mesh.dim() == 2 else 'Tet'}P{degree}")()
    return fe.Basis(mesh, element, intorder=order or max(1, 2 * degree - 2))


def form(integrand: Integrand, *bases: object) -> sp.csr_matrix:
    return fe.asm(fe.BilinearForm(integrand), *bases).tocsr()


def load(integrand: Integrand, basis: fe.Basis) -> np.ndarray:
    return fe.asm(fe.LinearForm(integrand), basis)


def unit_load(basis: fe.Basis) -> np.ndarray:
    return load(lambda v, w: 1.0 * v, basis)


def laplace(basis: fe.Basis, k: float | np.ndarray = 1.0) -> sp.csr_matrix:
    return form(lambda u, v, w: k * dot(grad(u), grad(v)), basis)


def numbered(a: sp.csr_matrix) -> np.ndarray:
    return NUMBERINGS[numbering](a)


def free_order(a: sp.csr_matrix, fixed: np.ndarray) -> np.ndarray:
    """The unknowns that are not fixed, in the order of the files."""
    free = np.flatnonzero(~fixed)
    return free[numbered(a[free][:, free])]


def system(a: sp.csr_matrix, b: np.ndarray, order: np.ndarray, **extra: object) -> Files:
    return {"": a[order][:, order], "_rhs": b[order], **{"_" + key: value for key, value in extra.items()}}


def zero_rows(a: sp.csr_matrix, b: np.ndarray, fixed: np.ndarray,
              values: float | np.ndarray) -> tuple[sp.csr_matrix, np.ndarray]:
    """Dirichlet rows as PETSc's MatZeroRows leaves them: rows of the identity, with their columns kept."""
    return (sp.diags(1.0 * ~fixed) @ a + sp.diags(1.0 * fixed)).tocsr(), np.where(fixed, values, b)
