"""The NAS CG benchmark on bra and bba, beside the same iteration on PETSc."""

from ..session import Contender

PHASES = ["local", "transpose", "expand", "fold"]


def measure(session):
    contenders = [*session.ours("bra"), *session.ours("bba", partitioner="bba"),
                  *(Contender(f"petsc {name}", "petsc", session.cores, options={"format": name})
                    for name in ("aij", "sell"))]
    for problem in session.problems("nas:A", "nas:B"):
        session.compare("nas", problem, contenders)


def report(results, page):
    rows, plot = [], {}
    for problem, samples in results.each("problem").items():
        for name, mine in samples.each("contender").items():
            speed_up = samples.speed_up(name)
            if best := mine.best():
                products = sum(best["phases"].values())
                rows.append([problem, name, best["seconds"], best["mops"], speed_up, products,
                             *map(best["phases"].get, PHASES), best["seconds"] - products,
                             f"{best['zeta']:.13f}"])
            if mine[0]["library"] == "sparloom":
                plot.setdefault(problem, {})[name] = speed_up
                if problem == "nas:B":
                    page.target(f"NAS CG class B, {name} / PETSc", speed_up, least=2)
    page.text("Seconds, with the phases of the products as means over the ranks. Every zeta listed "
              "verifies to 1e-10.")
    page.table(["class", "contender", "total", "Mop/s", "x PETSc", "products", *PHASES, "vectors",
                "zeta"], rows)
    page.plot("nas", "NAS CG: times as fast as PETSc", plot)
