"""Convection-diffusion, and the saddle points of Stokes, Oseen and Darcy."""

import numpy as np
import scipy.sparse as sp
import skfem as fe
from skfem.helpers import div, dot, grad

from .assembly import form, free_order, lagrange, laplace, load, system
from .catalogue import Files, problem
from .meshes import inclusions, on_sides, unit_box


def wind_at(basis: fe.Basis) -> np.ndarray:
    """At the quadrature points: a vortex in x and y, which in 3D drifts along z."""
    x, y = 2 * np.asarray(basis.global_coordinates())[:2] - 1
    return np.array([2 * y * (1 - x * x), -2 * x * (1 - y * y), 1 + 0 * x][:basis.mesh.dim()])


@problem("supg2d", 130000, "SUPG convection-diffusion in a recirculating flow, diffusion 1e-4", dim=2)
@problem("supg2d_mid", 130000, "supg2d with diffusion 5e-4", dim=2, diffusion=5e-4)
@problem("supg3d", 130000, "SUPG convection-diffusion in a swirling duct flow, diffusion 1e-4", dim=3)
@problem("supg3d_mid", 130000, "supg3d with diffusion 1e-3", dim=3, diffusion=1e-3)
@problem("supg3d_mild", 130000, "supg3d with diffusion 1e-2", dim=3, diffusion=1e-2)
def supg(size: int, dim: int, diffusion: float = 1e-4) -> Files:
    basis = lagrange(unit_box(size, dim), 1)
    wind = wind_at(basis)
    speed = np.linalg.norm(wind, axis=0) + 1e-12
    h = 2 * speed / sum(abs(dot(wind, grad(shape[0]))) for shape in basis.basis)
    peclet = speed * h / (2 * diffusion)
    tau = h / (2 * speed) * (1 / np.tanh(peclet) - 1 / peclet)
    a = form(lambda u, v, w: diffusion * dot(grad(u), grad(v)) + dot(wind, grad(u)) * (v + tau * dot(wind, grad(v))),
             basis)
    p = basis.doflocs
    return system(a, -(a @ (1.0 * (p[0] > 1 - 1e-12))), free_order(a, on_sides(p[:2]) | (p[-1] < 1e-12)))


def saddle(a: sp.csr_matrix, coupling: sp.csr_matrix, b: np.ndarray, fixed: np.ndarray) -> Files:
    """[A Bᵀ; B 0] without the `fixed` rows of A, and with the fields mingled by the numbering."""
    k = sp.bmat([[a, coupling.T], [coupling, None]], "csr")
    order = free_order(k, np.r_[fixed, np.zeros(coupling.shape[0], bool)])
    return system(k, b, order, fields=1 * (order >= a.shape[0]))


@problem("stokes", 90000, "Taylor-Hood Stokes flow through a channel in 2D", dim=2)
@problem("stokes3d", 90000, "Taylor-Hood Stokes flow through a duct in 3D", dim=3)
@problem("oseen", 90000, "stokes with a recirculating wind and viscosity 0.01", dim=2, viscosity=0.01, windy=True)
def channel(size: int, dim: int, viscosity: float = 1.0, windy: bool = False) -> Files:
    mesh = unit_box(size // (9 if dim == 2 else 22), dim)
    velocity, pressure = lagrange(mesh, 2), lagrange(mesh, 1, order=2)
    component = laplace(velocity, viscosity)
    if windy:
        fine = lagrange(mesh, 2, order=6)
        wind = wind_at(fine)
        component += form(lambda u, v, w: dot(wind, grad(u)) * v, fine)
    a = sp.block_diag([component] * dim, "csr")
    coupling = sp.hstack([form(lambda u, q, w: -grad(u)[i] * q, velocity, pressure) for i in range(dim)])
    inlet, across = velocity.doflocs[0] < 1e-12, velocity.doflocs[1:]
    inflow = np.r_[inlet * (np.sin(np.pi * across) ** 2).prod(axis=0), np.zeros((dim - 1) * velocity.N)]
    return saddle(a, coupling, -np.r_[a @ inflow, coupling @ inflow], np.tile(inlet | on_sides(across), dim))


@problem("darcy", 100000, "mixed Darcy flow, RT0 and P0 on tetrahedra, inclusions of contrast 1e3")
def darcy(size: int) -> Files:
    mesh = unit_box(size // 18)
    flux = fe.Basis(mesh, fe.ElementTetRT0(), intorder=2)
    pressure = flux.with_element(fe.ElementTetP0())
    k = inclusions(mesh, 1e3)
    return saddle(form(lambda u, v, w: k * dot(u, v), flux), form(lambda u, q, w: -div(u) * q, flux, pressure),
                  np.r_[np.zeros(flux.N), load(lambda q, w: -1.0 * q, pressure)], np.zeros(flux.N, bool))
