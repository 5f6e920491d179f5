"""iBEE's imbalance against that of block-cyclic with as many blocks, at 8 and 64 threads."""

from ..page import Page, ratio
from ..results import Samples
from ..session import Contender, Session

THREADS = [8, 64]
TOLERANCES = [10000, 100]  # the paper's, and one for matrices whose threads have fewer nonzeros than that


def measure(session: Session) -> None:
    contenders = [Contender(f"{threads} threads, {tolerance}", "sparloom",
                            options={"threads": threads, "tolerance": tolerance})
                  for tolerance in TOLERANCES for threads in THREADS]
    for problem in session.problems("graphs", "rmat:20"):
        session.compare("schedules", problem, contenders, repeats=1)


def report(results: Samples, page: Page) -> None:
    counted = results.where(correct=True)
    page.text("Wnnt, counted: the nonzeros of the busiest thread less those of the idlest.")
    page.table(["matrix", "threads", "tolerance", "mean", "blocks", "block-cyclic", "ibee"],
               [[s["problem"], s["options"]["threads"], s["options"]["tolerance"], s["nnz"] // s["options"]["threads"],
                 s["blocks"], s["cyclic_wnnt"], s["wnnt"]] for s in counted])
    shares = {problem: {s["contender"]: ratio(s["wnnt"], s["cyclic_wnnt"]) for s in samples}
              for problem, samples in counted.each("problem").items()}
    page.plot("ibee", "iBEE's Wnnt over that of block-cyclic with as many blocks, by threads and tolerance", shares)
    page.target("Wnnt, ibee / block-cyclic at worst, where ibee took several blocks a thread",
                max((ratio(s["wnnt"], s["cyclic_wnnt"]) or 0 for s in counted if s["blocks"] > s["options"]["threads"]),
                    default=None), most=1)
