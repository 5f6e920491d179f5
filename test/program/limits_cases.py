import os
import resource
import signal
import unittest

from harness import ProgramCase, launch

BANNER = "%%MatrixMarket matrix {} real general\n{}\n"


def capped(**limits):
    """What sets the `limits`, named as in RLIMIT_*, on a process that is about to start."""
    def set_limits():
        for name, most in {"CORE": 0, **limits}.items():
            resource.setrlimit(getattr(resource, "RLIMIT_" + name), (most, most))
    return set_limits


class Limits(ProgramCase):
    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "ASan needs terabytes of address space")
    def test_what_cannot_fit_is_refused_under_a_cap_on_memory_and_time(self):
        path = self.folder / "input"
        wide = BANNER.format("coordinate", "1 2000000000 1\n1 1 1")
        for line, contents, phrase in [
                ("info {}", BANNER.format("coordinate", "2000000000 2 1\n1 1 1"), "memory"),
                ("solve {}", BANNER.format("coordinate", f"{10**18} {10**18} 1\n1 1 1"), "memory"),
                ("info {}", BANNER.format("coordinate", f"3 3 {10**12}\n1 1 1"), "this small"),
                ("info {}", BANNER.format("coordinate", f"3 {2**63} 1\n1 1 1"), "64 bits"),
                ("info {}", BANNER.format("coordinate", "2 3000000000 1\n1 1 1"), "2147483647"),
                ("info {}", BANNER.format("array", "100000 100000\n1"), "this small"),
                ("spmv {}", wide, "memory"),
                ("svd {} --count 1", wide, "more than the ranks have"),
                ("spmm poisson5:1 --x {}", wide, "memory"),
                ("pagerank {}", "0 2000000000\n", "used ids only"),
                ("info /dev/zero", "", "binary file"),
                ("solve poisson7:100000", "", "limit"),
                ("solve poisson7:300", "", "memory"),
                ("gemm --size 1000000", "", "more than the ranks have")]:
            with self.subTest(line, contents=contents):
                path.write_text(contents, "utf-8")
                done = launch(*line.format(path).split(), preexec_fn=capped(AS=2 << 30, CPU=30))
                self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
                self.assertIn(phrase, done.stderr)

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "ASan needs terabytes of address space")
    def test_little_memory_is_an_error_and_no_hang(self):
        for line in ["solve poisson5:100", "solve elasticity:12", "gemm --size 300",
                     "solve poisson5:30 --preconditioner direct", "svd poisson5:20 --count 1"]:
            for megabytes in 350, 450, 550:
                with self.subTest(line, megabytes=megabytes):
                    done = launch(*line.split(), "--threads", 2,
                                  preexec_fn=capped(AS=megabytes << 20, CPU=20))
                    self.assertIn(done.returncode, (0, 2), done.stderr)

    def test_out_is_left_as_it_was_when_the_writer_is_killed(self):
        out = self.folder / "y.mtx"
        out.write_text("precious", "utf-8")
        most = 16 << 20  # MPI's own files of shared memory must fit
        done = launch("gemm", "--size", 1000, "--out", out, preexec_fn=capped(FSIZE=most))
        self.assertEqual(done.returncode, -signal.SIGXFSZ)
        self.assertEqual(out.read_text("utf-8"), "precious")
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no unnamed files")
        self.assertEqual(list(self.folder.iterdir()), [out])
