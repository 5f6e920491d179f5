"""A fault on one rank fails the run and does not hang it; a skip is told from a pass."""

import os
import subprocess
import unittest
from pathlib import Path

HERE = Path(__file__).parent


def launch(case, ranks=3, **environment):
    command = [os.environ["MPIEXEC"], "-n", str(ranks), os.environ["WORLD_TEST"], case]
    return subprocess.run(["timeout", "30", *command], env=os.environ | environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


class Harness(unittest.TestCase):
    def expect(self, run, status, *words):
        self.assertEqual(run.returncode, status, run.stdout)
        for word in words:
            self.assertIn(word, run.stdout)

    def test_a_failed_require_ends_the_job_before_collective_destructors(self):
        self.expect(launch("one rank fails a REQUIRE"), 1,
                    "rank 2: ", "world_mpi_test.cpp:", "the context of the failure")

    def test_a_failed_check_fails_the_job(self):
        self.expect(launch("one rank fails a CHECK"), 1, "rank 2: ", "is_last_rank()")
        self.expect(launch("one rank fails a CHECK", ranks=1), 1, "is_last_rank()")

    def test_an_exception_ends_the_job(self):
        self.expect(launch("one rank throws"), 1, "rank 2: ", "the cause of the failure")

    def test_a_crash_ends_the_job(self):
        run = launch("one rank crashes")
        self.assertNotIn(run.returncode, [0, 77, 124], run.stdout)  # pass, skip, timeout

    def test_running_no_case_is_a_failure(self):
        self.expect(launch("[no such tag]"), 1)

    def test_shared_files(self):
        case = "a shared file is needed"
        self.expect(launch(case, SPARLOOM_SHARED=str(HERE)), 0)
        self.expect(launch(case, SPARLOOM_SHARED=str(HERE / "absent")), 77, "skipped")
        self.expect(launch(case, SPARLOOM_SHARED=str(HERE.parent)), 1, "does not exist")
