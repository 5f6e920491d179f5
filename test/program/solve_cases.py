import random

from harness import (MATRICES, ProgramCase, default_x, launch, needs_shared, product, read_array,
                     read_entries, reference, relative_error)

TRAFFIC_KEYS = {"messages_max", "words_max", "messages", "words", "internode_messages",
                "internode_words"}


def chain(n, below, diagonal, above):
    return [(i, j, value) for i in range(n)
            for j, value in [(i - 1, below), (i, diagonal), (i + 1, above)] if 0 <= j < n]


class SolveCase(ProgramCase):
    def solved(self, matrix, *options, ranks=1, entries=None, b=None):
        """The JSON of a solve that converges. Given the `entries`, it checks the residual too."""
        out = self.folder / "x.mtx"
        options += ("--out", out) if entries else ()
        options += ("--rhs", self.write_array("b.mtx", b)) if b else ()
        found = self.run_json("solve", matrix, *options, ranks=ranks)
        self.assertEqual(found["status"], "converged")
        self.assertLessEqual(found["relative_residual"], 1e-8)
        self.assertLessEqual(found["error_estimate"], 1e-4)
        if entries:
            n = found["rows"]
            residual = relative_error(product(n, entries, read_array(out)),
                                      b or product(n, entries, default_x(n)))
            self.assertLessEqual(residual, 1.001e-8)
            self.assertAlmostEqual(residual, found["relative_residual"], delta=1e-11)
        return found

    def solved_entries(self, entries, *options, **more):
        n = entries[-1][0] + 1
        return self.solved(self.write_matrix("a.mtx", n, n, entries), *options, entries=entries, **more)


@needs_shared
class RealMatrices(SolveCase):
    def test_defaults_need_at_most_twice_pyamgs_iterations_plus_5(self):
        spd = 0
        for name, facts in reference().items():
            counts = {**facts.get("cg", {}), **facts.get("gmres", {})}
            by_amg = [counts[m] for m in ["smoothed_aggregation", "ruge_stuben"] if counts.get(m)]
            if not by_amg:
                continue
            spd += facts["class"] == "spd"
            entries = read_entries(MATRICES / name)[2] if facts["nnz"] < 200000 else None
            for ranks, threads in [(1, 2), (3, 1)]:
                with self.subTest(name, ranks=ranks):
                    found = self.solved(MATRICES / name, "--threads", threads, "--preconditioner", "amg",
                                        ranks=ranks, entries=entries)
                    self.assertEqual(found["threads"], threads)
                    self.assertEqual(found["solver"], "cg" if "cg" in facts else "gmres")
                    self.assertLessEqual(found["iterations"], 2 * min(by_amg) + 5)
        self.assertEqual(spd, 10)

    def test_bar_with_its_coordinates_or_modes(self):
        entries = read_entries(MATRICES / "bar.mtx.gz")[2]
        for option, file in [("--coordinates", "bar_coords.mtx"), ("--modes", "bar_modes.mtx")]:
            for ranks, more in [(1, ""), (3, "--reorder rcm --balance nonzeros")]:
                with self.subTest(option, more=more):
                    found = self.solved(MATRICES / "bar.mtx.gz", option, MATRICES / file,
                                        *more.split(), ranks=ranks, entries=entries)
                    self.assertEqual((found["amg"]["block_size"], found["amg"]["modes"]), (3, 6))
                    self.assertLessEqual(found["iterations"], 30)

    def test_hard_matrices_are_solved_or_stop_with_advice(self):
        for name in ["west0479.mtx", "utm5940.mtx.gz"]:
            with self.subTest(name):
                done = launch("solve", MATRICES / name)
                if done.returncode == 0:
                    self.solved(MATRICES / name, entries=read_entries(MATRICES / name)[2])
                else:
                    self.assertEqual((done.returncode, done.stderr), (1, ""))
                    self.assertRegex(done.stdout, r"(?s)NOT converged: \w+.*\nAdvice +\w+")


