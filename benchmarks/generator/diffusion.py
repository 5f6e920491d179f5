"""Scalar elliptic problems."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import skfem as fe
from skfem.helpers import dot, grad, jump

from .assembly import form, free_order, lagrange, laplace, load, numbered, system, unit_load, zero_rows
from .catalogue import Files, problem
from .meshes import bracket, graded, inclusions, layered, on_sides, unit_box


def poisson(basis: fe.Basis, fixed: np.ndarray, k: float | np.ndarray = 1.0) -> Files:
    a = laplace(basis, k)
    return system(a, unit_load(basis), free_order(a, fixed))


@problem("tet_graded", 130000, "P1 Poisson on tetrahedra graded towards a corner")
@problem("tet_zerorows", 130000, "tet_graded with Dirichlet rows as MatZeroRows leaves them", eliminate=False)
def tet_graded(size: int, eliminate: bool = True) -> Files:
    basis = lagrange(graded(unit_box(size), 2), 1)
    fixed = (basis.doflocs > 1 - 1e-12).any(axis=0)
    if eliminate:
        return poisson(basis, fixed)
    a = laplace(basis)
    return system(*zero_rows(a, unit_load(basis), fixed, 0.0), numbered(a))


@problem("tet_gmsh", 130000, "P1 Poisson on Gmsh's graded mesh of a bracket")
@problem("p2_gmsh", 110000, "P2 Poisson on Gmsh's graded mesh of a bracket", degree=2)
@problem("tet_mesher", 130000, "tet_gmsh in the mesher's order", renumber=False)
@problem("p2_mesher", 110000, "p2_gmsh in the mesher's order", degree=2, renumber=False)
def tet_gmsh(size: int, degree: int = 1, renumber: bool = True) -> Files:
    basis = lagrange(bracket(size // degree**3), degree)
    fixed = basis.doflocs[1] > 1 - 1e-9
    return poisson(basis, fixed) if renumber else system(laplace(basis), unit_load(basis), np.flatnonzero(~fixed))


@problem("grid_shuffled", 500000, "7-point Poisson with links perturbed by up to 50%, shuffled in runs of 4096")
@problem("jumps_shuffled", 500000, "grid_shuffled with coefficients from 1e-3 to 1e3 on cubes of 5^3", decades=3)
def shuffled_stencil(size: int, decades: int = 0) -> Files:
    random = np.random.default_rng(5)
    n = round(size ** (1 / 3))
    k = np.kron(10 ** random.uniform(-decades, decades, (n // 5 + 1,) * 3), np.ones((5, 5, 5)))[:n, :n, :n].ravel()
    cells = np.arange(n**3).reshape(n, n, n)
    left = np.concatenate([cells.take(range(n - 1), axis).ravel() for axis in range(3)])
    right = np.concatenate([cells.take(range(1, n), axis).ravel() for axis in range(3)])
    weights = 2 / (1 / k[left] + 1 / k[right]) * random.uniform(0.5, 1.5, len(left))
    links = sp.csr_matrix((np.r_[weights, weights], (np.r_[left, right], np.r_[right, left])))
    a = (sp.diags(links @ np.ones(n**3) + k * (6 - np.diff(links.indptr))) - links).tocsr()
    order = np.argsort(np.arange(n**3) // 4096 + random.random(n**3))
    return system(a, random.uniform(-1, 1, n**3), order)


@problem("p2_jumps", 110000, "P2 Poisson on tetrahedra, inclusions of contrast 1e4", dim=3, degree=2, contrast=1e4)
@problem("p3_jumps", 130000, "P3 Poisson on triangles, inclusions of contrast 1e3", dim=2, degree=3, contrast=1e3)
def jumps(size: int, dim: int, degree: int, contrast: float) -> Files:
    mesh = unit_box(size // degree**dim, dim)
    basis = lagrange(mesh, degree)
    return poisson(basis, on_sides(basis.doflocs), inclusions(mesh, contrast))


@problem("fibres", 130000, "P1 diffusion on tetrahedra, 1000 times faster along curved fibres")
def fibres(size: int) -> Files:
    basis = lagrange(unit_box(size), 1)
    angle = np.pi * np.asarray(basis.global_coordinates())[2]
    along = np.array([np.cos(angle), np.sin(angle), 0 * angle])
    a = form(lambda u, v, w: 1e-3 * dot(grad(u), grad(v)) + dot(along, grad(u)) * dot(along, grad(v)), basis)
    return system(a, unit_load(basis), free_order(a, on_sides(basis.doflocs)))


@problem("layer", 120000, "P1 Poisson on a boundary-layer mesh, aspect ratios up to about 3000")
def layer(size: int) -> Files:
    basis = lagrange(layered(size), 1)
    return poisson(basis, basis.doflocs[0] < 1e-12)


@problem("dg_p1", 120000, "symmetric interior-penalty DG, P1 on triangles", degree=1)
@problem("dg_p2", 90000, "symmetric interior-penalty DG, P2 on triangles", degree=2)
def interior_penalty(size: int, degree: int) -> Files:
    mesh = unit_box(size // ((degree + 1) * (degree + 2)), 2)
    element = fe.ElementDG(getattr(fe, f"ElementTriP{degree}")())
    basis = fe.Basis(mesh, element, intorder=2 * degree)
    penalty = 5.0 * (degree + 1) ** 2

    def inner(u: fe.DiscreteField, v: fe.DiscreteField, w: Any) -> np.ndarray:
        ju, jv = jump(w, u, v)
        return penalty / w.h * ju * jv - (dot(grad(u), w.n) * jv + dot(grad(v), w.n) * ju) / 2

    def outer(u: fe.DiscreteField, v: fe.DiscreteField, w: Any) -> np.ndarray:
        return 2 * penalty / w.h * u * v - dot(grad(u), w.n) * v - dot(grad(v), w.n) * u

    sides = [fe.InteriorFacetBasis(mesh, element, side=side, intorder=2 * degree) for side in (0, 1)]
    a = laplace(basis) + form(inner, sides, sides) + form(outer, fe.FacetBasis(mesh, element, intorder=2 * degree))
    left, right = mesh.f2t[:, mesh.f2t[1] >= 0]
    cells = numbered(sp.csr_matrix((np.ones(2 * len(left)), (np.r_[left, right], np.r_[right, left]))))
    return system(a, unit_load(basis), basis.element_dofs.T[cells].ravel())


@problem("helmholtz", 130000, "P1 Helmholtz on tetrahedra, wave number 10.2: a few negative eigenvalues", k=10.2)
def helmholtz(size: int, k: float) -> Files:
    basis = lagrange(unit_box(size), 1)
    a = (laplace(basis) - k * k * sp.diags(unit_load(basis))).tocsr()
    b = load(lambda v, w: np.exp(-100 * ((w.x[0] - 0.3) ** 2 + (w.x[1] - 0.4) ** 2 + (w.x[2] - 0.6) ** 2)) * v, basis)
    return system(a, b, free_order(a, on_sides(basis.doflocs)))


@problem("random_graph", 1000000, "the singular Laplacian of a random cycle with two random chords a vertex")
def random_graph(size: int) -> Files:
    """It has no locality for a numbering to find."""
    random = np.random.default_rng(4)
    cycle = random.permutation(size)
    starts = random.integers(size, size=2 * size)
    ends = (starts + random.integers(1, size, size=2 * size)) % size
    edges = sp.csr_matrix((np.ones(3 * size), (np.r_[cycle, starts], np.r_[np.roll(cycle, 1), ends])), (size, size))
    adjacency = edges + edges.T
    a = (sp.diags(adjacency @ np.ones(size)) - adjacency).tocsr()
    return {"": a, "_rhs": a @ random.uniform(-1, 1, size)}
