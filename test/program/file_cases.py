import json

from harness import ProgramCase, launch, read_array


class Files(ProgramCase):
    def save(self, name, text):
        (self.folder / name).write_text(text, "utf-8")
        return self.folder / name

    def test_every_dense_file_may_be_a_table(self):
        a = self.write_matrix("a.mtx", 2, 2, [(0, 0, 2.0), (1, 1, 4.0)])
        row = self.save("row.txt", "   6.0000000e+00   8.0000000e+00\n")
        table = self.save("table.csv", "x,y\n1,2\n3,4\n")
        out = self.folder / "out.mtx"
        for arguments, expected in [(["solve", a, "--rhs", row, "--x0", row], [3, 2]),
                                    (["spmv", a, "--x", row], [12, 32]),
                                    (["spmv", a, "--x", self.save("z.txt", " (1+2j)\n (0-1j)\n")], [2 + 4j, -4j]),
                                    (["spmm", a, "--x", table], [2, 12, 4, 16]),
                                    (["gemm", table, table], [7, 15, 10, 22])]:
            with self.subTest(arguments[0]):
                self.run_json(*arguments, "--out", out, ranks=2)
                for found, value in zip(read_array(out), expected, strict=True):
                    self.assertAlmostEqual(found, value)

    def test_a_table_may_come_through_a_pipe(self):
        found = self.run_json("spmv", "poisson5:1", "--x", "/dev/stdin", input="b\n2.5\n")
        self.assertEqual(found["y_norm"], 10)

    def test_a_dash_is_standard_output_and_moves_the_summary_aside(self):
        done = launch("spmv", "poisson5:1", "--out", "-", "--json", cwd=self.folder)
        self.assertEqual(done.stdout, "%%MatrixMarket matrix array real general\n1 1\n4\n")
        self.assertEqual(json.loads(done.stderr)["y_norm"], 4)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assert_refused(["solve", "poisson5:2", "--out", "-", "--report", "-"], "cannot both")

    def test_the_report_outlives_a_failure_to_write_x(self):
        page = self.folder / "report.html"
        self.assert_refused(["solve", "poisson5:4", "--out", "/dev/full", "--report", page],
                            "/dev/full: cannot write", ranks=2)
        self.assertIn("/dev/full: cannot write", page.read_text("utf-8"))

    def test_results_that_belong_together_are_replaced_together(self):
        old = self.save("old.mtx", "precious")
        for arguments in [["svd", "poisson5:3", "--count", 1, "--left", old, "--right"],
                          ["pagerank", "rmat:3", "--out-ids", old, "--out"]]:
            with self.subTest(arguments[0]):
                self.assert_refused([*arguments, "/dev/full"], "/dev/full: cannot write")
                self.assertEqual(old.read_text("utf-8"), "precious")
