"""The Python package on one thread beside SciPy's splu, on the corpus and the hard models."""

import os
import sys
from functools import partial
from pathlib import Path

from ..clients import BINDINGS, CLIENTS, Figures, answer_of
from ..page import Page, geometric_mean, over
from ..results import Samples
from ..session import Contender, Session

PYTHON = "/usr/bin/python3"  # that of Debian's packages
MODELS = ["maxwell_wave", "helmholtz_pml", "rubber", "contact_penalty", "mantle_si", "flexure", "interior_point"]
CONTENDERS = ["sparloom", "splu"]


def measure(session: Session) -> None:
    shared = Path(os.environ.get("SPARLOOM_SHARED", "."))
    module = next(session.build.resolve().glob(f"{BINDINGS}/python/sparloom/_core*.so"), None)
    if not module or not (shared / "corpus").is_dir():
        print("skipping splu: it needs the Python package and SPARLOOM_SHARED", file=sys.stderr)
        return
    corpus = sorted(path.name.removesuffix(".mtx.gz") for path in shared.glob("corpus/*.mtx.gz")
                    if not path.name.endswith("_b.mtx.gz"))
    for problem in session.problems(*corpus, *MODELS, "circuit"):
        unread: Figures = {}

        def run(name: str, _launcher: list[str], env: dict[str, str], program: Path) -> Figures:
            """One process serves both, and compares their solutions."""
            if name not in unread:
                answer = answer_of([PYTHON, "-B", CLIENTS / "with_splu.py", shared, problem],
                                   env | {"PYTHONPATH": str(program.parents[1])})
                unread.update({each: answer.get(each, answer) for each in CONTENDERS})
            return dict(unread.pop(name))

        session.compare("splu", problem, [Contender(name, name, program=str(module), run=partial(run, name))
                                          for name in CONTENDERS], alone=True, always=True)


def report(results: Samples, page: Page) -> None:
    pairs = {problem: (ours, theirs) for problem, samples in results.each("problem").items()
             if (ours := samples.named("sparloom").best()) and (theirs := samples.named("splu").best())}
    page.table(["system", "methods", "ms", "splu ms", "x splu", "error", "splu error"],
               [[problem, ours["method"], 1e3 * ours["seconds"], 1e3 * theirs["seconds"],
                 theirs["seconds"] / ours["seconds"], f"{ours['error']:.0e}", f"{theirs['error']:.0e}"]
                for problem, (ours, theirs) in pairs.items()])
    gains = [samples.speed_up("sparloom") for samples in results.each("problem").values()]
    page.target(f"Times as fast as splu, geometric mean of {len(gains)}", geometric_mean(gains), least=1)
    page.target("The most time, over twice splu's plus 20 ms",
                over(max, [ours["seconds"] / (2 * theirs["seconds"] + 0.02) for ours, theirs in pairs.values()]),
                most=1)
