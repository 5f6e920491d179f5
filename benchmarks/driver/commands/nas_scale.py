"""NAS CG on 16 to 256 virtual ranks: BBA against BRA, with two-sided messages, put and get."""

from ..page import Page
from ..results import Samples
from ..session import Contender, Session
from ..virtual import MACHINES, PRODUCT, Figures, communication, exchanges, replays

RANKS = [16, 32, 64, 128, 256]
PARTITIONERS = ["bba", "bra doubling", "bra"]
PROTOCOLS = ["p2p", "put", "get"]


def measure(session: Session) -> None:
    priced = {name: how for protocol in PROTOCOLS for name, how in replays(f" {protocol}", protocol=protocol).items()}
    session.simulate("nas_scale", [
        (problem, Contender(f"{partitioner} {ranks}", "virtual",
                            options={"ranks": ranks, "partitioner": partitioner, "replays": priced}))
        for problem in session.problems("nas:A") for ranks in RANKS for partitioner in PARTITIONERS])


def total(sample: Figures, replay: str) -> float:
    return PRODUCT * sample["entries"] + communication(sample["solve"], replay)


def judge(page: Page, runs: dict[str, dict[int, Figures]], machine: str) -> None:
    """The paper's claims are for put: BBA communicates less than BRA, and less and less on more ranks."""
    def times(partitioner: str) -> dict[int, float]:
        return {ranks: exchanges(sample["solve"], f"{machine} put") for ranks, sample in runs[partitioner].items()}

    bba = times("bba")
    for rival in PARTITIONERS[1:]:
        page.target(f"NAS exchanges, bba / {rival} at worst, {machine}",
                    max((bba[ranks] / time for ranks, time in times(rival).items() if ranks in bba), default=None),
                    most=1)
    if len(bba) > 1:
        page.target(f"NAS exchanges of bba, {max(bba)} / {min(bba)} ranks, {machine}",
                    bba[max(bba)] / bba[min(bba)], most=1)


def report(results: Samples, page: Page) -> None:
    page.text("Messages and words of the busiest rank in a product are counted, and milliseconds are simulated. "
              "Every zeta verifies to 1e-10.")
    for problem, samples in results.where(correct=True).each("problem").items():
        runs = {name: {s["options"]["ranks"]: s for s in samples if s["options"]["partitioner"] == name}
                for name in PARTITIONERS}
        for machine in MACHINES:
            page.table([f"{problem}, {machine}", "ranks", "messages", "words", "computation", "reductions",
                        *(f"exchanges, {protocol}" for protocol in PROTOCOLS), "total, put"],
                       [[name, ranks, s["messages_max"], s["words_max"], PRODUCT * s["entries"] * 1e3,
                         s["solve"]["seconds"][f"{machine} p2p"]["collectives"] * 1e3,
                         *(exchanges(s["solve"], f"{machine} {protocol}") * 1e3 for protocol in PROTOCOLS),
                         total(s, f"{machine} put") * 1e3]
                        for name, series in runs.items() for ranks, s in series.items()])
            judge(page, runs, machine)
        page.lines("nas-scale", f"Simulated milliseconds in the exchanges of NAS CG, {problem}",
                   [(f"{machine}, {protocol}", "ranks",
                     {name: {ranks: exchanges(s["solve"], f"{machine} {protocol}") * 1e3 for ranks, s in series.items()}
                      for name, series in runs.items() if series and name != "bra"})
                    for protocol in PROTOCOLS[1:] for machine in MACHINES])
