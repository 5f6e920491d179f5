"""y = A x beside hypre, PETSc, Eigen and MKL."""

from pathlib import Path

from ..page import geometric_mean, over, ratio
from ..problems import family
from ..results import Samples
from ..session import Contender
from ..systems import is_unstructured, loadable

TARGETS = {"jumps:160": 1.6, "poisson27:100": 5, "nas:A": 1.8, "nas:B": 1.8, "rmat:19": 1.8,
           "elasticity:50:varied": 1.5}


def contenders(session, problem):
    cores = session.cores
    formats = ["aij", "sell"] + ["baij"] * (family(problem) == "elasticity")
    has_avx2 = " avx2 " in Path("/proc/cpuinfo").read_text()
    return [*session.ours(), *session.ours("avx2", avx2=True) * has_avx2,
            Contender("hypre", "hypre", cores),
            *(Contender(f"petsc {name}", "petsc", cores, options={"format": name})
              for name in formats),
            Contender("eigen", "eigen", threads=cores), Contender("mkl", "mkl", threads=cores)]


def measure(session):
    session.compare("bandwidth", "triad:memory", [Contender("triad", "sparloom", session.cores)],
                    always=True)
    for problem in loadable(session.problems("spmv", "unstructured", "real"), session.build):
        session.compare("spmv", problem, contenders(session, problem))


def csr_bytes(sample):
    """What a CSR product with 32-bit indices must move: the matrix, x and y, once each."""
    return 12 * sample["nnz"] + 12 * sample["rows"] + 8 * sample["cols"]


def conversion(samples):
    return ratio(samples.least("assemble"), samples.least("plain_seconds"))


def report(results, page):
    bandwidth = (results.where(job="bandwidth").best() or {}).get("bytes_per_second")
    products = results.where(job="spmv")
    problems = products.each("problem")
    rows = []
    for problem, samples in problems.items():
        for name, mine in samples.each("contender").items():
            if best := mine.best():
                rows.append([problem, name, best["seconds"] * 1e3, samples.speed_up(name),
                             ratio(100 * csr_bytes(best) / best["seconds"], bandwidth),
                             best["held_bytes"] / best["nnz"], conversion(mine)])
    page.text(f"Triad: {(bandwidth or 0) / 1e9:.1f} GB/s. The share of it counts the bytes of CSR, "
              "so a smaller format or a matrix in cache can pass 100%. "
              "Assembly is in plain CSR products.")
    page.table(["matrix", "contender", "ms", "x best peer", "% of triad", "bytes/entry", "assembly"],
               rows)

    ours = products.where(library="sparloom").each("contender")
    files = [problem for problem in problems if not family(problem) and not is_unstructured(problem)]
    for plot, names in ("spmv", [p for p in problems if family(p)]), ("spmv-real", files):
        page.plot(plot, "SpMV: times as fast as the best peer",
                  {p: {name: problems[p].speed_up(name) for name in ours} for p in names})
    for name, mine in ours.items():
        targets(page, problems, files, name, mine)


def targets(page, problems, files, name, mine):
    listed = [problem for problem in TARGETS if problem in problems]
    is_avx2 = name.startswith("avx2")
    for problem in listed:
        debian = Samples(s for s in problems[problem].peers() if s["library"] != "mkl")
        page.target(f"SpMV {problem}, {name} / best of Debian's peers", problems[problem].speed_up(name, debian),
                    least=1 if is_avx2 else TARGETS[problem])
    if ratios := [s.speed_up(name, s.named("mkl")) for p, s in problems.items() if is_unstructured(p)]:
        page.target(f"SpMV, mean of {len(ratios)} unstructured, {name} / MKL", geometric_mean(ratios), least=1.6)
        page.target(f"SpMV, worst of {len(ratios)} unstructured, {name} / MKL", over(min, ratios), least=1.1)
    if is_avx2:
        return
    for problem in [p for p in ("jumps:160", "nas:B") if p in problems and mine[0]["threads"] == 1]:
        with_mpi = problems[problem].peers().where(threads=1)
        page.target(f"SpMV {problem}, {name} / hypre and PETSc",
                    problems[problem].speed_up(name, with_mpi), least=1.2)
    if files:
        page.target(f"SpMV, worst of {len(files)} real matrices, {name} / best peer",
                    over(min, (problems[p].speed_up(name) for p in files)), least=1)
    for kind, names in ("gallery", listed), ("real", files):
        if names:
            page.target(f"Assembly in CSR products, worst of {len(names)} {kind} matrices, {name}",
                        over(max, (conversion(mine.where(problem=p)) for p in names)), most=25)
