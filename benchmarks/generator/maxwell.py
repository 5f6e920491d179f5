"""H(curl), with the discrete gradient and the vertices that an auxiliary-space method needs."""

import numpy as np
import scipy.sparse as sp
import skfem as fe
from skfem.helpers import curl, dot

from .assembly import form, free_order, load, numbered, system
from .catalogue import Files, problem
from .meshes import unit_box


@problem("maxwell", 90000, "Nedelec curl-curl plus mass on tetrahedra, in a conducting box")
def maxwell(size: int) -> Files:
    mesh = unit_box(size // 7)
    basis = fe.Basis(mesh, fe.ElementTetN0(), intorder=2)
    a = form(lambda u, v, w: dot(curl(u), curl(v)) + dot(u, v), basis)
    b = load(lambda v, w: dot(np.array([w.x[1] * w.x[0], np.sin(3 * w.x[2]), w.x[0] ** 2]), v), basis)
    ends = mesh.p[:, mesh.edges]
    order = free_order(a, ((ends < 1e-12).all(axis=1) | (ends > 1 - 1e-12).all(axis=1)).any(axis=0))
    used, columns = np.unique(mesh.edges.T[order], return_inverse=True)
    gradient = sp.csr_matrix((np.tile([-1.0, 1.0], len(order)), columns.ravel(), 2 * np.arange(len(order) + 1)))
    vertices = numbered((gradient.T @ gradient).tocsr())
    return system(a, b, order, gradient=gradient[:, vertices], coords=mesh.p.T[used[vertices]])
