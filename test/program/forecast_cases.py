import random

from harness import ProgramCase, launch, reorderings


class Forecast(ProgramCase):
    def forecast(self, *arguments, ranks):
        return self.run_json("forecast", *arguments, "--ranks", ranks, reported_ranks=ranks)

    def assert_as_launched(self, matrix, options, ranks):
        with self.subTest(options):
            arguments = [matrix, "--ranks-per-node", 2, *options.split()]
            seen = self.forecast(*arguments, ranks=ranks)
            run = self.run_json("spmv", *arguments, ranks=ranks)
            for key in ["traffic", "composition", "nodes", "nnz"]:
                self.assertEqual(seen[key], run[key])

    def test_counts_equal_a_launched_runs(self):
        for partitioner, transport in [("bra", "put"), ("bca", "tap-get"), ("bba", "get"),
                                       ("bba-aligned --grid 1x4", "tap-collective"),
                                       ("summa", "tap-put")]:
            self.assert_as_launched("nas:S", f"--partitioner {partitioner} --transport {transport}", 4)

    def test_rows_are_shared_as_in_a_launched_run(self):
        self.assert_as_launched("elasticity:4", "", 5)
        random.seed(2)
        path = self.write_matrix("a.mtx", 90, 90, [(i, random.randrange(90), 1j)
                                                   for i in range(90) for _ in range(i % 7)])
        self.assert_as_launched(path, "--reorder rcm --balance nonzeros", 3)
        if "metis" in reorderings():
            self.assert_as_launched(path, "--reorder metis", 3)

    def test_compositions_are_ranked_unless_one_is_named(self):
        # 50 strips of two lines: each of 49 borders is crossed both ways by 100 values.
        found = self.forecast("poisson5:100", "--ranks-per-node", 10, ranks=50)
        self.assertEqual(found["traffic"], {"messages_max": 2, "words_max": 200, "messages": 98,
                                            "words": 9800, "internode_messages": 8,
                                            "internode_words": 800})
        times = [entry["modelled"]["seconds"] for entry in found["ranking"]]
        self.assertEqual((len(times), times), (10, sorted(times)))
        self.assertNotIn("ranking", self.forecast("poisson5:9", "--transport", "p2p", ranks=2))
        summary = launch("forecast", "poisson5:100", "--ranks", 50, ranks=2).stdout
        for phrase in ["98 messages and 9,800 words", "nominal cluster", "share one node"]:
            self.assertIn(phrase, summary)

    def test_a_calibration_serves_the_forecast_and_the_automatic_transport(self):
        saved = self.folder / "machine.txt"
        found = self.run_json("calibrate", "--out", saved, "--ranks-per-node", 2, "--repeats", 1,
                              ranks=4, keys={"ranks", "threads"})["machine"]
        self.assertTrue(found["node"]["measured"] and found["network"]["measured"])
        self.assertGreater(found["network"]["rendezvous"]["alpha"] + found["network"]["rendezvous"]["beta"], 0)
        seen = self.forecast("poisson5:9", "--ranks-per-node", 2, "--machine", saved, ranks=4)
        self.assertEqual(seen["notes"], [])
        self.assertAlmostEqual(seen["modelled"]["local_seconds"] / seen["nnz_max"] / found["nonzero"], 1)

        lines = ["injection.alpha 1" if line.startswith("injection.alpha") else line
                 for line in saved.read_text("utf-8").splitlines()]
        saved.write_text("\n".join(lines), "utf-8")
        solved = self.run_json("solve", "poisson7:12", "--transport", "automatic", "--machine", saved,
                               "--reorder", "rcm", "--ranks-per-node", 4, ranks=8)
        self.assertEqual({level["traffic"]["internode_messages"] for level in solved["levels"]} - {0},
                         {2})

    def test_mistakes_are_named(self):
        other = self.write_array("x.mtx", [1.0])
        for line, phrase in [("forecast poisson5:3", "--ranks is required"),
                             ("forecast poisson5:3 --ranks 2000000000", "1 to 1048576 ranks"),
                             ("forecast poisson5:3 --ranks 6 --partitioner bba --grid 2x2", "6 ranks"),
                             ("forecast poisson5:3 --ranks 2 --machine absent.txt", "cannot open"),
                             (f"spmv poisson5:3 --machine {other}", "x.mtx, line 2: expected"),
                             (f"calibrate --out {self.folder}", "cannot write"),
                             (f"calibrate --out {other} --nodes-per-switch 1", "nodes_per_switch")]:
            with self.subTest(line):
                self.assert_refused(line.split(), phrase)
