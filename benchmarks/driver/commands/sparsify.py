"""Hybrid Galerkin with five series of drop tolerances, and the adaptive solve, on 256 virtual ranks."""

from ..page import Page, ratio
from ..results import Samples
from ..session import Session
from ..virtual import MACHINES, PAPER, Figures, amg_run, by_name, communication, diffusion_ranks

# `sparsify` takes the general hierarchy, and so must its Galerkin run. The default runs beside them.
SPARSIFIED = {"paper's": PAPER, "general": ["smoother=chebyshev"]}
SERIES = ["0.01,0.1", "0,0.01,0.1,1", "0.01,0.1,1", "0,0.1,1", "0.1,1"]  # the first is the default
EXCESSIVE = "1"
TOLERABLE = 1.2  # times Galerkin's iterations


def hybrid(tolerances: str) -> list[str]:
    return ["sparsify=hybrid", f"drop_tolerances={tolerances}"]


def measure(session: Session) -> None:
    runs = []
    for problem in session.problems("rotated:1600:8"):
        ranks = diffusion_ranks(problem)
        runs.append((problem, amg_run("default Galerkin", ranks)))
        for hierarchy, base in SPARSIFIED.items():
            variants: dict[str, list[str]] = {"Galerkin": [], **{series: hybrid(series) for series in SERIES}}
            runs += [(problem, amg_run(f"{hierarchy} {name}", ranks, settings=base + more))
                     for name, more in variants.items()]
            runs.append((problem, amg_run(f"{hierarchy} adaptive", ranks, adaptive=True,
                                          settings=base + hybrid(EXCESSIVE))))
    session.simulate("scale", runs)


def coarse_messages(sample: Figures) -> int:
    """In one cycle after the solve."""
    return sum(level["cycle"]["messages"] for level in sample["levels"][1:])


def judge(page: Page, hierarchy: str, runs: dict[str, Figures]) -> tuple[str, str, Figures]:
    """Sets the targets, and returns the panel of the best series."""
    def share(sample: Figures) -> float:
        return ratio(coarse_messages(sample), coarse_messages(runs["Galerkin"]))

    limit = TOLERABLE * runs["Galerkin"]["iterations"]
    best = min((runs[series] for series in SERIES if series in runs and runs[series]["iterations"] <= limit),
               key=share, default=runs["Galerkin"])
    if hierarchy == "paper's":
        page.target("Coarse messages, the best tolerable series / Galerkin", share(best), most=0.75)
        if "adaptive" in runs:
            page.target("Coarse messages in the end, adaptive / Galerkin", share(runs["adaptive"]), most=0.99)
    return (f"{hierarchy} hierarchy", "level",
            {name: {depth: level["cycle"]["messages"] / 1e3 for depth, level in enumerate(sample["levels"])}
             for name, sample in (("Galerkin", runs["Galerkin"]), ("best series", best))})


def report(results: Samples, page: Page) -> None:
    rows, panels = [], []
    for problem, samples in results.each("problem").items():
        for hierarchy in [*SPARSIFIED, "default"]:
            runs = {name.removeprefix(f"{hierarchy} "): sample for name, sample in by_name(samples).items()
                    if name.startswith(hierarchy)}
            rows += [[problem, hierarchy, name, sample["iterations"], coarse_messages(sample),
                      sum(level["nnz"] for level in sample["levels"][1:]),
                      *(communication(sample["solve"], machine) * 1e3 for machine in MACHINES)]
                     for name, sample in runs.items()]
            if hierarchy in SPARSIFIED and "Galerkin" in runs:
                panels.append(judge(page, hierarchy, runs))
    page.text(f"Counted, with the simulated communication of the whole solve. An adaptive solve starts from a "
              f"tolerance of {EXCESSIVE}, and its messages and entries are those at its end.")
    page.table(["matrix", "hierarchy", "tolerances", "iterations", "coarse messages a cycle", "coarse entries",
                *(f"ms, {machine}" for machine in MACHINES)], rows)
    page.lines("sparsify", "Thousands of messages in one cycle, counted", panels)
