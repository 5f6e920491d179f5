import os
import pty
import re
import subprocess

from harness import MPIEXEC, ProgramCase, command_line, launch, read_array


def on_terminal(arguments, ranks):
    """What a run writes to a terminal that is its standard error, and to its standard output."""
    screen, device = pty.openpty()
    with subprocess.Popen(command_line(*arguments, ranks=ranks), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=device) as run:
        os.close(device)
        shown = b""
        try:
            while more := os.read(screen, 4096):
                shown += more
        except OSError:  # how Linux says that the last writer has gone
            pass
        os.close(screen)
        return shown.decode(), run.stdout.read().decode()


class Usage(ProgramCase):
    def test_help_has_an_example_of_each_command(self):
        done = launch("--help", ranks=2)
        self.assertEqual((done.returncode, done.stdout.count("Usage:")), (0, 1))
        commands = re.findall(r"^  (\w+) ", done.stdout.split("Commands:")[1].split("\n\n")[0], re.M)
        self.assertLessEqual({"info", "spmv", "solve", "nas"}, set(commands))
        for name in commands:
            self.assertIn(f"sparloom {name} ", done.stdout.split("Examples:")[1])
            self.assertIn(f"sparloom {name} ", launch(name, "--help").stdout.split("Example:")[1])
        self.assertIn("max_levels=25", launch("solve", "--help").stdout)
        self.assertRegex(launch("--version").stdout, r"\Asparloom \d+\.\d+\.\d+\n\Z")

    def test_mistakes_are_named(self):
        for line, phrase in [
                ("", "a command is required"),
                ("slove poisson5:3", "did you mean 'solve'?"),
                ("--json solve poisson5:3", "the command comes first"),
                ("solve", "MATRIX is required"),
                ("solve poisson5:3 b.mtx", "unexpected argument 'b.mtx'"),
                ("solve poisson5:3 --rtoll 1e-3", "did you mean '--rtol'?"),
                ("solve poisson5:3 --sparsity=none", "unknown option '--sparsity'"),
                ("solve poisson5:3 --rtol", "--rtol"),
                ("solve poisson5:3 --rtol fast", "rtol must be a number"),
                ("solve poisson5:3 --max-iterations -1", "max_iterations must be"),
                ("solve poisson5:3 --solver gmress", "did you mean 'gmres'?"),
                ("solve poisson5:3 --preconditioner jacoby", "did you mean 'jacobi'?"),
                ("solve poisson5:3 --set strenght=0.2", "did you mean 'strength'?"),
                ("solve poisson5:3 --sparsify hybird", "did you mean 'hybrid'?"),
                ("solve poisson5:3 --sparsify sparse --preconditioner none", "works on AMG's levels"),
                ("solve poisson5:3 --adaptive", "needs --sparsify sparse or hybrid"),
                ("solve poisson5:3 --block-size 2", "does not divide the 9 rows"),
                ("spmv poisson5:3 --threads 0", "--threads"),
                ("spmv poisson5:3 --ranks-per-node two", "--ranks-per-node"),
                ("spmv poisson5:3 --storage coo", "unknown storage 'coo'"),
                ("spmv poisson5:3 --partitioner bbb", "did you mean 'bba'?"),
                ("spmv poisson5:3 --transport tap-p", "unknown transport"),
                ("spmv poisson5:3 --schedule cyclic", "unknown schedule"),
                ("spmv poisson5:3 --balance nnz", "unknown balance"),
                ("spmv poisson5:3 --reorder amd", "unknown reordering"),
                ("spmv poisson5:3 --grid 2", "such as 2x3"),
                ("spmv poisson5:3 --grid 2x2 --partitioner bba", "2 x 2"),
                ("info poison7:3", "poisson7:N"),
                ("info poisson7", "N is missing"),
                ("info poisson5:3 --threads 100000", "limit of 4096"),
                ("info .", "directory"),
                ("info missing.mtx", "missing.mtx")]:
            with self.subTest(line):
                self.assert_refused(line.split(), phrase)

    def test_a_choice_may_be_spelled_as_in_the_library(self):
        found = self.run_json("solve", "poisson5:3", "--partitioner", "bba_aligned",
                              "--solver", "pipelined_cg", "--preconditioner", "l1_jacobi")
        self.assertEqual(
            (found["composition"]["partitioner"], found["solver"], found["preconditioner"]),
            ("bba-aligned", "pipelined-cg", "l1-jacobi"))

    def test_several_ranks_print_an_error_once(self):
        self.assert_refused(["solve", "--nonsense"], "--nonsense", ranks=3)
        self.assert_refused(["solve", "missing.mtx", "--json"], "missing.mtx", ranks=3)

    def test_other_files_are_checked_before_the_matrix_is_read(self):
        broken = self.write_matrix("a.mtx", 2, 2, [(0, 0, 1.0), (5, 5, 1.0)])
        long = self.write_array("b.mtx", [1.0, 2.0, 3.0])
        self.assert_refused(["solve", broken], "a.mtx, line 4")
        self.assert_refused(["solve", broken, "--rhs", long], "b.mtx", "2 rows are needed", ranks=2)
        self.assert_refused(["solve", broken, "--x0", "missing.mtx"], "missing.mtx")
        self.assert_refused(["spmv", broken, "--x", long], "b.mtx", "length 3")
        for command in ["solve", "spmv"]:
            for out in [self.folder / "absent" / "x.mtx", self.folder]:
                self.assert_refused([command, broken, "--out", out], f"{out}: cannot write")

    def test_out_is_left_as_it_was_on_failure(self):
        out = self.folder / "x.mtx"
        out.write_text("precious", "utf-8")
        overflowing = self.write_matrix("a.mtx", 2, 2, [(0, 0, 1.0), (1, 1, 1.7e308)])
        unfinished = ["solve", "poisson5:30", "--no-direct", "--max-iterations", 1, "--out", out]
        self.assert_refused(["spmv", overflowing, "--out", out], "finite", ranks=2)
        self.assert_refused(["solve", "poisson5:3", "--rhs", "missing.mtx", "--out", out])
        self.run_json(*unfinished, status=1)
        self.assertEqual(out.read_text("utf-8"), "precious")
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.mtx", "x.mtx"])

        self.run_json(*unfinished, "--write-unconverged", status=1)
        self.assertEqual(len(read_array(out)), 900)

    def test_a_result_replaces_neither_an_input_nor_another_result(self):
        a = self.write_matrix("a.mtx", 2, 2, [(0, 0, 2.0), (1, 1, 4.0)])
        x, link, new = self.write_array("x.mtx", [1.0, 1.0]), self.folder / "link", self.folder / "new"
        link.symlink_to(a)
        dangling, machine = self.folder / "dangling", self.folder / "machine"
        dangling.symlink_to(new)
        launch("calibrate", "--repeats", 1, "--out", machine)
        before = a.read_text("utf-8")
        for *line, option, path in [
                ("solve", a, "--out", a), ("solve", link, "--out", a), ("spmv", a, "--out", link),
                ("solve", a, "--modes", x, "--out", x), ("spmm", a, "--x", x, "--out", a),
                ("svd", a, "--count", 1, "--left", a), ("pagerank", a, "--out", a),
                ("svd", a, "--count", 1, "--left", new, "--right", new),
                ("solve", a, "--machine", machine, "--out", machine),
                ("solve", a, "--rhs", x, "--x0", x, "--out", x), ("solve", a, "--x0", x, "--report", x),
                ("spmv", a, "--x", x, "--out", x), ("gemm", a, x, "--out", x),
                ("pagerank", a, "--personalisation", x, "--out", x),
                ("solve", a, "--out", dangling, "--report", new),
                ("pagerank", a, "--out", new, "--out-ids", new)]:
            with self.subTest(line):
                self.assert_refused([*line, option, path], f"{option} would overwrite")
        self.assertEqual((a.read_text("utf-8"), new.exists()), (before, False))
        self.run_json("solve", a, "--x0", x, "--out", x)
        self.assertAlmostEqual(read_array(x)[1], 1.125)

    def test_any_file_name_stays_text(self):
        path = self.write_matrix(os.fsdecode(b'a "\\\n\x1b\xff\xc3\xa9.mtx'), 1, 1, [(0, 0, 2.0)])
        self.assertTrue(self.run_json("solve", path)["matrix"].endswith('a "\\\n\x1b\ufffd\xe9.mtx'))
        self.assertIn("\\x0a\\x1b\\xff\xe9.mtx", launch("info", path).stdout)
        self.assert_refused(["info", f"{path}x"], "\\x0a\\x1b\\xff\xe9.mtxx")

    def test_a_full_standard_output_is_an_error(self):
        with open("/dev/full", "wb") as full:
            done = subprocess.run(command_line("info", "poisson5:3"), stdout=full,
                                  stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"standard output", done.stderr)

    def test_a_terminal_gets_a_progress_line_that_is_wiped(self):
        launcher = subprocess.check_output([MPIEXEC, "--version"], text=True)
        for ranks in [1] if "HYDRA" in launcher else [1, 2]:  # MPICH's hides its terminal
            with self.subTest(ranks=ranks):
                shown, summary = on_terminal(["solve", "poisson7:12", "--no-direct"], ranks)
                self.assertIn("setup: AMG level", shown)
                self.assertIn("solving", shown)
                self.assertNotIn("\n", shown)
                self.assertTrue(shown.endswith("\r\x1b[K"))
                self.assertNotIn("\x1b", summary)
                self.assertIn("converged after", summary)
