import math
import re

from harness import MATRICES, SHARED, ProgramCase, launch, needs_shared, read_array, reference

FORMS = SHARED / "forms"


class Info(ProgramCase):
    @needs_shared
    def test_sizes_and_norms_match_the_reference(self):
        files = {name: facts for name, facts in reference().items() if ".mtx" in name}
        self.assertGreaterEqual(len(files), 25)
        for k, (name, facts) in enumerate(files.items()):
            with self.subTest(name):
                found = self.run_json("info", MATRICES / name, ranks=3 if k % 4 == 0 else 1)
                for key in ["rows", "cols", "nnz", "explicit_zeros", "complex"]:
                    self.assertEqual(found[key], facts[key], key)
                self.assertAlmostEqual(found["frobenius_norm"] / facts["frobenius"], 1, delta=1e-11)

    def test_the_norm_neither_overflows_nor_underflows(self):
        for scale in [1e-200, 1e200]:
            path = self.write_matrix("a.mtx", 2, 3, [(0, 0, 3 * scale), (1, 2, 4 * scale)])
            self.assertAlmostEqual(self.run_json("info", path)["frobenius_norm"] / scale, 5)

    def test_a_gallery_matrix(self):
        found = self.run_json("info", "poisson5:10", ranks=2)
        self.assertEqual((found["rows"], found["nnz"]), (100, 460))
        self.assertEqual((found["shortest_row"], found["longest_row"]), (3, 5))
        self.assertAlmostEqual(found["frobenius_norm"], math.sqrt(100 * 16 + 360))

    def test_troubles_are_diagnosed(self):
        self.assertEqual(self.run_json("info", "poisson5:4")["diagnosis"]["findings"], [])
        path = self.write_matrix("a.mtx", 3, 3, [(0, 0, 1.0), (1, 1, -1.0), (2, 0, 1.0)])
        found = self.run_json("info", path, ranks=2)["diagnosis"]
        self.assertEqual([found[key] for key in ["hermitian", "positive_diagonals",
                                                 "negative_diagonals", "zero_diagonals"]],
                         [False, 1, 1, 1])
        self.assertIn("The diagonal is zero in 1 row", launch("info", path).stdout)

    def test_a_matrix_from_a_pipe(self):
        text = self.write_matrix("a.mtx", 2, 3, [(0, 0, 3.0), (1, 2, 4.0)]).read_text("utf-8")
        found = self.run_json("info", "/dev/stdin", input=text)
        self.assertEqual((found["rows"], found["cols"], found["frobenius_norm"]), (2, 3, 5))


@needs_shared
class Forms(ProgramCase):
    def test_every_good_form_is_the_same_matrix(self):
        files = sorted((FORMS / "ok").iterdir())
        self.assertGreaterEqual(len(files), 30)
        for k, path in enumerate(files):
            with self.subTest(path.name):
                out = self.folder / f"{k}.mtx"
                self.run_json("spmv", path, "--out", out, ranks=2 if k % 8 == 0 else 1)
                self.assertEqual(read_array(out), [6.125, 8.75, 10.125, 7.5, 21.375])

    def test_every_bad_form_is_refused_with_its_line(self):
        table = (FORMS / "README.md").read_text("utf-8").split("## bad")[1]
        lines = dict(re.findall(r"^\| (\S+\.\S+) \| ([^|]+) \|", table, re.MULTILINE))
        self.assertEqual(set(lines), {path.name for path in (FORMS / "bad").iterdir()})
        for k, (name, expected) in enumerate(lines.items()):
            with self.subTest(name):
                done = launch("solve", FORMS / "bad" / name, "--json", ranks=3 if k % 8 == 0 else 1)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertRegex(done.stderr, rf"\Asparloom: .*{re.escape(name)}.*: .+\n\Z")
                if "none" not in expected:
                    numbers = "|".join(re.findall(r"\d+", expected))
                    self.assertRegex(done.stderr, rf", line ({numbers}):")
