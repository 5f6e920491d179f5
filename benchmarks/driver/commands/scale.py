"""Weak scaling of the default AMG on up to 1,024 virtual ranks, projected to 16,384, and what its setup costs."""

from ..page import Page, ratio
from ..results import Samples
from ..session import Session
from ..virtual import (DIFFUSION, FAT_TREE, ITERATION, MACHINES, PROJECTED_RANKS, SETUP, Figures, amg_run,
                       communication, diffusion_ranks, entries, exchanges, per_iteration)

VARIANTS: dict[str, Figures] = {"strips": {}, "boxes": {"layout": "boxes"}, "tap": {"transport": "tap"},
                                "automatic": {"transport": "automatic"}}
LAYOUTS, TRANSPORTS = ["strips", "boxes"], {"p2p": "strips", "tap": "tap", "automatic": "automatic"}
MEMORY_PROBLEM, MEMORY_RANKS = "poisson5:100", [512, 1024]
KINDS, KIND_RANKS = {"rotated:1280:2": "strips", "poisson7:128": "strips", "elasticity:40": "boxes"}, 512


def measure(session: Session) -> None:
    runs = []
    for problem in session.problems(*DIFFUSION, MEMORY_PROBLEM, *KINDS):
        if problem == MEMORY_PROBLEM:
            runs += [(problem, amg_run(f"memory {ranks}", ranks, layout="copies")) for ranks in MEMORY_RANKS]
        elif problem in KINDS:
            runs += [(problem, amg_run(f"kind {name}", KIND_RANKS, layout=KINDS[problem], transport=name))
                     for name in TRANSPORTS]
        else:
            runs += [(problem, amg_run(name, diffusion_ranks(problem), **how)) for name, how in VARIANTS.items()]
    session.simulate("scale", runs)


def by_ranks(results: Samples, name: str) -> dict[int, Figures]:
    return dict(sorted({s["options"]["ranks"]: s for s in results.where(correct=True, contender=name)}.items()))


def times_of(sample: Figures, machine: str, more_levels: float = 1,
             more_entries: float = 0) -> dict[str, tuple[float, float]]:
    """The milliseconds of computation and of communication. An iteration's reductions belong to no level."""
    work = entries(sample) + more_entries
    in_levels = exchanges(sample["solve"], machine) / sample["iterations"]
    return {"setup": (SETUP * work * 1e3, more_levels * communication(sample["setup"], machine) * 1e3),
            "iteration": (ITERATION * work * 1e3,
                          (per_iteration(sample, machine) + (more_levels - 1) * in_levels) * 1e3)}


def weak_series(runs: dict[int, Figures], machine: str) -> dict[int, dict[str, tuple[float, float]]]:
    """The projection adds as many levels and entries as the last step of that size did. Each further level
    communicates as the mean one does."""
    series = {ranks: times_of(sample, machine) for ranks, sample in runs.items()}
    most = max(runs, default=0)
    if most < PROJECTED_RANKS and (earlier := runs.get(most**2 // PROJECTED_RANKS)):
        series[PROJECTED_RANKS] = times_of(runs[most], f"{machine} projected",
                                           2 - len(earlier["levels"]) / len(runs[most]["levels"]),
                                           entries(runs[most]) - entries(earlier))
    return series


def report_weak(results: Samples, page: Page) -> None:
    rows, lines = [], {}
    for layout in LAYOUTS:
        runs = by_ranks(results, layout)
        for machine in MACHINES:
            series = weak_series(runs, machine)
            for stage in "setup", "iteration":
                total = lines[stage, f"{layout}, {machine}"] = {ranks: sum(t[stage]) for ranks, t in series.items()}
                for ranks in [r for r in series if r >= 1024 and machine == FAT_TREE]:
                    page.target(f"Weak scaling, {stage} on {ranks} / {min(series)} ranks, {layout}",
                                total[ranks] / total[min(series)], most=2 if stage == "setup" else 1.6)
            rows += [[layout, machine, ranks, runs.get(ranks, {}).get("iterations"), *t["setup"], *t["iteration"]]
                     for ranks, t in series.items()]
    page.text(f"Milliseconds: simulated, and modelled on {PROJECTED_RANKS} ranks.")
    page.table(["layout", "machine", "ranks", "iterations", "setup: computation", "communication",
                "iteration: computation", "communication"], rows)
    page.lines("scale-weak", f"Weak scaling in milliseconds: simulated, and modelled on {PROJECTED_RANKS:,} ranks",
               [(stage, "ranks", {name: points for (of, name), points in lines.items() if of == stage and points})
                for stage in ("setup", "iteration")])


def collectives_by_level(sample: Figures) -> list[int]:
    return [level["setup"]["collectives"] for level in sample["levels"]]


def report_setup(results: Samples, page: Page) -> None:
    rows, direct = [], by_ranks(results, TRANSPORTS["p2p"])
    for transport, name in TRANSPORTS.items():
        runs = by_ranks(results, name)
        for ranks, sample in runs.items():
            each = collectives_by_level(sample)
            over = {on: ratio(sum(times_of(sample, on)["setup"]), sum(times_of(direct[ranks], on)["setup"]))
                    if ranks in direct else None for on in MACHINES}
            rows.append([transport, ranks, sample["matrix"]["collectives"], sample["setup"]["collectives"],
                         sample["setup"]["collectives_of_all_ranks"], " ".join(map(str, each)),
                         sample["setup"]["exchanges"],
                         *(communication(sample["setup"], on) * 1e3 for on in MACHINES), *over.values()])
            if ranks == max(runs):
                page.target(f"Most collectives in a level's setup, {transport} on {ranks}", max(each), most=40)
            if ranks == max(runs) and transport != "p2p" and ranks in direct:
                page.target(f"Setup, {transport} / p2p on {ranks}", max(over.values()), most=1.15)
    page.text("Setup on strips: operations are counted, and times simulated. `automatic` chooses for Blue Waters.")
    page.table(["transport", "ranks", "collectives: matrix", "AMG", "of all ranks", "on each level", "exchanges",
                *(f"communication ms, {on}" for on in MACHINES), *(f"setup / p2p's, {on}" for on in MACHINES)], rows)


def report_kinds(results: Samples, page: Page) -> None:
    rows = []
    for transport in TRANSPORTS:
        for sample in results.where(correct=True, contender=f"kind {transport}"):
            each = collectives_by_level(sample)
            rows.append([sample["problem"], transport, " ".join(map(str, each))])
            page.target(f"Most collectives in a level's setup, {sample['problem']}, {transport}", max(each), most=40)
    page.text(f"Other kinds of problem on {KIND_RANKS} ranks, counted.")
    page.table(["problem", "transport", "collectives on each level"], sorted(rows))


def report_memory(results: Samples, page: Page) -> None:
    """Each rank has a copy of one problem, so what it holds more on more ranks is for those ranks."""
    few, many = MEMORY_RANKS
    held = {ranks: results.where(contender=f"memory {ranks}").least("live_bytes") for ranks in MEMORY_RANKS}
    if None not in held.values():
        page.target("Bytes that a rank holds for each other rank",
                    (held[many] / many - held[few] / few) / (many - few), most=100)


def report(results: Samples, page: Page) -> None:
    report_weak(results, page)
    report_setup(results, page)
    report_kinds(results, page)
    report_memory(results, page)
