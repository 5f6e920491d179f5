"""Each partitioner's traffic and balance, and the product time of each transport and storage."""

from ..page import scaled
from ..session import Contender

PARTITIONERS = ["bra", "bca", "bba", "bba-aligned", "summa"]
TRANSPORTS = ["p2p", "collective", "put", "get", "tap"]
STORAGES = ["automatic", "csr", "csc"]
COUNTED_RANKS = 16
COUNTS = {"messages_max": "most messages", "words_max": "most words", "words": "all words",
          "imbalance": "most / mean nonzeros"}


def measure(session):
    def contender(name, ranks=session.cores, **options):
        return Contender(name, "sparloom", ranks, options=options)

    counted = [contender(p, COUNTED_RANKS, partitioner=p) for p in PARTITIONERS]
    timed = [contender(f"{p} {t}", partitioner=p, transport=t)
             for p in PARTITIONERS for t in TRANSPORTS]
    timed += [contender(storage, storage=storage) for storage in STORAGES]
    for problem in session.problems("jumps:64", "nas:A"):
        session.compare("spmv", problem, counted, repeats=1, timed=False)
        session.compare("spmv", problem, timed)


def report(results, page):
    problems = results.each("problem")

    def microseconds(samples, name):
        return scaled(samples.where(contender=name).least(), 1e6)

    page.text(f"Counted for one product on {COUNTED_RANKS} ranks. 'Most' is the busiest rank's.")
    page.table(["matrix", "partitioner", *COUNTS.values()],
               [[problem, p, *map(samples.where(contender=p).least, COUNTS)]
                for problem, samples in problems.items() for p in PARTITIONERS])
    if timed := results.best():
        page.text(f"Microseconds for a product on {timed['ranks']} ranks.")
        page.table(["matrix", "partitioner", *TRANSPORTS],
                   [[problem, p, *(microseconds(samples, f"{p} {t}") for t in TRANSPORTS)]
                    for problem, samples in problems.items() for p in PARTITIONERS])
        page.table(["matrix", *STORAGES],
                   [[problem, *(microseconds(samples, storage) for storage in STORAGES)]
                    for problem, samples in problems.items()])
