"""The imbalance of the thread schedules at 8 and 64 threads, and their product times."""

from ..page import scaled
from ..session import Contender

SCHEDULES = ["block", "block-cyclic", "ibee", "contiguous"]
THREADS = [8, 64]
STORAGES = ["automatic", "csr"]


def measure(session):
    counted = [Contender(f"{schedule} {threads}", "sparloom",
                         options={"schedule": schedule, "threads": threads})
               for threads in THREADS for schedule in SCHEDULES]
    timed = [Contender(f"{schedule} {storage}", "sparloom", threads=session.cores,
                       options={"schedule": schedule, "storage": storage})
             for storage in STORAGES for schedule in SCHEDULES]
    for problem in session.problems("graphs", "rmat:20"):
        session.compare("schedules", problem, counted, repeats=1)
        session.compare("spmv", problem, timed)


def report(results, page):
    rows = []
    for problem, samples in results.where(job="schedules", correct=True).each("problem").items():
        widths = {sample["contender"]: sample["wnnt"] for sample in samples}
        for threads in THREADS:
            share = samples[0]["nnz"] / threads
            found = [widths.get(f"{schedule} {threads}") for schedule in SCHEDULES]
            rows.append([problem, threads, round(share),
                         *(None if w is None else f"{w} ({w / share:.1%})" for w in found)])
    page.text("Wnnt, counted: the nonzeros of the busiest thread less those of the idlest, and that "
              "as a part of the mean.")
    page.table(["matrix", "threads", "mean", *SCHEDULES], rows)

    page.text("Microseconds for a product.")
    page.table(["matrix", "threads", "storage", *SCHEDULES], [
        [problem, samples[0]["threads"], storage,
         *(scaled(samples.where(contender=f"{schedule} {storage}").least(), 1e6)
           for schedule in SCHEDULES)]
        for problem, samples in results.where(job="spmv").each("problem").items()
        for storage in STORAGES])
