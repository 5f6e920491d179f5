import random

from harness import ProgramCase, read_array, relative_error, reorderings

SIDE = 48
POINTS = SIDE * SIDE


def laplacian(number):
    """The 5-point stencil, with point k in row number[k]."""
    return [(number[SIDE * y + x], number[SIDE * (y + dy) + x + dx], -1.0 if dx or dy else 4.0)
            for y in range(SIDE) for x in range(SIDE) for dx, dy in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
            if 0 <= x + dx < SIDE and 0 <= y + dy < SIDE]


class Reorder(ProgramCase):
    def setUp(self):
        super().setUp()
        self.number = random.Random(1).sample(range(POINTS), POINTS)
        self.shuffled = self.write_matrix("shuffled.mtx", POINTS, POINTS, laplacian(self.number))

    def need_ptscotch(self):
        if "ptscotch" not in reorderings():
            self.assert_refused(["info", "poisson5:2", "--reorder", "ptscotch"], "without PT-Scotch", "libptscotch-dev")
            self.skipTest("built without PT-Scotch")

    def solve(self, matrix, b, *options, ranks):
        out = self.folder / "x.mtx"
        found = self.run_json("solve", matrix, "--rhs", self.write_array("b.mtx", b), "--out", out,
                              "--rtol", 1e-11, *options, ranks=ranks)
        return found, read_array(out)

    def test_each_reordering_ends_the_advice_and_keeps_the_users_numbering(self):
        plain = self.write_matrix("plain.mtx", POINTS, POINTS, laplacian(range(POINTS)))
        found, expected = self.solve(plain, [float(number % 11) for number in self.number], ranks=3)
        self.assertNotIn("advice", found)
        for name in ["none", *reorderings()]:
            with self.subTest(name):
                found, x = self.solve(self.shuffled, [float(i % 11) for i in range(POINTS)], "--reorder", name, ranks=3)
                self.assertLess(relative_error([x[number] for number in self.number], expected), 1e-8)
                if name == "none":
                    self.assertRegex(found["advice"], f"768 rows .* 2 other ranks.* Try --reorder {reorderings()[0]}")
                else:
                    self.assertNotIn("advice", found)
                    self.assertLessEqual(found["levels"][0]["traffic"]["words"], 4 * SIDE)  # as for strips

    def test_a_forecast_advises_where_a_partition_helps(self):
        found = self.run_json("forecast", self.shuffled, "--ranks", 16, reported_ranks=16)
        ghosts = round(found["traffic"]["words"] / 16)
        self.assertIn(f"144 rows needs {ghosts} entries of x from 15 other ranks", found["advice"])
        for matrix in ["poisson7:10", "nas:S"]:
            self.assertNotIn("advice", self.run_json("forecast", matrix, "--ranks", 16, reported_ranks=16))

    def test_a_forecast_with_ptscotch_is_near_that_of_boxes(self):
        self.need_ptscotch()
        found = self.run_json("forecast", self.shuffled, "--ranks", 16, "--reorder", "ptscotch", reported_ranks=16)
        self.assertLessEqual(found["traffic"]["words"], 1.2 * 12 * SIDE)
        self.assertNotIn("advice", found)

    def test_ptscotch_keeps_nodes_whole(self):
        self.need_ptscotch()
        plain = self.run_json("solve", "elasticity:7")
        found = self.run_json("solve", "elasticity:7", "--reorder", "ptscotch", ranks=4)
        self.assertEqual((found["amg"]["block_size"], found["amg"]["modes"]), (3, 6))
        self.assertLessEqual(found["iterations"], 1.2 * plain["iterations"] + 2)
