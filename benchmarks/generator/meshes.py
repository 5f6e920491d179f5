"""Deterministic unstructured meshes of triangles and tetrahedra."""

from functools import cache

import numpy as np
import skfem as fe
from scipy.spatial import Delaunay


def lattice(axes: list[np.ndarray]) -> np.ndarray:
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def mesh_of(points: np.ndarray, cells: np.ndarray) -> fe.Mesh:
    kind = fe.MeshTri if points.shape[1] == 2 else fe.MeshTet
    return kind(np.ascontiguousarray(points.T), np.ascontiguousarray(cells.T))


@cache
def box(vertices: int, sides: tuple[float, ...]) -> fe.Mesh:
    """The Delaunay mesh of a body-centred lattice with every point jittered."""
    lengths, dim = np.array(sides, float), len(sides)
    counts = np.maximum(2, np.round(lengths * (vertices / 2 / lengths.prod()) ** (1 / dim))).astype(int)
    p = np.vstack([lattice([np.arange(c + 1.0) for c in counts]), lattice([np.arange(c) + 0.5 for c in counts])])
    p += np.random.default_rng(1).uniform(-1, 1, p.shape) * (0.2 if dim == 2 else 0.15) * ((p > 0) & (p < counts))
    cells = Delaunay(p).simplices
    cells = cells[abs(np.linalg.det(p[cells[:, 1:]] - p[cells[:, :1]])) > 1e-9]
    return mesh_of(p * lengths / counts, cells)


def unit_box(vertices: int, dim: int = 3) -> fe.Mesh:
    return box(vertices, (1,) * dim)


def graded(mesh: fe.Mesh, power: float) -> fe.Mesh:
    """A unit box, refined towards the origin with bounded aspect ratios."""
    return mesh_of((mesh.p * mesh.p.max(axis=0) ** (power - 1)).T, mesh.t.T)


def layered(vertices: int, layers: int = 40, growth: float = 1.25) -> fe.Mesh:
    """A triangulated wall, extruded into prisms that grow away from it and are cut into tetrahedra."""
    wall = unit_box(vertices // layers, 2)
    z = growth ** np.arange(layers + 1) - 1
    z *= 0.2 / z[-1]
    n = wall.nvertices
    p = np.column_stack([np.tile(wall.p.T, (len(z), 1)), np.repeat(z, n)])
    a, b, c = (np.sort(wall.t, axis=0)[:, None, :] + n * np.arange(layers)[:, None]).reshape(3, -1)
    return mesh_of(p, np.hstack([[a, b, c, c + n], [a, b, b + n, c + n], [a, a + n, b + n, c + n]]).T)


@cache
def bracket(vertices: int) -> fe.Mesh:
    """Gmsh's mesh of an L-shaped bracket with a hole, refined towards its inner edge."""
    import gmsh  # which no other mesh needs

    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    occ = gmsh.model.occ
    occ.cut([(3, occ.addBox(0, 0, 0, 1, 1, 0.4))],
            [(3, occ.addBox(0.4, 0.4, -1, 1, 1, 3)), (3, occ.addCylinder(0.75, 0.2, -1, 0, 0, 3, 0.1))])
    occ.synchronize()
    h = 0.62 / vertices ** (1 / 3)
    field = gmsh.model.mesh.field
    field.add("MathEval", 1)
    field.setString(1, "F", f"{h} * (0.2 + 3.5 * Sqrt((x - 0.4)^2 + (y - 0.4)^2))")
    field.setAsBackgroundMesh(1)
    for option, value in ("Algorithm3D", 10), ("MeshSizeExtendFromBoundary", 0), ("MeshSizeFromPoints", 0):
        gmsh.option.setNumber("Mesh." + option, value)
    gmsh.model.mesh.generate(3)
    tags, xyz, _ = gmsh.model.mesh.getNodes()
    used, cells = np.unique(gmsh.model.mesh.getElementsByType(4)[1], return_inverse=True)
    p = np.zeros((int(tags.max()) + 1, 3))
    p[tags] = xyz.reshape(-1, 3)
    gmsh.finalize()
    return mesh_of(p[used], cells.reshape(-1, 4))


def inclusions(mesh: fe.Mesh, contrast: float) -> np.ndarray:
    """A coefficient for each cell: `contrast` within twelve balls, and 1 elsewhere."""
    centres = np.random.default_rng(2).uniform(0.15, 0.85, (12, mesh.dim()))
    distance = np.linalg.norm(mesh.p[:, mesh.t].mean(axis=1).T[:, None] - centres, axis=2).min(axis=1)
    return np.where(distance < 0.04 * mesh.dim(), contrast, 1.0)[:, None]


def on_sides(points: np.ndarray) -> np.ndarray:
    """Which columns have a coordinate of 0 or 1."""
    return ((points < 1e-12) | (points > 1 - 1e-12)).any(axis=0)
