"""AMG on a simulated fat tree: messages per level, and weak and strong scaling."""

from ..page import ratio, scaled
from ..session import Contender

HYBRID = ["sparsify=hybrid"]
VARIANTS = {"plain": {"transport": "p2p"},
            "TAP": {"transport": "tap"},
            "sparsified": {"transport": "p2p", "settings": HYBRID},
            "both": {"transport": "tap", "settings": HYBRID}}

# For weak scaling: 10,000 unknowns a rank of diffusion, and about 1,500 of elasticity.
SERIES = {"diffusion": {16: "rotated:400:8", 64: "rotated:800:8", 256: "rotated:1600:8"},
          "elasticity": {16: "elasticity:20", 64: "elasticity:32", 256: "elasticity:51"}}
ON_REQUEST = {"rotated:3200:8": [1024], "elasticity:80": [1024]}
MIDDLE = 64  # its problems are those of strong scaling, and its runs are profiled

# The other methods and family, a tolerance that is far too large, and a compact partition.
EXCESSIVE = {"settings": HYBRID + ["drop_tolerances=100"]}
STUDIES = {"sparse Galerkin": {"settings": ["sparsify=sparse"]},
           "non-Galerkin": {"settings": ["sparsify=non_galerkin"]},
           "classical": {"settings": ["family=classical"]},
           "classical, sparsified": {"settings": HYBRID + ["family=classical"]},
           "excessive": EXCESSIVE,
           "excessive, adaptive": {**EXCESSIVE, "adaptive": True},
           "tiles": {"tiles": True},
           "tiles, sparsified": {"tiles": True, "settings": HYBRID},
           "classical tiles": {"tiles": True, "settings": ["family=classical"]},
           "classical tiles, sparsified": {"tiles": True, "settings": HYBRID + ["family=classical"]}}


def rank_counts(problem):
    for series in SERIES.values():
        if problem == series[MIDDLE]:
            return list(series)
        if problem in series.values():
            return [ranks for ranks in series if series[ranks] == problem]
    return ON_REQUEST.get(problem, [MIDDLE])


def measure(session):
    for problem in session.problems(*(name for s in SERIES.values() for name in s.values())):
        for ranks in rank_counts(problem):
            variants = VARIANTS | (STUDIES if ranks == MIDDLE else {})
            contenders = [Contender(f"{name} {ranks}", "fat-tree", ranks,
                                    options={"transport": "p2p", "profile": ranks == MIDDLE, **options})
                          for name, options in variants.items()
                          if problem.startswith("rotated") or "tiles" not in options]
            session.compare("scale", problem, contenders, alone=True, repeats=1)


def sample_of(results, problem, name, ranks=MIDDLE):
    return results.where(problem=problem, contender=f"{name} {ranks}").best() or {}


def messages(cost):
    return cost["intranode_messages"] + cost["internode_messages"]


def coarse_messages(sample):
    """In one cycle. After an adaptive solve it is the mean over the cycles."""
    return sum(messages(level["cycle"]) for level in sample["levels"][1:]) if sample else None


def report_levels(results, page):
    panels = []
    for family, series in SERIES.items():
        runs = {name: sample_of(results, series[MIDDLE], name).get("levels", []) for name in VARIANTS}
        for key, where in ("internode_messages", "between nodes"), ("intranode_messages", "within nodes"):
            panels.append((f"{family}, {where}", "level",
                           {name: {k: level["cycle"][key] for k, level in enumerate(levels)}
                            for name, levels in runs.items()}))
        page.table([family, "level", "rows", "nonzeros", "ranks", "messages a cycle", "between nodes",
                    "setup: computing ms", "communicating ms", "cycle: computing us", "communicating us"],
                   [[name, k, level["rows"], level["nnz"], level["active_ranks"],
                     round(messages(level["cycle"])), round(level["cycle"]["internode_messages"]),
                     *(level[stage][part] * unit for stage, unit in (("setup", 1e3), ("cycle", 1e6))
                       for part in ("computation", "communication"))]
                    for name, levels in runs.items() for k, level in enumerate(levels)])
    page.lines("scale-messages", f"Messages in one cycle on {MIDDLE} simulated ranks", panels)


def report_scaling(results, page, kind):
    def times(series, name, stage):
        found = {ranks: sample_of(results, series[ranks if kind == "weak" else MIDDLE], name, ranks)
                 for ranks in series}
        return {ranks: sample[stage] * 1e3 for ranks, sample in found.items() if sample}

    page.lines(f"scale-{kind}", f"Simulated {kind} scaling, in milliseconds",
               [(f"{family}, {stage}", "ranks", {name: times(series, name, stage) for name in VARIANTS})
                for family, series in SERIES.items() for stage in ("setup", "solve")])


def report(results, page):
    page.text("Simulated: a fat tree with 16 ranks a node. `sparsified` is hybrid Galerkin, and "
              "`both` adds TAP to it.")
    page.table(["matrix", "contender", "iterations", "setup ms", "solve ms", "coarse entries",
                "coarse messages a cycle"],
               [[s["problem"], s["contender"], s["iterations"], scaled(s["setup"], 1e3),
                 scaled(s["solve"], 1e3), sum(level["nnz"] for level in s["levels"][1:]),
                 round(coarse_messages(s)) if s["options"]["profile"] else None]
                for s in results if s["correct"]])
    report_levels(results, page)
    report_scaling(results, page, "weak")
    report_scaling(results, page, "strong")

    plain, hybrid, adaptive = (sample_of(results, SERIES["diffusion"][MIDDLE], name)
                               for name in ("plain", "sparsified", "excessive, adaptive"))
    page.target("Messages on the coarse levels, hybrid / Galerkin",
                ratio(coarse_messages(hybrid), coarse_messages(plain)), most=0.7)
    for what, sample, most in ("hybrid", hybrid, 1.2), ("excessive and adaptive", adaptive, 2):
        page.target(f"Iterations, {what} / Galerkin",
                    ratio(sample.get("iterations"), plain.get("iterations")), most=most)
