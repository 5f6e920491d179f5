"""Runs on virtual ranks, and the times that are made of their traces."""

from math import isqrt
from pathlib import Path
from typing import Any

from .results import Samples
from .session import Contender

Figures = dict[str, Any]  # a sample, or a phase or level of one

FAT_TREE, BLUE_WATERS = "fat tree", "Blue Waters"
MACHINES = {name: Path(__file__).resolve().parents[1] / "machines" / file
            for name, file in ((FAT_TREE, "fat_tree.txt"), (BLUE_WATERS, "blue_waters.txt"))}
PROJECTED_RANKS = 16384

# Computation is charged for each entry on a rank, at the same rates on both machines.
PRODUCT = 0.5e-9
ITERATION, SETUP = 3 * PRODUCT, 80 * PRODUCT

# The hierarchy of Bienz's experiments, as far as the paper tells it.
PAPER = ["family=classical", "splitting=hmis", "truncation=0", "coarsest_rows=9", "agglomerate=false"]
HIERARCHIES: dict[str, list[str]] = {"paper's": PAPER, "default": []}
DIFFUSION = {f"rotated:{100 * isqrt(ranks)}:8": ranks for ranks in (64, 256, 1024)}  # 10,000 rows a rank


def replays(suffix: str = "", **how: object) -> Figures:
    return {name + suffix: {"machine": str(file), **how} for name, file in MACHINES.items()}


def amg_run(name: str, ranks: int, **options: object) -> Contender:
    """A strip's edge grows with the square root of the ranks, and a box's not at all."""
    options = {"ranks": ranks, "layout": "strips", "transport": "p2p", "settings": [], **options}
    growth = (PROJECTED_RANKS / ranks) ** 0.5 if options["layout"] == "strips" else 1
    if options["transport"] == "automatic":
        options["model"] = str(MACHINES[BLUE_WATERS])
    projections = replays(" projected", ranks=PROJECTED_RANKS, growth=growth)
    return Contender(name, "virtual", options={**options, "replays": replays() | projections})


def diffusion_ranks(problem: str) -> int:
    """Of `rotated:N:D` and its like, with 10,000 rows a rank."""
    return max(2, int(problem.split(":")[1]) ** 2 // 10000)


def by_name(samples: Samples) -> dict[str, Figures]:
    return {sample["contender"]: sample for sample in samples.where(correct=True)}


def communication(phase: Figures, machine: str) -> float:
    return sum(phase["seconds"][machine].values())


def exchanges(phase: Figures, machine: str) -> float:
    return phase["seconds"][machine]["exchanges"]


def per_iteration(sample: Figures, machine: str) -> float:
    """The communication of a solve, over its iterations."""
    return communication(sample["solve"], machine) / sample["iterations"]


def entries(sample: Figures) -> float:
    """Of a rank that works on every level."""
    return sum(level["nnz"] / level["active_ranks"] for level in sample["levels"])
