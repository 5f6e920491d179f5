"""The dense product by SUMMA, beside ScaLAPACK's PDGEMM and the rate of the local GEMM."""

from ..page import ratio
from ..session import Contender, grids


def measure(session):
    def contender(name, library, rows, cols, block, **options):
        return Contender(f"{name} {rows}x{cols} block {block}", library, session.cores,
                         options={"grid": [rows, cols], "block": block, **options})

    contenders = []
    for grid in grids(session.cores):
        contenders += [contender("local", "sparloom", *grid, 64, local=True),
                       contender("basic", "sparloom", *grid, 64, overlap=False),
                       contender("overlap", "sparloom", *grid, 64, overlap=True),
                       *(contender("pdgemm", "scalapack", *grid, block) for block in (64, 256))]
    for problem in session.problems("dense:4096"):
        session.compare("gemm", problem, contenders)


def report(results, page):
    rows = []
    for problem, samples in results.each("problem").items():
        def least(kind):
            return min((s["seconds"] for s in samples
                        if s["correct"] and s["contender"].startswith(kind)), default=None)

        for name, mine in samples.each("contender").items():
            time = mine.least()
            rows.append([problem, name, time, ratio(2e-9 * mine[0].get("n", 0) ** 3, time),
                         ratio(least("pdgemm"), time), ratio(least("local"), time)])
        if problem == "dense:4096":
            ours = least("basic")  # the default on one node
            page.target("SUMMA / PDGEMM", ratio(least("pdgemm"), ours), least=1.25)
            page.target("SUMMA / local GEMM", ratio(least("local"), ours), least=0.9)
    page.text("`local` is one call of BLAS on every rank at once, with no communication. The ratios "
              "are against the best `pdgemm` and the best `local`.")
    page.table(["problem", "contender", "seconds", "GFLOP/s", "x PDGEMM", "of local"], rows)
