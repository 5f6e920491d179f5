from harness import ProgramCase

ZETA = {"S": 8.5971775078648, "W": 10.362595087124}
NNZ = {"S": 78148, "W": 508402}


class Nas(ProgramCase):
    def verify(self, size, ranks, options):
        found = self.run_json("nas", size, *options.split(), ranks=ranks)
        self.assertAlmostEqual(found["zeta"] / ZETA[size.upper()], 1, delta=1e-10)
        self.assertIs(found["verified"], True)
        self.assertEqual(found["nnz"], NNZ[size.upper()])
        return found

    def test_zeta_on_several_compositions(self):
        for size, ranks, options in [
                ("s", 1, "--threads 2 --schedule ibee --storage csc"),
                ("S", 3, "--partitioner bca --transport get --storage sliced"),
                ("S", 4, "--partitioner summa --transport tap-put --ranks-per-node 2"),
                ("S", 6, "--partitioner bba-aligned --grid 2x3 --reorder rcm --balance nonzeros"),
                ("W", 2, "--transport put --storage csr --schedule block-cyclic"),
                ("W", 4, "--partitioner bba --transport collective --schedule block")]:
            with self.subTest(size=size, ranks=ranks, options=options):
                self.verify(size, ranks, options)

    def test_rate_and_phases(self):
        found = self.verify("S", 4, "--partitioner bba --phases")
        operations = 2 * 15 * 1400 * (3 + 56 + 25 * (5 + 56) + 3)
        self.assertAlmostEqual(found["mops"] * 1e6 * found["solve_seconds"] / operations, 1)
        phases = found["phases"]
        self.assertEqual(list(phases), ["local", "transpose", "expand", "fold"])
        for phase in phases.values():
            self.assertTrue(0 < phase["mean_seconds"] <= phase["max_seconds"])
        self.assertLess(sum(p["mean_seconds"] for p in phases.values()), found["solve_seconds"])

    def test_unknown_class(self):
        self.assert_refused(["nas", "Q"], "S, W, A, B, C", "'Q'")
