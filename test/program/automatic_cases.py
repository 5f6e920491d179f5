"""What `solve` chooses by itself, and the flags that tell it more."""

import random

from harness import MATRICES, launch, needs_shared, product, read_array, read_entries, relative_error
from solve_cases import SolveCase, chain

CORPUS = MATRICES.parent / "corpus"


def in_corpus(name):
    [path] = CORPUS.glob(f"{name}.mtx*")
    return path


def bordered_chain(n):
    """A chain whose even unknowns are tied in pairs by multipliers."""
    ties = [(n + k // 4, k + step, 1.0 - step) for k in range(0, n - 2, 4) for step in (0, 2)]
    return sorted(chain(n, -1.0, 2.5, -1.0) + ties + [(j, i, value) for i, j, value in ties])


def edges_of_a_square(n):
    """Yee's curl curl + 0.01 on n x n vertices, and the discrete gradient."""
    ends = [(v, v + step) for v in range(n * n) for step in (1, n) if (v % n if step == 1 else v // n) < n - 1]
    edge = {pair: e for e, pair in enumerate(ends)}
    a = {(e, e): 0.01 for e in edge.values()}
    for v in (v for v in range(n * n - n) if v % n < n - 1):
        face = {edge[v, v + 1]: 1, edge[v + 1, v + n + 1]: 1, edge[v + n, v + n + 1]: -1, edge[v, v + n]: -1}
        for i, j in ((i, j) for i in face for j in face):
            a[i, j] = a.get((i, j), 0.0) + face[i] * face[j]
    return (sorted((i, j, value) for (i, j), value in a.items()),
            [(e, v, sign) for e, pair in enumerate(ends) for v, sign in zip(pair, (-1.0, 1.0))])


@needs_shared
class Corpus(SolveCase):
    def test_each_kind_is_solved_with_and_without_the_direct_solver(self):
        for name in ["sherman5", "stokes_th", "hangGlider_2", "rdb3200l", "helmholtz_2D"]:
            entries = read_entries(in_corpus(name))[2]
            for flags in [[], ["--no-direct"]]:
                with self.subTest(name, flags=flags):
                    found = self.solved(in_corpus(name), *flags, ranks=2, entries=entries)
                    self.assertEqual(sum(a["iterations"] for a in found["attempts"]), found["iterations"])
                    self.assertEqual(found["attempts"][-1]["preconditioner"], found["preconditioner"])
                    self.assertFalse(flags and "direct" in [a["preconditioner"] for a in found["attempts"]])

    def test_a_failure_says_which_test_it_failed(self):
        done = launch("solve", in_corpus("stokes_th"), "--max-iterations", 3, "--no-direct")
        self.assertEqual(done.returncode, 1)
        self.assertIn("--max-iterations", done.stdout)
        self.assertNotIn("--rtol", done.stdout)


class Hints(SolveCase):
    def test_several_right_sides_give_as_many_columns(self):
        n, columns = 400, 9
        place = random.Random(1).sample(range(n), n)
        entries = sorted((place[i], place[j], value) for i, j, value in chain(n, -1.0, 2.01, -1.0))
        values = random.Random(2)
        b = [values.uniform(-1, 1) * 10.0**(k // n) for k in range(n * columns)]
        self.run_json("solve", self.write_matrix("a.mtx", n, n, entries),
                      "--rhs", self.write_array("b.mtx", b, columns), "--out", self.folder / "x.mtx", ranks=2)
        x = read_array(self.folder / "x.mtx")
        self.assertEqual(len(x), len(b))
        for at in range(0, len(b), n):
            self.assertLessEqual(relative_error(product(n, entries, x[at:at + n]), b[at:at + n]), 1.001e-8)

    def test_an_absolute_tolerance_stops_sooner(self):
        usual = self.run_json("solve", "poisson5:60")
        self.assertLess(self.run_json("solve", "poisson5:60", "--atol", 0.1)["iterations"], usual["iterations"])

    def test_fields_are_found_or_given(self):
        entries = bordered_chain(400)
        fields = [0] * 400 + [1] * 100
        for flags in [[], ["--fields", self.write_array("fields.mtx", fields)]]:
            found = self.solved_entries(entries, "--no-direct", *flags, ranks=3)
            self.assertEqual(found["preconditioner"], "field-split")
        fields[7] = -1
        self.assert_refused(["solve", self.folder / "a.mtx", "--fields", self.write_array("bad.mtx", fields)],
                            "row", ranks=3)

    def test_a_gradient_brings_ams(self):
        n = 30
        entries, gradient = edges_of_a_square(n)
        places = [float(v % n) for v in range(n * n)] + [float(v // n) for v in range(n * n)]
        g = self.write_matrix("g.mtx", len(gradient) // 2, n * n, gradient)
        found = self.solved_entries(entries, "--gradient", g, "--no-direct",
                                    "--coordinates", self.write_array("xy.mtx", places, 2), ranks=2)
        self.assertEqual((found["solver"], found["preconditioner"]), ("cg", "ams"))
        self.assertLessEqual(found["iterations"], 25)
