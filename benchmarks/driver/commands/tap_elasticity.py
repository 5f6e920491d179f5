"""TAP with the default AMG on elasticity, on 512 virtual ranks: boxes, shuffled boxes and a partitioned mesh."""

from ..page import Page, ratio
from ..problems import family
from ..results import Samples
from ..session import Session
from ..systems import find
from ..virtual import BLUE_WATERS, MACHINES, amg_run, by_name, exchanges, per_iteration

RANKS = 512
TRANSPORTS = ["p2p", "tap", "automatic"]


def measure(session: Session) -> None:
    cases = []
    for problem in session.problems("elasticity:48", "elast_gmsh_p1:300000"):
        if family(problem) == "elasticity":
            cases += [(problem, layout, "") for layout in ("boxes", "shuffled")]
        elif system := find(problem, session.build):
            cases.append((str(system.matrix), "metis", system.beside("coords") or ""))
    session.simulate("scale", [
        (problem, amg_run(f"{layout} {transport}", RANKS, layout=layout, transport=transport, coordinates=coordinates))
        for problem, layout, coordinates in cases for transport in TRANSPORTS])


def report(results: Samples, page: Page) -> None:
    rows, plot = [], {}
    for problem, samples in results.each("problem").items():
        runs = by_name(samples)
        for name, sample in runs.items():
            layout, transport = name.split()
            rows.append([problem, layout, transport, sample["iterations"],
                         max(level["messages_max"] for level in sample["levels"]),
                         sample["solve"]["internode_messages"] // sample["iterations"],
                         *(per_iteration(sample, machine) * 1e6 for machine in MACHINES),
                         *(exchanges(sample["setup"], machine) * 1e3 for machine in MACHINES)])
            if transport == "tap" and (direct := runs.get(f"{layout} p2p")):
                gains = {on: ratio(per_iteration(direct, on), per_iteration(sample, on)) for on in MACHINES}
                plot[f"{problem}, {layout}"] = gains
                page.target(f"TAP's speed-up of communication, {problem} {layout}", gains[BLUE_WATERS], least=2)
    page.text("Messages are counted, and times are simulated. An iteration's communication includes its reductions. "
              "A setup's exchanges include the rows of its matrix products. `automatic` chooses for Blue Waters.")
    page.table(["matrix", "layout", "transport", "iterations", "most messages in a product",
                "between nodes in an iteration", *(f"iteration us, {machine}" for machine in MACHINES),
                *(f"setup's exchanges ms, {machine}" for machine in MACHINES)], rows)
    page.plot("tap-elasticity", "Simulated communication in an iteration: TAP's speed-up over p2p", plot)
