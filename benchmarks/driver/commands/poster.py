"""PageRank, CG and attention, over grid shapes and ranks x threads."""

from ..page import scaled
from ..results import machine
from ..session import Contender, grids

MASKS = ("window", "block", "random")
PROBLEMS = ["rmat:18", "nas:A", *(f"{mask}:16384" for mask in MASKS)]
CROWDED_RANKS = 4  # the fewest that make a grid with two dimensions


def job_for(problem):
    family = problem.split(":")[0]
    return "attention" if family in MASKS else "nas" if family == "nas" else "pagerank"


def measure(session):
    layouts = dict.fromkeys([(1, 1), *grids(session.cores), (max(session.cores, CROWDED_RANKS), 1)])
    contenders = [Contender(f"{ranks}x{threads} on {rows}x{cols}", "sparloom", ranks, threads,
                            {"partitioner": "bba-aligned", "grid": [rows, cols]})
                  for ranks, threads in layouts for rows, cols in grids(ranks)]
    for problem in session.problems(*PROBLEMS):
        session.compare(job_for(problem), problem, contenders)


def report(results, page):
    problems = results.each("problem")
    titles = {"pagerank": "PageRank", "nas": "CG", "attention": "attention"}
    page.text("Milliseconds on `bba_aligned`, for PageRank to 1e-10 with its setup, the NAS CG "
              "benchmark, and one head of attention of width 64 with 128 keys for each query.")
    page.table(["ranks x threads on grid", "oversubscribed",
                *(f"{titles[samples[0]['job']]} {name}" for name, samples in problems.items())],
               [[name, "yes" if mine[0]["ranks"] * mine[0]["threads"] > machine()["cores"] else "no",
                 *(scaled(mine.where(problem=problem).least(), 1e3) for problem in problems)]
                for name, mine in results.each("contender").items()])
