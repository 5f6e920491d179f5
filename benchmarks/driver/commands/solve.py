"""AMG-preconditioned CG beside hypre's BoomerAMG and PETSc's GAMG."""

from ..page import geometric_mean, over, ratio, scaled
from ..problems import DIFFUSION, family
from ..session import Contender

# The peers stop on CG's running residual, which rounding takes away from the true one.
PEER = {"drift": 2}
SYSTEM = {"NumFunctions": 3, "StrongThreshold": 0.5}
AGGRESSIVE = {"AggNumLevels": 1}
TWO_PATHS = {**AGGRESSIVE, "NumPaths": 2}
MATRIX_INTERPOLATION = {**AGGRESSIVE, "AggInterpType": 5, "AggPMaxElmts": 4}


# hypre 3.2 with huge pages for malloc. Type 8 is PMIS in place of HMIS, and 18 l1-Jacobi in place of Gauss-Seidel.
NEWEST = {**PEER, "huge_pages": True}
CHOICES = {"hmis gs": {}, "pmis gs": {"CoarsenType": 8}, "hmis jacobi": {"RelaxType": 18},
           "pmis jacobi": {"CoarsenType": 8, "RelaxType": 18}}


def newest_hypre(session, tuned, suffix=""):
    return [Contender(f"hypre3 {name}{suffix}", "hypre3", session.cores, options=NEWEST | tuned | choice)
            for name, choice in CHOICES.items()]


def tuned_hypre(problem):
    """The fastest options known for each family."""
    if family(problem) == "rotated":
        return MATRIX_INTERPOLATION if problem.endswith(":4") else TWO_PATHS
    by_family = {"poisson27": TWO_PATHS, "elasticity": {**SYSTEM, **AGGRESSIVE}}
    return by_family.get(family(problem), AGGRESSIVE)


def contenders(session, problem):
    default = SYSTEM if family(problem) == "elasticity" else {}
    return [*session.ours(borrows=True),
            Contender("hypre default", "hypre", session.cores, options=PEER | default),
            Contender("hypre tuned", "hypre", session.cores, options=PEER | tuned_hypre(problem)),
            *newest_hypre(session, tuned_hypre(problem)),
            Contender("petsc gamg", "petsc", session.cores, options=PEER)]


def measure(session):
    for problem in session.problems("solve", "spd"):
        session.compare("solve", problem, contenders(session, problem), alone=True,
                        from_solution=not family(problem))


def speed_up(samples, name, *rivals):
    return samples.speed_up(name, samples.named(*rivals) if rivals else None)


def peak(samples, name):
    return scaled(samples.where(contender=name).least("peak_bytes"), 1e-6)


def report(results, page):
    problems = results.each("problem")
    rows = []
    for problem, samples in problems.items():
        bare = min((s["setup"] + s["solve"] for s in samples.peers() if s["correct"]), default=None)
        for name, mine in samples.each("contender").items():
            if best := mine.best():
                rows.append([problem, name, best["iterations"],
                             *(best[part] * 1e3 for part in ("assemble", "setup", "solve")),
                             best["seconds"] * 1e3, speed_up(samples, name),
                             ratio(bare, best["seconds"]) if best["library"] == "sparloom" else None,
                             peak(samples, name), best["residual"]])
    page.text("Milliseconds from CSR arrays to the solution. The strict ratio leaves out the peer's "
              "assembly, but not ours.")
    page.table(["matrix", "contender", "its", "assemble", "setup", "solve", "total", "x best peer",
                "strict", "peak MB", "residual"], rows)

    ours = results.where(library="sparloom").each("contender")
    files = [problem for problem in problems if not family(problem)]
    for plot, names in ("solve", [p for p in problems if family(p)]), ("solve-real", files):
        page.plot(plot, "Assembly, setup and solve: times as fast as the best peer",
                  {p: {name: speed_up(problems[p], name) for name in ours} for p in names})
    for name, mine in ours.items():
        speed_targets(page, problems, files, name)
        memory_targets(page, problems, files, name)
        if (poisson := problems.get("poisson7:100")) and mine[0]["threads"] == 1:
            page.target(f"Solve poisson7:100, {name} / default hypre",
                        speed_up(poisson, name, "hypre default"), least=1.5)
            page.target(f"Peak MB, poisson7:100, {name}", peak(poisson, name), most=600)


def speed_targets(page, problems, files, name):
    if ratios := [speed_up(problems[p], name) for p in DIFFUSION if p in problems]:
        what = f"of {len(ratios)} of the {len(DIFFUSION)} diffusion problems, {name} / best peer"
        page.target(f"Solve, mean {what}", geometric_mean(ratios), least=3)
        page.target(f"Solve, worst {what}", over(min, ratios), least=1)
    if "elasticity:40" in problems:
        page.target(f"Solve elasticity:40, {name} / GAMG",
                    speed_up(problems["elasticity:40"], name, "petsc gamg"), least=1)
    ratios = [speed_up(problems[p], name, "hypre default", "petsc gamg") for p in files]
    if ratios := [known for known in ratios if known is not None]:
        page.target(f"Solve, mean of {len(ratios)} real matrices, {name} / default hypre and GAMG",
                    geometric_mean(ratios), least=1.5)


def memory_targets(page, problems, files, name):
    for kind, names in ("gallery", [p for p in problems if family(p)]), ("real", files):
        shares = [ratio(peak(problems[p], name), peak(problems[p], "hypre default")) for p in names
                  if peak(problems[p], "hypre default")]
        if shares:
            page.target(f"Peak memory, worst of {len(shares)} {kind} matrices, {name} / default hypre",
                        over(max, shares), most=1)
