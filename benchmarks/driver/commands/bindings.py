"""What calling through C, Fortran, Python and PETSc costs over C++."""

from ..clients import BINDINGS, with_scipy
from ..page import Page, ratio, scaled
from ..results import Samples
from ..session import Contender, Session
from ..systems import find

PASSES = 5
# Each layer, with the same work in C++.
PAIRS = {"c": "c++", "fortran": "c++", "python": "c++ threads", "petsc cycles": "c++ cycles", "petsc cg": "c++ cg"}


def measure(session: Session) -> None:
    plugin = str(session.build.resolve() / BINDINGS / "libsparloom_petsc.so")
    for problem in session.problems("tet_gmsh:300000", "p3_jumps:300000"):
        if not (system := find(problem, session.build)):
            continue
        request = {"matrix": str(system.matrix), "rhs": system.beside("rhs"), "plugin": plugin, "passes": PASSES}
        names = dict.fromkeys(name for pair in PAIRS.items() for name in pair if name != "python")
        session.compare("through", problem, [
            Contender(name, "bindings", *((1, session.cores) if "threads" in name else (session.cores, 1)),
                      options={"way": name}) for name in names
        ] + with_scipy(session, system, "python", "sparloom", session.cores, PASSES), **request)


def report(results: Samples, page: Page) -> None:
    rows = []
    for problem, samples in results.each("problem").items():
        for layer, plain in PAIRS.items():
            ours, base = samples.named(layer).least(), samples.named(plain).least()
            rows.append([problem, layer, scaled(ours, 1e3), scaled(base, 1e3), ratio(ours, base)])
            page.target(f"Time of {layer} / {plain} on {problem}", ratio(ours, base), most=1.1)
    page.table(["system", "through", "ms", "ms in C++", "ratio"], rows)
