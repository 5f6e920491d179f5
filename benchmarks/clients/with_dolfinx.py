"""with_dolfinx.py PROBLEM:CELLS CONTENDERS: a DOLFINx 0.5 program that knows nothing of sparloom.

It assembles on tetrahedra in a cube that is held on one face, and solves by CG with each of the CONTENDERS, a JSON
object of PETSc's options by name. It prints each one's better of two passes as JSON.
"""

import json
import sys
from typing import Any

import numpy as np
import ufl
from dolfinx import fem, la, mesh
from mpi4py import MPI
from petsc4py import PETSc

WORLD = MPI.COMM_WORLD


def rigid_body_modes(space: Any) -> Any:
    x = space.tabulate_dof_coordinates()[:space.dofmap.index_map.size_local]
    fields = [np.broadcast_to(axis, x.shape) for axis in np.eye(3)] + [np.cross(axis, x) for axis in np.eye(3)]
    modes = [PETSc.Vec().createWithArray(field.flatten(), bsize=3, comm=WORLD) for field in fields]
    la.orthonormalize(modes)
    return PETSc.NullSpace().create(vectors=modes)


def assemble(problem: str, cells: int) -> tuple[Any, Any]:
    cube = mesh.create_unit_cube(WORLD, cells, cells, cells, ghost_mode=mesh.GhostMode.none)
    elastic = problem == "elasticity"
    element = "P", 2 if problem == "poisson_p2" else 1
    space = fem.VectorFunctionSpace(cube, element) if elastic else fem.FunctionSpace(cube, element)
    u, v, x = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.SpatialCoordinate(cube)
    source = ufl.exp(-20 * ((x[0] - 0.5)**2 + (x[1] - 0.3)**2))
    if elastic:  # Poisson's ratio is 0.3
        flux = 2 * ufl.sym(ufl.grad(u)) + 1.5 * ufl.div(u) * ufl.Identity(3)
        source = ufl.as_vector([source, 0, -1])
    else:
        flux = ufl.grad(u)
    face = mesh.locate_entities_boundary(cube, 2, lambda at: np.isclose(at[0], 0))
    held = [fem.dirichletbc(fem.Function(space), fem.locate_dofs_topological(space, 2, face))]
    A = fem.petsc.assemble_matrix(fem.form(ufl.inner(flux, ufl.grad(v)) * ufl.dx), held)
    A.assemble()
    A.setOption(PETSc.Mat.Option.SPD, True)
    if elastic:
        A.setNearNullSpace(rigid_body_modes(space))
    b = fem.petsc.assemble_vector(fem.form(ufl.inner(source, v) * ufl.dx))
    b.ghostUpdate(PETSc.InsertMode.ADD, PETSc.ScatterMode.REVERSE)
    fem.petsc.set_bc(b, held)
    return A, b


def timed(work: Any) -> float:
    WORLD.barrier()
    start = MPI.Wtime()
    work()
    return float(WORLD.allreduce(MPI.Wtime() - start, MPI.MAX))


def solve(A: Any, b: Any, options: str) -> dict[str, Any]:
    database = PETSc.Options()
    database.insertString(f"-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_max_it 500 {options}")
    ksp = PETSc.KSP().create(WORLD)
    ksp.setOperators(A)
    ksp.setFromOptions()
    x = A.createVecRight()
    setup, iterating = timed(ksp.setUp), timed(lambda: ksp.solve(b, x))
    figures = {"setup": setup, "solve": iterating, "seconds": setup + iterating, "iterations": ksp.its,
               "residual": (A * x - b).norm() / b.norm(), "rows": A.size[0]}
    ksp.destroy()
    for key in database.getAll():
        database.delValue(key)
    return figures


def main(problem: str, contenders: str) -> None:
    name, cells = problem.split(":")
    A, b = assemble(name, int(cells))
    passes = [{name: solve(A, b, options) for name, options in json.loads(contenders).items()} for _ in range(2)]
    if WORLD.rank == 0:
        print(json.dumps({name: min((one[name] for one in passes), key=lambda found: found["seconds"])
                          for name in passes[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
