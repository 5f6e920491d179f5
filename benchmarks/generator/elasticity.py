"""Linear elasticity in 3D, with the ways in which codes number and constrain it."""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.sparse as sp
import skfem as fe
from skfem.helpers import grad

from .assembly import form, free_order, lagrange, numbered, system, unit_load, zero_rows
from .catalogue import Files, problem
from .meshes import box, bracket, layered, unit_box

SHAPES: dict[str, Callable[[int], fe.Mesh]] = {
    "cube": unit_box,
    "beam": lambda vertices: box(vertices, (20, 1, 1)),
    "plate": lambda vertices: layered(vertices, 2, 1.01).scaled((1, 1, 0.1)),
    "bracket": bracket,
}
FORCE = [0, 0.3, -1]


class Body:
    """Young's modulus is 1. Until it is written, component c of node i is the unknown c n + i."""

    def __init__(self, size: int, shape: str, degree: int, nu: float) -> None:
        basis = lagrange(SHAPES[shape](size // 3 // degree**3), degree)
        d = {(i, j): form(lambda u, v, w: grad(u)[j] * grad(v)[i], basis) for i in range(3) for j in range(i, 3)}
        d = {(j, i): m.T.tocsr() for (i, j), m in d.items()} | d
        mu, lam = 1 / (2 + 2 * nu), nu / ((1 + nu) * (1 - 2 * nu))
        self.n, self.x = basis.N, basis.doflocs
        self.laplacian = d[0, 0] + d[1, 1] + d[2, 2]
        self.a = sp.bmat([[lam * d[i, j] + mu * d[j, i] + mu * (i == j) * self.laplacian for j in range(3)]
                          for i in range(3)], "csr")
        self.weight = np.kron(FORCE, unit_load(basis))
        self.clamped = self.x[1] > 1 - 1e-9 if shape == "bracket" else self.x[0] < 1e-9

    def unknowns(self, nodes: np.ndarray) -> np.ndarray:
        """A row for each node."""
        return nodes[:, None] + self.n * np.arange(3)

    def by_nodes(self, a: sp.csr_matrix, b: np.ndarray, nodes: np.ndarray) -> Files:
        return system(a, b, self.unknowns(nodes).ravel(), coords=self.x.T[nodes])

    def with_modes(self, order: np.ndarray) -> Files:
        modes = [np.repeat(e, self.n) for e in np.eye(3)] + [np.cross(e, self.x.T).T.ravel() for e in np.eye(3)]
        return system(self.a, self.weight, order, modes=np.column_stack(modes)[order], fields=order // self.n)


@cache
def body_of(size: int, shape: str = "cube", degree: int = 1, nu: float = 0.3) -> Body:
    return Body(size, shape, degree, nu)


@problem("elast", 66000, "P1 elasticity in a cube clamped on one face, nu = 0.3")
@problem("elast_049", 66000, "elast with nu = 0.49", nu=0.49)
@problem("elast_beam", 40000, "P2 elasticity in a 20 x 1 x 1 cantilever", shape="beam", degree=2)
@problem("elast_plate", 60000, "P2 elasticity in a 50 x 50 x 1 plate", shape="plate", degree=2)
@problem("elast_gmsh_p1", 66000, "P1 elasticity on Gmsh's mesh of a bracket", shape="bracket")
@problem("elast_gmsh", 55000, "P2 elasticity on Gmsh's mesh of a bracket", shape="bracket", degree=2)
def clamped(size: int, shape: str = "cube", degree: int = 1, nu: float = 0.3) -> Files:
    body = body_of(size, shape, degree, nu)
    b = body.weight
    if shape in ("beam", "plate"):  # under their weight, rounding would keep the residual near 1e-8
        b = np.kron(FORCE, np.arange(body.n) == body.x.sum(axis=0).argmax())
    return body.by_nodes(body.a, b, free_order(body.laplacian, body.clamped))


@problem("elast_bycomp", 66000, "elast, ordered by component")
def by_component(size: int) -> Files:
    body = body_of(size)
    return body.with_modes(body.unknowns(free_order(body.laplacian, body.clamped)).T.ravel())


@problem("elast_rollers", 66000, "elast on three planes of symmetry: single components are removed")
def rollers(size: int) -> Files:
    body = body_of(size)
    order = body.unknowns(numbered(body.laplacian)).ravel()
    return body.with_modes(order[body.x.ravel()[order] > 1e-9])


@problem("elast_zerorows", 66000, "elast, clamped as MatZeroRows does")
def clamped_by_rows(size: int) -> Files:
    body = body_of(size)
    return body.by_nodes(*zero_rows(body.a, body.weight, np.tile(body.clamped, 3), 0.0), numbered(body.laplacian))


@problem("elast_pulled", 66000, "steel in MPa, with a displacement prescribed as MatZeroRows does", young=2e5)
@problem("elast_pulled_si", 66000, "elast_pulled in Pa; rounding keeps the residual above 1e-8", young=2e11)
@problem("elast_pulled_free", 66000, "elast_pulled_si with the prescribed rows removed", young=2e11, eliminate=True)
def pulled(size: int, young: float, eliminate: bool = False) -> Files:
    body = body_of(size)
    moved = np.r_[body.x[0] > 1 - 1e-9, np.zeros(2 * body.n, bool)]
    a, fixed, values = young * body.a, np.tile(body.clamped, 3) | moved, 1e-3 * moved
    nodes = numbered(body.laplacian)
    if not eliminate:
        return body.by_nodes(*zero_rows(a, 0 * values, fixed, values), nodes)
    order = body.unknowns(nodes).ravel()
    return system(a, -(a @ values), order[~fixed[order]])
