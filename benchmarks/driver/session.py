"""Starts the workers and collects their samples."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from .problems import expanded, label

NETNS_MPIRUN = Path(__file__).resolve().parents[2] / "test/support/netns-mpirun"
SKIPPED = 77

# Settings that suit tests on crowded cores, or hide the processor from OpenBLAS.
UNSET = ("OMP_WAIT_POLICY", "OMPI_MCA_mpi_yield_when_idle", "OMPI_MCA_hwloc_base_binding_policy",
         "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# SimGrid's plain model: a message takes its route's latency, plus its size over its share of the link.
SMPIRUN = ["smpirun", "--cfg=smpi/coll-selector:mpich", "--cfg=network/model:CM02",
           "--cfg=network/crosstraffic:0", "--cfg=smpi/simulate-computation:no", "--log=root.thres:critical"]
SIMULATIONS = {
    "simulated": ["-platform", Path(__file__).with_name("cluster.xml")],
    "fat-tree": ["-platform", Path(__file__).with_name("fat_tree.xml"), "-no-privatize"],
}
NODES, RANKS_PER_NODE = 64, 16  # of the fat tree
MOST_SIDE_BY_SIDE = 512  # virtual ranks; 1,024 can take 15 GB


@cache
def has_osc_pt2pt() -> bool:
    """Open MPI 5 has dropped this one-sided component, and aborts if it is asked for."""
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True, check=False).stdout
    return re.search(r"\) [1-4]\.", version) is not None


def grids(count):
    """The pairs whose product is `count`."""
    return [(rows, count // rows) for rows in range(1, count + 1) if count % rows == 0]


@dataclass
class Contender:
    """A library in one configuration. The worker bench-LIBRARY is given the options."""
    name: str
    library: str
    ranks: int = 1
    threads: int = 1
    options: dict = field(default_factory=dict)
    hosts: int = 1  # above 1, the ranks are spread over emulated hosts
    program: str = ""  # in the build folder, in place of the worker
    run: Callable | None = None  # from the launcher, its environment and the program to the figures
    timeout: float | None = None  # in place of the command line's

    def process(self):
        return self.library, self.ranks, self.threads, self.hosts


class Session:
    """What one sub-command measures with."""

    def __init__(self, benchmark, problems, options, results):
        self.cores = options.cores
        self.build, self.output = options.build, options.output
        self._benchmark, self._problems = benchmark, problems
        self._options, self._results = options, results

    def problems(self, *default):
        """Those of the command line, or else these names and groups."""
        return expanded(self._problems or default)

    def ours(self, name="sparloom", **options):
        """sparloom on every core: as ranks, and as threads."""
        layouts = dict.fromkeys([(self.cores, 1), (1, self.cores)])
        return [Contender(f"{name} {r}x{t}", "sparloom", r, t, options) for r, t in layouts]

    def compare(self, job, problem, contenders, *, alone=False, repeats=None, always=False,
                **request):
        """Runs the contenders in turn, again and again. Those that can share a process do, unless
        `alone`. With `always`, the command line cannot leave them out."""
        groups = {}
        for contender in contenders:
            if self._built(contender) and (always or self._chosen(contender)):
                key = contender.name if alone else contender.process()
                groups.setdefault(key, []).append(contender)
        repeats = repeats or self._options.repeats
        for repeat in range(repeats if groups else 0):
            print(f"{self._benchmark} {label(problem)}: {repeat + 1} of {repeats}", file=sys.stderr)
            for group in groups.values():
                answer = self._run(job, group, {"problem": problem, **request})
                for contender, figures in zip(group, answer):
                    self._record(job, problem, contender, figures)

    def simulate(self, job, runs):
        """Runs each (problem, contender) on virtual ranks. They read no clock, so all cores work at once,
        unless memory is at stake. What another command has run with this build is not run again."""
        def figures_of(problem, contender):
            same = {"job": job, "problem": label(problem), "options": contender.options, "correct": True,
                    "built": self._worker(contender).stat().st_mtime}
            if earlier := next((s for s in self._results.samples if same.items() <= s.items()), None):
                return {key: value for key, value in earlier.items() if key not in ("benchmark", "contender")}
            sys.stderr.write(f"{self._benchmark} {label(problem)}: {contender.name}\n")
            return self._run(job, [contender], {"problem": problem})[0]

        runs = [run for run in runs if self._built(run[1]) and self._chosen(run[1])]
        for large in False, True:
            batch = [run for run in runs if (run[1].options["ranks"] > MOST_SIDE_BY_SIDE) == large]
            with ThreadPoolExecutor(1 if large else min(self.cores, 4)) as pool:
                for run, figures in zip(batch, pool.map(lambda run: figures_of(*run), batch)):
                    self._record(job, *run, figures)

    def _worker(self, contender):
        if contender.program:
            return self.build.resolve() / contender.program
        suffix = ".so" if contender.library in SIMULATIONS else ""
        return self._options.build.resolve() / "benchmarks" / f"bench-{contender.library}{suffix}"

    def _built(self, contender):
        if contender.library == "sparloom" and not self._worker(contender).is_file():
            sys.exit(f"bench: build first, with: ninja -C {self._options.build} benchmarks")
        return self._worker(contender).is_file()

    def _chosen(self, contender):
        return any(pattern == contender.library or fnmatchcase(contender.name, pattern)
                   for pattern in self._options.libraries or ["*"])

    def _launcher(self, contender):
        """The command and its environment. Every rank and thread gets a core, if there are enough."""
        env = {name: value for name, value in os.environ.items() if name not in UNSET}
        env.update(OMP_NUM_THREADS=str(contender.threads), OPENBLAS_NUM_THREADS="1",
                   OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        if contender.library == "virtual":
            return [], env | {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}
        if contender.library in SIMULATIONS:
            command = [*SMPIRUN, *SIMULATIONS[contender.library], "-np", str(contender.ranks)]
            if contender.library == "fat-tree":
                hosts = self._worker(contender).with_suffix(".hosts")
                hosts.write_text("".join(f"node{k}:{RANKS_PER_NODE}\n" for k in range(NODES)))
                command += ["-hostfile", hosts]
            return command, env
        if contender.hosts > 1:
            env["NETNS_TIMEOUT"] = str(self._options.timeout)
            return [NETNS_MPIRUN, str(contender.hosts), str(contender.ranks // contender.hosts)], env
        env.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMPI_MCA_oob_tcp_if_include="lo")
        if contender.options.get("huge_pages"):
            env["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
        if has_osc_pt2pt():
            env["OMPI_MCA_osc"] = "sm,pt2pt"
        command = ["mpirun", "-n", str(contender.ranks), "--oversubscribe",
                   "--timeout", str(round(contender.timeout or self._options.timeout))]
        if contender.ranks * contender.threads > len(os.sched_getaffinity(0)):
            env.update(OMPI_MCA_mpi_yield_when_idle="1", OMP_WAIT_POLICY="passive")
        elif contender.threads == 1:
            return command + ["--bind-to", "core"], env
        elif contender.ranks == 1:
            env.update(OMP_PROC_BIND="true", OMP_PLACES="cores")
        return command + ["--bind-to", "none"], env

    def _run(self, job, group, request):
        command, env = self._launcher(group[0])
        if group[0].run:
            return [group[0].run(command, env, self._worker(group[0]))]
        request["contenders"] = [contender.options for contender in group]
        compact = json.dumps(request, separators=(",", ":"))  # smpirun splits arguments at spaces
        done = subprocess.run([*command, self._worker(group[0]), job, compact], env=env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode == 0 and done.stdout:  # SimGrid exits with 0 after a deadlock
            return json.loads(done.stdout.splitlines()[-1])
        if done.returncode == SKIPPED:
            print(f"skipped: {done.stderr.strip()}", file=sys.stderr)
            return []
        if len(group) > 1:  # one contender's crash must not hide the others
            return [self._run(job, [contender], request)[0] for contender in group]
        lines = [line.strip() for line in done.stderr.splitlines() if line.strip("- ")]
        return [{"correct": False, "failure": lines[0] if lines else f"status {done.returncode}"}]

    def _record(self, job, problem, contender, figures):
        self._results.add({
            "benchmark": self._benchmark, "job": job, "problem": label(problem),
            "contender": contender.name, "library": contender.library, "ranks": contender.ranks,
            "threads": contender.threads, "options": contender.options,
            "built": self._worker(contender).stat().st_mtime, "correct": True, **figures})
