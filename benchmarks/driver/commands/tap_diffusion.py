"""TAP on each AMG level of 2D diffusion, on up to 1,024 virtual ranks, with and without agglomeration."""

from ..page import Page, ratio
from ..results import Samples
from ..session import Session
from ..virtual import (BLUE_WATERS, DIFFUSION, HIERARCHIES, MACHINES, Figures, amg_run, by_name, diffusion_ranks,
                       exchanges, per_iteration)

TRANSPORTS = ["p2p", "tap"]


def measure(session: Session) -> None:
    session.simulate("scale", [
        (problem, amg_run(f"{hierarchy} {transport}", diffusion_ranks(problem), settings=settings, transport=transport))
        for problem in session.problems(*DIFFUSION)
        for hierarchy, settings in HIERARCHIES.items() for transport in TRANSPORTS])


def products(sample: Figures, machine: str) -> list[float]:
    """The microseconds of the exchange of one product, on each level."""
    return [exchanges(level["product"], machine) * 1e6 for level in sample["levels"]]


def judge(page: Page, pair: list[Figures], machine: str) -> tuple[list[object], tuple[str, str, Figures]]:
    """Sets the targets, and returns the row and the panel of the paper's hierarchy."""
    ranks = pair[0]["options"]["ranks"]
    direct, joined = (products(sample, machine) for sample in pair)
    worst = direct.index(max(direct))
    if (machine, ranks) == (BLUE_WATERS, max(DIFFUSION.values())):
        page.target("TAP's speed-up on the worst level", ratio(direct[worst], joined[worst]), least=5)
        page.target("TAP's speed-up over all levels", ratio(sum(direct), sum(joined)), least=2)
    return ([ranks, machine, direct[0], joined[0], worst, direct[worst], joined[worst], sum(direct), sum(joined)],
            (f"{machine}, {ranks} ranks", "level", {"p2p": dict(enumerate(direct)), "TAP": dict(enumerate(joined))}))


def report(results: Samples, page: Page) -> None:
    levels, iterations, panels = [], [], {}
    for samples in results.each("problem").values():
        runs = by_name(samples)
        for hierarchy in HIERARCHIES:
            pair = [runs[name] for transport in TRANSPORTS if (name := f"{hierarchy} {transport}") in runs]
            for machine in MACHINES if len(pair) == 2 else []:
                iterations.append([pair[0]["options"]["ranks"], hierarchy, machine,
                                   max(level["messages_max"] for level in pair[0]["levels"]),
                                   *(per_iteration(sample, machine) * 1e6 for sample in pair)])
                if hierarchy == "paper's":  # a cycle in Eisenstat's form has no products
                    row, panels[machine] = judge(page, pair, machine)
                    levels.append(row)
    page.text("Simulated microseconds of communication in one product with a level's matrix, in the paper's "
              "hierarchy. The worst level is that of p2p.")
    page.table(["ranks", "machine", "level 0", "TAP", "worst level", "there", "TAP", "all levels", "TAP"], levels)
    page.lines("tap-diffusion", "Simulated microseconds for the exchange of one product", list(panels.values()))
    page.text("The same in an iteration. Messages are counted, on the busiest rank of any level.")
    page.table(["ranks", "hierarchy", "machine", "messages", "iteration", "TAP"], iterations)
