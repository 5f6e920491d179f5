import random

from harness import ProgramCase, default_x, launch, product, read_array, relative_error, reorderings


def random_entries(rows, cols, value):
    return [(i, random.randrange(cols), value()) for i in range(rows) for _ in range(4)]


def random_complex():
    return complex(random.random(), random.random())


class Spmv(ProgramCase):
    def setUp(self):
        super().setUp()
        random.seed(1)

    def check_product(self, shape, entries, x, options="", ranks=1):
        out = self.folder / "y.mtx"
        arguments = [self.write_matrix("a.mtx", *shape, entries), "--out", out, *options.split()]
        if "--transpose" in options:
            shape, entries = shape[::-1], [(j, i, value) for i, j, value in entries]
        if x is not None:
            arguments += ["--x", self.write_array("x.mtx", x)]
        found = self.run_json("spmv", *arguments, ranks=ranks)
        expected = product(shape[0], entries, x or default_x(shape[1]))
        self.assertLess(relative_error(read_array(out), expected), 1e-14)
        return found

    def test_files_stay_in_the_users_numbering(self):
        entries = random_entries(61, 61, random.random)
        x = [random.random() for _ in range(61)]
        for given, options in [(None, "--reorder rcm"), (x, "--balance nonzeros --storage csc"),
                               (x, "--reorder rcm --balance nonzeros --transpose --partitioner bba")]:
            with self.subTest(options):
                self.check_product((61, 61), entries, given, options, ranks=3)

    def test_metis(self):
        if "metis" not in reorderings():
            self.skipTest("built without METIS")
        label = random.sample(range(200), 200)
        ring = [(label[i], label[(i + d) % 200], random.random()) for i in range(200) for d in (-1, 1)]
        found = self.check_product((200, 200), ring, None, "--reorder metis", ranks=2)
        self.assertLessEqual(found["traffic"]["words"], 12)

    def test_rectangular_and_transposed(self):
        entries = random_entries(23, 40, random.random)
        self.check_product((23, 40), entries, None, "--partitioner bca --balance nonzeros", ranks=3)
        self.check_product((23, 40), entries, None, "--transpose --partitioner summa", ranks=4)

    def test_more_ranks_than_rows(self):
        self.check_product((2, 2), [(0, 1, 2.0), (1, 0, 3.0)], [1.0, 5.0], "--reorder rcm", ranks=4)

    def test_complex_values_on_either_side(self):
        real, both = random_entries(9, 7, random.random), random_entries(9, 7, random_complex)
        self.check_product((9, 7), real, [random_complex() for _ in range(7)], ranks=2)
        self.check_product((9, 7), both, [random.random() for _ in range(9)], "--transpose")

    def test_traffic_of_strips(self):
        # Four strips of a 20 x 20 grid: each of three borders is crossed both ways by 20 values.
        found = self.run_json("spmv", "poisson5:20", "--ranks-per-node", 2, ranks=4)
        self.assertEqual(found["traffic"], {"messages_max": 2, "words_max": 40, "messages": 6,
                                            "words": 120, "internode_messages": 2,
                                            "internode_words": 40})

    def test_tap_sends_one_message_for_each_pair_of_nodes(self):
        for transport, messages in [("p2p", 8), ("tap", 2), ("tap-collective", 2), ("tap-get", 2)]:
            with self.subTest(transport):
                found = self.run_json("spmv", "nas:S", "--transport", transport,
                                      "--ranks-per-node", 2, ranks=4)
                self.assertEqual(found["traffic"]["internode_messages"], messages)

    def test_time_is_reported_on_request(self):
        self.assertNotIn("product_seconds", self.run_json("spmv", "poisson5:20"))
        found = self.run_json("spmv", "poisson5:20", "--time", "--phases", ranks=2)
        self.assertAlmostEqual(found["gflops"] * 1e9 * found["product_seconds"] / found["nnz"], 2)
        self.assertGreater(found["phases"]["expand"]["max_seconds"], 0)

    def test_the_summary_names_the_default_vector(self):
        self.assertIn("x_i = 1 + (i mod 7)/8", launch("spmv", "poisson5:3").stdout)
