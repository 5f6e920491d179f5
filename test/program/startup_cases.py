import os
import platform
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, ProgramCase

CORES = os.sched_getaffinity(0)
# Without the settings that the program would make, so that it starts itself afresh.
PLAIN = {name: value for name, value in os.environ.items()
         if not name.startswith(("OMP_", "GOMP_", "OPENBLAS_"))}


class Startup(ProgramCase):
    def threads_while_writing(self, *arguments, **settings):
        """The cores that each thread may use, while the program waits to write its large result."""
        with subprocess.Popen([PROGRAM, *arguments, "--out", "-"], env=PLAIN | settings,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
            self.assertEqual(program.stdout.read(2), b"%%")
            masks = [os.sched_getaffinity(int(task.name))
                     for task in Path(f"/proc/{program.pid}/task").iterdir()]
            program.stdout.read()
        self.assertEqual(program.returncode, 0)
        return masks

    def run_plainly(self, *arguments, **settings):
        return subprocess.run([PROGRAM, *arguments], env=PLAIN | settings, capture_output=True,
                              text=True, timeout=200, check=False)

    @unittest.skipIf(len(CORES) < 2, "it needs two cores")
    def test_bound_threads_get_different_cores(self):
        for setting in [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}]:
            with self.subTest(**setting):
                masks = self.threads_while_writing("spmv", "poisson5:200", "--threads", "2", **setting)
                self.assertEqual(len({min(mask) for mask in masks if len(mask) == 1}), 2)
                unbound, bound = (self.run_plainly("info", "poisson5:3", **s).stdout for s in [{}, setting])
                self.assertIn(next(line for line in unbound.splitlines() if "Running on" in line), bound)

    @unittest.skipIf(len(CORES) < 2, "it needs two cores")
    def test_blas_threads_are_not_pinned_with_the_main_thread(self):
        for settings in [{}, {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}]:
            with self.subTest(**settings):
                before, after = (
                    self.threads_while_writing(*command, "--threads", "2", OMP_PROC_BIND="true", **settings)
                    for command in [("spmv", "poisson5:200"), ("gemm", "--size", "200")])
                if len(after) == len(before):
                    self.skipTest("this BLAS starts no threads of its own")
                self.assertEqual(after.count(CORES), before.count(CORES) + 1)

    def test_omp_num_threads_is_a_count_within_the_limit(self):
        done = self.run_plainly("info", "poisson5:3", OMP_NUM_THREADS="5000")
        self.assertEqual(done.returncode, 2)
        self.assertIn("OMP_NUM_THREADS is 5000, above the limit of 4096", done.stderr)

    def test_a_lone_process_shares_no_session_folder_and_leaves_none(self):
        shared = self.folder / f"ompi.{platform.node().split('.')[0]}.{os.getuid()}"
        shared.write_text("Open MPI cannot make its folder here", "utf-8")
        done = self.run_plainly("solve", "poisson5:5", "--transport", "put", TMPDIR=str(self.folder))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [shared])
