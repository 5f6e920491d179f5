"""The commands gemm, spmm, pagerank and svd."""

from math import cos, pi

from harness import (MATRICES, ProgramCase, launch, needs_shared, product, read_array, reference,
                     relative_error)


def numbers(count, unit=1.0):
    return [(k * k % 11 - 5) * unit + k % 3 for k in range(count)]


def times(rows, entries, x, cols):
    """Of arrays that come column by column."""
    inner = len(x) // cols
    return [y for c in range(cols) for y in product(rows, entries, x[c * inner:(c + 1) * inner])]


class Products(ProgramCase):
    def test_gemm_of_files(self):
        out = self.folder / "c.mtx"
        for ranks, unit, options in [(1, 1.0, ""), (2, 1j, "--grid 1x2 --block 2 --variant overlapped"),
                                     (6, 1.0, "--grid 2x3 --block 3 --panel 6 --transport put")]:
            with self.subTest(ranks=ranks):
                a, b = numbers(7 * 13), numbers(13 * 5, unit)
                found = self.run_json("gemm", self.write_array("a.mtx", a, 13),
                                      self.write_array("b.mtx", b, 5), "--out", out,
                                      *options.split(), ranks=ranks)
                self.assertEqual((found["rows"], found["cols"]), (7, 5))
                entries = [(k % 7, k // 7, value) for k, value in enumerate(a)]
                self.assertEqual(read_array(out), times(7, entries, b, 5))

    def test_gemm_of_a_size_is_the_same_on_any_grid(self):
        one, four = (self.run_json("gemm", "--size", 150, ranks=ranks) for ranks in (1, 4))
        self.assertAlmostEqual(one["c_norm"] / four["c_norm"], 1, delta=1e-13)
        self.assertAlmostEqual(four["gflops"] * four["product_seconds"], 2e-9 * 150**3)

    def test_spmm(self):
        out = self.folder / "y.mtx"
        entries = [(i, (i * k) % 20, i - 2.0 * k) for i in range(20) for k in range(4)]
        for ranks, unit, options in [(1, 1j, ""), (4, 1.0, "--partitioner bba --reorder rcm")]:
            with self.subTest(ranks=ranks):
                x = numbers(20 * 9, unit)
                self.run_json("spmm", self.write_matrix("a.mtx", 20, 20, entries), "--x",
                              self.write_array("x.mtx", x, 9), "--out", out, *options.split(),
                              ranks=ranks)
                self.assertEqual(read_array(out), times(20, entries, x, 9))

    def test_refusals(self):
        a = self.write_array("a.mtx", numbers(6), 3)
        self.assert_refused(["gemm", a, a], "2 x 3", "as many columns", ranks=2)
        self.assert_refused(["gemm", "--size", 8, "--grid", "2x2"], "2 x 2", "3 ranks", ranks=3)
        self.assert_refused(["gemm", a], "--size")
        self.assert_refused(["gemm", "--size", 2000000000], "GB")
        self.assert_refused(["spmm", a, "--x", a], "2 x 3", "3 rows are needed", ranks=2)
        self.assert_refused(["spmm", a], "--x")
        self.assert_refused(["svd", a, "--count", 3], "2 x 3 matrix has 2", ranks=2)
        self.assert_refused(["svd", a], "--count")
        self.assert_refused(["pagerank", a], "2 x 3", "square", ranks=2)


class PageRank(ProgramCase):
    def test_options(self):
        graph, out, ids = (self.folder / name for name in ("g.txt", "out.mtx", "ids.mtx"))
        graph.write_text("# from to weight\n7 20 3\n7 5 1\n")
        found = self.run_json("pagerank", graph, "--used-ids-only", "--weighted", "--damping", 0.5,
                              "--personalisation", self.write_array("p.mtx", [0.0, 2.0, 0.0]),
                              "--out", out, "--out-ids", ids, "--reorder", "rcm", ranks=4)
        self.assertEqual([node["node"] for node in found["top"]], [7, 20, 5])
        self.assertEqual(read_array(ids), [5, 7, 20])
        self.assertLess(relative_error(read_array(out), [1 / 12, 2 / 3, 1 / 4]), 1e-9)
        self.assertEqual(self.run_json("pagerank", graph, "--undirected")["nnz"], 4)
        self.assertRegex(launch("pagerank", graph, "--top", 1).stdout, r"21 nodes(.|\n)* 5  0\.06")
        self.assert_refused(["pagerank", graph, "--damping", "high"], "--damping", "not a number")
        graph.write_text("7 20 -3\n")
        self.assert_refused(["pagerank", graph, "--weighted"], "node 7", "negative", ranks=2)

    def test_unconverged_scores_are_not_written(self):
        out = self.folder / "out.mtx"
        found = self.run_json("pagerank", "rmat:6", "--max-iterations", 2, "--out", out, status=1)
        self.assertEqual((found["status"], out.exists()), ("iteration_limit", False))

    @needs_shared
    def test_reference(self):
        name = "web-Google_10k.txt.gz"
        found = self.run_json("pagerank", MATRICES / name, "--top", 5, ranks=2)
        self.assertEqual(found["rows"], reference()[name]["rows"])
        for ours, known in zip(found["top"], reference()[name]["pagerank_top5"], strict=True):
            self.assertEqual(ours["node"], known["node"])
            self.assertAlmostEqual(ours["score"], known["score"], delta=1e-10)


class Svd(ProgramCase):
    def test_triplets_of_a_complex_difference_matrix(self):
        entries = [(j + k, j, (1 - 2 * k) * 1j) for j in range(60) for k in range(2)]
        left, right = self.folder / "u.mtx", self.folder / "v.mtx"
        found = self.run_json("svd", self.write_matrix("a.mtx", 61, 60, entries), "--count", 2,
                              "--left", left, "--right", right, ranks=2)
        values = [2 * cos(k * pi / 122) for k in (1, 2)]
        self.assertLess(relative_error(found["singular_values"], values), 1e-12)
        scaled = [values[k // 61] * u for k, u in enumerate(read_array(left))]
        self.assertLess(relative_error(times(61, entries, read_array(right), 2), scaled), 1e-10)

    @needs_shared
    def test_reference(self):
        name = "bibd_49_3.mtx.gz"
        found = self.run_json("svd", MATRICES / name, "--count", 5, "--partitioner", "bca", ranks=3)
        known = reference()[name]["singular_values"]
        self.assertLess(relative_error(found["singular_values"], known), 1e-12)
