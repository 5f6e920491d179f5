"""PETSc's own tutorials, unchanged, with the plug-in beside hypre, GAMG and PETSc's default."""

import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from ..clients import BINDINGS, Figures
from ..page import Page, geometric_mean, over
from ..results import Samples
from ..session import Contender, Session

PLUGIN = BINDINGS / "libsparloom_petsc.so"
CONTENDERS = {"sparloom ksp": "-ksp_type sparloom", "sparloom pc": "-pc_type sparloom",
              "hypre": "-pc_type hypre", "gamg": "-pc_type gamg", "default": ""}
EVENTS = {"KSPSetUp", "PCSetUp", "KSPSolve", "KSPSolveTranspos"}
QUADS = "-dm_plex_simplex 0"
TUTORIALS = {
    "ksp/ex2": "-m 500 -n 500",
    "ksp/ex3": "-m 400",
    "ksp/ex16": "-m 250 -n 250 -ntimes 4",
    "ksp/ex29": "-da_refine 8 -rho 100",
    "ksp/ex32": "-da_refine 5",
    "ksp/ex34": "-da_grid_x 50 -da_grid_y 50 -da_grid_z 50",
    "ksp/ex45": "-da_refine 3",
    "ksp/ex46": "-da_grid_x 500 -da_grid_y 500",
    "ksp/ex50": "-da_grid_x 500 -da_grid_y 500",
    "ksp/ex54": "-ne 399 -alpha 1e-3",
    "ksp/ex55": "-ne 199 -alpha 1e-3 -use_coordinates",
    "ksp/ex56": "-ne 23 -alpha 1e-3 -use_mat_nearnullspace",
    "ksp/ex66": "-da_refine 5",
    "snes/ex5": "-da_refine 6",
    "snes/ex14": "-da_grid_x 40 -da_grid_y 40 -da_grid_z 40 -fdcoloring",
    "snes/ex15": "-da_refine 6 -p 3 -epsilon 1e-2 -lambda 0",
    "snes/ex18": "-da_refine 5",
    "snes/ex19": "-da_refine 5 -lidvelocity 10 -grashof 100",
    "snes/ex25": "-da_refine 5",
    "snes/ex48": "-M 24 -P 8 -thi_mat_type aij",
    "snes/ex58": "-da_refine 5 -snes_type vinewtonssls",
    "snes/ex62": f"{QUADS} -dm_refine 4 -sol trig -vel_petscspace_degree 2 -pres_petscspace_degree 1",
    "ts/ex13": "-da_refine 4 -ts_max_steps 10",
    "ts/ex15": "-da_refine 4 -ts_max_steps 10 -Jtype 0",
    "ts/advection-diffusion-reaction/ex5adj": "-da_grid_x 128 -da_grid_y 128 -ts_max_steps 5 -ts_adapt_type none "
                                              "-ts_trajectory_type memory -ts_trajectory_solution_only 0",
}
ALSO_COMPILED = {"ex5adj": ["reaction_diffusion.c"]}


def built(name: str, folder: Path) -> Path | None:
    """The tutorial's program, from Debian's sources."""
    kind, _, rest = name.partition("/")
    pattern = f"*/share/petsc/examples/src/{'ksp/ksp' if kind == 'ksp' else kind}/tutorials/{rest}.c"
    source = max(Path("/usr/share/petsc").glob(pattern), default=None)
    program = folder / name.replace("/", "_")
    if source and not program.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], text=True).split()
        others = [source.with_name(other) for other in ALSO_COMPILED.get(source.stem, [])]
        subprocess.run(["mpicc", "-O2", "-w", source, *others, "-o", program, *flags, "-lm"], check=True)
    return program if source else None


def run(program: Path, options: str, launcher: list[str], env: dict[str, str], plugin: Path) -> Figures:
    """Its seconds are those in and below the EVENTS, as PETSc's nested log has them."""
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run([*launcher, program, "-dll_append", plugin, *options.split(), "-ksp_converged_reason",
                               "-snes_converged_reason", "-log_view", ":stacks:ascii_flamegraph"],
                              cwd=scratch, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        solves = re.findall(r"Linear solve converged .* iterations (\d+)", done.stdout)
        failures = re.findall(r"not converge due to (\w+)", done.stdout)
        if done.returncode != 0 or failures or not solves:
            return {"correct": False, "failure": failures[0] if failures else f"status {done.returncode}"}
        stacks = [line.rsplit(" ", 1) for line in Path(scratch, "stacks").read_text().splitlines()]
    return {"seconds": sum(float(time) for stack, time in stacks if EVENTS & set(stack.split(";"))) / 1e6,
            "solves": len(solves), "iterations": sum(map(int, solves))}


def measure(session: Session) -> None:
    for name in session.problems(*TUTORIALS):
        program = built(name, session.build.resolve() / "tutorials")
        if not program or not (session.build / PLUGIN).is_file():
            print("skipping tutorials: it needs the PETSc plug-in and libpetsc3.18-dev-examples", file=sys.stderr)
            return
        for ranks in dict.fromkeys([1, session.cores]):
            session.compare("tutorials", f"{name.replace('/', ' ')} on {ranks}", [
                Contender(contender, contender.split()[0], ranks, program=str(PLUGIN), timeout=10,
                          run=partial(run, program, f"{TUTORIALS[name]} {options}"))
                for contender, options in CONTENDERS.items()], alone=True)


def report(results: Samples, page: Page) -> None:
    def cell(samples: Samples) -> str | None:
        best = samples.best()
        return f"{1e3 * best['seconds']:.0f} ({best['iterations']})" if best else None

    problems = results.each("problem")
    ours = [name for name in CONTENDERS if name.startswith("sparloom")]
    gains = {name: {problem: samples.speed_up(name, samples.named("hypre", "gamg"))
                    for problem, samples in problems.items()} for name in ours}
    page.text("Milliseconds of setup and solve, with the iterations of all solves. Gains are over the better of "
              "hypre and GAMG, where either converges within 10 s.")
    page.table(["tutorial", *CONTENDERS, *(f"x {name}" for name in ours)],
               [[problem, *(cell(samples.named(name)) for name in CONTENDERS), *(gains[name][problem] for name in ours)]
                for problem, samples in problems.items()])
    for name in ours:
        known = [gain for gain in gains[name].values() if gain is not None]
        page.target(f"{name}: geometric mean of {len(known)}", geometric_mean(known), least=2)
        page.target(f"{name}: the least of those", over(min, known), least=0.8)
