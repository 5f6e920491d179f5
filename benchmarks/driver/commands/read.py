"""The speed of reading a plain Matrix Market file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..session import Contender


def measure(session):
    contenders = {c.name: c for c in [Contender("sparloom 1x1", "sparloom"), *session.ours()]}
    for problem in session.problems("jumps:100", "poisson7:100", "nas:A"):
        with TemporaryDirectory() as folder:
            session.compare("read", problem, contenders.values(),
                            file=str(Path(folder) / "matrix.mtx"))


def report(results, page):
    rows = []
    for problem, samples in results.each("problem").items():
        for name, mine in samples.each("contender").items():
            if best := mine.best():
                rate = best["bytes"] / 1e6 / best["seconds"] / (best["ranks"] * best["threads"])
                rows.append([problem, name, best["bytes"] / 1e6, best["seconds"], rate])
                page.target(f"Reading {problem}, MB/s per core, {name}", rate, least=300)
    page.text("From the page cache to sorted CSR rows.")
    page.table(["matrix", "contender", "MB", "seconds", "MB/s per core"], rows)
