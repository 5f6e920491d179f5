"""SUMMA's time, speed-up and efficiency: on the real cores, and simulated on up to 64 ranks."""

from math import isqrt

from ..page import ratio, scaled
from ..session import Contender, grids

SIMULATED_RANKS = [1, 4, 16, 64]
PANEL = 128  # in the simulation, so that the smallest size takes several steps
FLOPS, BANDWIDTH, LATENCY = 80e9, 12.5e9, 2e-6  # of a host and a route in cluster.xml


def measure(session):
    def variants(library, ranks, **options):
        grid = min(grids(ranks), key=lambda grid: abs(grid[0] - grid[1]))
        return [Contender(f"{library} {ranks} {name}", library, ranks,
                          options={"grid": grid, "block": 32, "overlap": name == "overlap",
                                   **options})
                for name in ("basic", "overlap")]

    for problem in session.problems("dense:512", "dense:1024", "dense:2048", "dense:4096"):
        simulated = [c for p in SIMULATED_RANKS for c in variants("simulated", p, panel=PANEL)]
        session.compare("gemm", problem, simulated, repeats=1)
    for problem in session.problems("dense:512", "dense:724", "dense:1024", "dense:1448",
                                    "dense:2048"):
        real = [c for p in range(1, session.cores + 1) for c in variants("sparloom", p)]
        session.compare("gemm", problem, real)


def modelled(n, p):
    """The basic variant's seconds by the formula in docs/experiments.md."""
    waits = n / PANEL * LATENCY if p > 1 else 0
    return 2 * n**3 / (p * FLOPS) + waits + 8 * n**2 * 2 * (isqrt(p) - 1) / (p * BANDWIDTH)


def report(results, page):
    for library, title in [("sparloom", "On the real cores."),
                           ("simulated", "Simulated, on hosts of 80 GFLOP/s with links of 12.5 GB/s. "
                                         "`model` is the formula for the basic variant.")]:
        rows = []
        for samples in results.where(library=library).each("problem").values():
            serial = samples.where(ranks=1).least()
            for p, mine in samples.each("ranks").items():
                n = mine[0].get("n")
                basic, overlap = (mine.where(contender=f"{library} {p} {name}").least()
                                  for name in ("basic", "overlap"))
                model = [modelled(n, p) * 1e3 if n else None] if library == "simulated" else []
                rows.append([n, p, *model, scaled(basic, 1e3), scaled(overlap, 1e3),
                             ratio(basic, overlap), ratio(serial, overlap),
                             *(ratio(serial, scaled(time, p)) for time in (basic, overlap))])
        if rows:
            page.text(f"{title} Times are in milliseconds. Rows with equal n²/p have equal memory "
                      "on each rank.")
            page.table(["n", "p", *(["model"] if library == "simulated" else []), "Tp basic",
                        "Tp overlap", "gain", "Sp overlap", "Ep basic", "Ep overlap"], rows)