class Solve(SolveCase):
    def test_levels(self):
        found = self.solved("poisson7:16", "--partitioner", "bba", "--phases", ranks=4)
        levels = found["levels"]
        self.assertEqual((levels[0]["rows"], levels[0]["nnz"]), (4096, found["nnz"]))
        self.assertGreater(len(levels), 1)
        for fine, coarse in zip(levels, levels[1:]):
            self.assertLess(coarse["rows"], fine["rows"])
        for level in levels:
            self.assertEqual(level["traffic"].keys(), TRAFFIC_KEYS)
        self.assertEqual(levels[0]["traffic"],
                         self.run_json("spmv", "poisson7:16", "--partitioner", "bba", ranks=4)["traffic"])
        self.assertGreater(found["solve_seconds"], 0)
        self.assertGreater(found["phases"]["fold"]["max_seconds"], 0)
        for stage in "setup", "solve":
            self.assertGreater(levels[0][stage]["intranode_bytes"], 0)
            self.assertGreater(levels[0][stage]["communication_seconds"], 0)
            self.assertEqual(levels[0][stage]["internode_messages"], 0)

    def test_sparsify(self):
        def entries(*options):
            return self.solved("poisson7:16", "--set", "family=classical", *options)["levels"][1]["nnz"]

        galerkin = entries()
        for method in "non-galerkin", "sparse", "hybrid":
            with self.subTest(method):
                self.assertLess(entries("--sparsify", method, "--set", "drop_tolerances=0.1"), galerkin)
        self.assertEqual(entries("--sparsify", "hybrid", "--adaptive", "--set", "slowest_rate=0",
                                 "--set", "window=1"), galerkin)

    def test_every_solver_and_preconditioner(self):
        entries = chain(300, -1.0, 2.1, -1.0)
        for solver in ["cg", "flexible-cg", "single-reduction-cg", "pipelined-cg", "gmres",
                       "bicgstab", "richardson"]:
            with self.subTest(solver):
                self.assertEqual(self.solved_entries(entries, "--solver", solver)["solver"], solver)
        counts = {}
        for name in ["amg", "jacobi", "l1-jacobi", "chebyshev", "gauss-seidel", "none"]:
            with self.subTest(name):
                found = self.solved_entries(entries, "--preconditioner", name)
                self.assertEqual((found["preconditioner"], found["levels"][0]["rows"]), (name, 300))
                counts[name] = found["iterations"]
        self.assertLess(max(counts[m] for m in ["amg", "chebyshev", "gauss-seidel"]), counts["none"])

    def test_complex_systems(self):
        random.seed(1)
        b = [complex(random.random(), random.random()) for _ in range(200)]
        for entries, solver in [(chain(200, -1.0, 2.5, -1.0), "cg"),
                                (chain(200, -1 + 0.5j, 2.5, -1 - 0.5j), "cg"),
                                (chain(200, -1 + 0.5j, 2.5, -1 + 0.5j), "gmres")]:
            with self.subTest(entries[1]):
                self.assertEqual(self.solved_entries(entries, "--no-direct", b=b, ranks=2)["solver"], solver)

    def test_an_indefinite_matrix_goes_on_with_gmres(self):
        entries = [(i, j, -v if i == j and i % 2 else v) for i, j, v in chain(3000, 1.0, 3.0, 1.0)]
        found = self.solved_entries(entries, ranks=2)
        self.assertEqual(found["solver"], "gmres")
        self.assertIn("GMRES", " ".join(found["notes"]))
        found = self.run_json("solve", self.folder / "a.mtx", "--solver", "cg", status=1)
        self.assertRegex(found["status"], "^indefinite")

    def test_a_small_indefinite_matrix_is_inverted_whole(self):
        for rows in [[[1, 0], [0, -2]], [[1, 2j], [-2j, 1]], [[1, 1, 1], [1, 1, -1], [1, -1, 1]]]:
            with self.subTest(rows):
                entries = [(i, j, v) for i, row in enumerate(rows) for j, v in enumerate(row)]
                self.assertLessEqual(self.solved_entries(entries)["iterations"], 3)  # in float

    def test_a_zero_diagonal_is_solved_without_amg(self):
        entries = [(i, i ^ 1, 1.0 + i % 3) for i in range(20)]
        found = self.solved_entries(entries, ranks=2)
        self.assertIn("diagonal", " ".join(found["notes"]))
        self.assert_refused(["solve", self.folder / "a.mtx", "--preconditioner", "amg"], "diagonal")

    def test_cg_refuses_a_matrix_that_is_not_hermitian(self):
        path = self.write_matrix("a.mtx", 50, 50, chain(50, -1.5, 3.0, -0.5))
        self.assert_refused(["solve", path, "--solver", "cg"], "Hermitian", "gmres")

    def test_singular_systems(self):
        laplacian = [(i, j, 1.0 if i == j and i in (0, 99) else v)
                     for i, j, v in chain(100, -1.0, 2.0, -1.0)]
        self.assertEqual(self.solved_entries(laplacian, ranks=2)["nullspace_dimension"], 1)
        found = self.run_json("solve", self.folder / "a.mtx", "--rhs",
                              self.write_array("b.mtx", [1.0] * 100), status=1)
        self.assertIn("inconsistent", found["status"])

    def test_the_first_guess_is_used_in_the_users_numbering(self):
        exact = self.write_array("x0.mtx", default_x(400))
        found = self.solved("poisson5:20", "--x0", exact, "--reorder", "rcm", ranks=3)
        self.assertEqual(found["iterations"], 0)

    def test_gallery_elasticity_uses_its_coordinates(self):
        plain = self.solved("elasticity:7")
        reordered = self.solved("elasticity:7", "--reorder", "rcm", ranks=4)
        for found in [plain, reordered]:
            self.assertEqual((found["amg"]["block_size"], found["amg"]["modes"]), (3, 6))
        self.assertLessEqual(reordered["iterations"], 1.2 * plain["iterations"] + 2)

    def test_options_reach_the_library(self):
        found = self.run_json("solve", "--set", "max_levels=2", "poisson5:40", "--rtol", "1e-3",
                              "--set", "precision=full", "--block-size", 2)
        self.assertEqual(len(found["levels"]), 2)
        self.assertEqual((found["amg"]["single_precision"], found["amg"]["block_size"]), (False, 2))
        self.assertTrue(1e-8 < found["relative_residual"] <= 1e-3)

    def test_the_transpose(self):
        entries = chain(300, -1.5, 2.5, -0.5)
        b = [float(i % 5) for i in range(300)]
        self.run_json("solve", self.write_matrix("a.mtx", 300, 300, entries), "--trans", "T", "--rhs",
                      self.write_array("b.mtx", b), "--out", self.folder / "x.mtx", ranks=2)
        flipped = [(j, i, value) for i, j, value in entries]
        self.assertLess(relative_error(product(300, flipped, read_array(self.folder / "x.mtx")), b), 1e-8)

    def test_not_converging_exits_1_and_says_why(self):
        found = self.run_json("solve", "poisson5:60", "--max-iterations", 2, ranks=2, status=1)
        self.assertEqual((found["status"], found["iterations"]), ("iteration_limit", 2))
        self.assertGreater(found["relative_residual"], 1e-8)
        self.assertIn("iteration limit", found["reason"])

    def test_an_overflowing_preconditioner_is_named(self):
        path = self.write_matrix("a.mtx", 900, 900, chain(900, -10.0, 1.0, 3.0))
        found = self.run_json("solve", path, "--preconditioner", "gauss-seidel", status=1)
        self.assertEqual(found["status"], "non_finite")
        self.assertIn("preconditioner probably overflowed", found["advice"])

    def test_shapes_that_do_not_fit(self):
        self.assert_refused(["solve", self.write_matrix("a.mtx", 2, 3, [(0, 0, 1.0)])], "square")
        nodes = self.write_array("c.mtx", [0.0] * 14, cols=2)
        self.assert_refused(["solve", "poisson5:4", "--coordinates", nodes], "c.mtx", "7 nodes")
        self.assert_refused(["solve", "poisson5:4", "--modes", nodes], "c.mtx", "16 rows")

    def test_the_summary(self):
        summary = launch("solve", "poisson7:12", "--no-direct", "--threads", 1, ranks=2).stdout
        for phrase in ["1,728 x 1,728", "2 ranks x 1 thread", "bra on a 2x1 grid", "Coarsening",
                       "b = A x, with x_i = 1 + (i mod 7)/8", "Levels", "converged after", "setup"]:
            self.assertEqual(summary.count(phrase), 1, phrase)
