"""tap<p2p> against p2p on an all-to-all exchange, across emulated hosts."""

from ..page import scaled
from ..session import Contender

HOSTS, RANKS = 4, 16
WORDS = [2, 8, 64, 512, 2048, 8192]


def measure(session):
    contenders = [Contender(name, "sparloom", RANKS, options={"transport": name}, hosts=HOSTS)
                  for name in ("p2p", "tap")]
    for problem in session.problems(*(f"exchange:{words}" for words in WORDS)):
        session.compare("spmv", problem, contenders, batch_seconds=0.05)


def report(results, page):
    rows, plot = [], {}
    for problem, samples in results.each("problem").items():
        direct, tap = samples.where(contender="p2p"), samples.where(contender="tap")
        speed_up = samples.speed_up("tap", direct)
        rows.append([problem, direct.least("internode_messages"), tap.least("internode_messages"),
                     scaled(direct.least(), 1e6), scaled(tap.least(), 1e6), speed_up])
        plot[problem] = {"tap<p2p>": speed_up}
        if problem == "exchange:8":
            page.target("Messages of 8 words, TAP / p2p (emulated)", speed_up, least=2)
    page.text(f"Emulated and oversubscribed: {HOSTS} hosts of {RANKS // HOSTS} ranks share the cores "
              "and talk over TCP. In exchange:W every rank sends W words to every other.")
    page.table(["matrix", "p2p messages between hosts", "tap messages", "p2p us", "tap us", "x p2p"],
               rows)
    page.plot("tap", "TAP: times as fast as p2p (emulated hosts, oversubscribed)", plot)
