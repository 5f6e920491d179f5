"""The plug-in, loaded by a PETSc program that knows nothing of it."""

import os
import re

from layer import HERE, Layer


class Petsc(Layer):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        [cls.plugin] = cls.prefix.glob("**/libsparloom_petsc.so")
        cls.script(f"cc {HERE}/petsc_client.c $(pkg-config --cflags --libs PETSc ompi) $LDFLAGS -o client")

    def client(self, options, ranks=2, **more):
        launcher = f"mpirun -n {ranks}" if ranks > 1 else ""
        ours = "" if "-pc_type fieldsplit" in options else "-pc_type sparloom -pc_sparloom_direct 0"
        return self.script(f"{launcher} ./client -dll_append {self.plugin} {ours} {options}", **more)

    def solved(self, options, *shown, most=25, ranks=2, within=1e-6):
        """The iterations of each solve. -ksp_view must have the `shown`."""
        said = self.client(f"{options} -ksp_view -options_left -malloc_dump", ranks)
        solves = [(int(count), float(error)) for count, error in re.findall(r"iterations (\d+) error (\S+)", said)]
        self.assertTrue(solves and all(count <= most and error < within for count, error in solves), said)
        for words in ["type: sparloom", "There are no unused options", *shown]:
            self.assertIn(words, said)
        self.assertNotRegex(said, r"\d+ bytes")  # a leak
        return [count for count, _ in solves]

    def test_diffusion(self):
        self.solved("", "type amg, threads 1", "level 0: 2304 rows, 20164 nonzeros", "in full precision", ranks=1)
        self.solved("-ksp_type cg -pc_sparloom_threads 2", "threads 2", "in single")

    def test_new_values_update_and_a_new_pattern_rebuilds(self):
        self.solved("-steps 4", "setups 1, updates 2", "setups 2, updates 2")
        self.solved("-steps 3 -pc_sparloom_type ilu", "type ilu", "setups 3, updates 0", most=200)

    def test_each_way_of_giving_the_geometry_saves_iterations(self):
        [without] = self.solved("-dof 2", "from PETSc: block size 2, fields 2\n", most=100)
        for options, shown in [("-hint modes", "near-nullspace 3"), ("-hint dm -dm_mat_type baij", "coordinates 2"),
                               ("-hint coordinates -dm_mat_type sbaij -mat_ignore_lower_triangular", "coordinates 2")]:
            with self.subTest(options):
                self.solved(f"-dof 2 {options}", shown, "modes 3", "setups 1, updates 0", most=without - 1)

    def test_a_nullspace(self):
        self.solved("-floating -ksp_type cg", "nullspace 1")
        self.solved("-floating -dof 2", "nullspace 3", "modes 3", most=40)

    def test_fields(self):
        for form, shown in [("nest", "fields 2"), ("sets", "fields 2"), ("plain", "from PETSc: block size 1\n")]:
            with self.subTest(form):
                self.solved(f"-saddle {form} -ksp_type fgmres", "type field_split", "setups 1,", shown,
                            most=100)
        self.solved("-dof 2 -hint dm -ksp_type fgmres -pc_sparloom_type field_split", "fields 2", most=100)

    def test_plain_gmres_gets_one_linear_map(self):
        """A cycle in float would leave errors above 1e-7."""
        for options in ["-saddle nest", "-ksp_type cg -method gmres",
                        "-dof 2 -hint modes -pc_sparloom_type cpr -ksp_gmres_restart 200",
                        "-pc_sparloom_max_levels 2 -pc_sparloom_coarse.type amg"]:
            with self.subTest(options):
                self.solved(f"{options} -ksp_rtol 1e-13", most=150, within=1e-9, ranks=1)

    def test_an_inner_solve_needs_a_flexible_method(self):
        inner = "-pc_sparloom_smoother.type gmres -pc_sparloom_smoother.max_iterations 3"
        self.solved(f"{inner} -method fgmres", "it varies", ranks=1)
        self.assertRegex(self.client(f"{inner} || echo refused", ranks=1), r"(?s)use the KSP type fgmres.*refused")

    def test_a_matrix_that_does_not_suit_is_a_reason_and_no_error(self):
        for value, ranks in ("nan", 2), ("0 -pc_sparloom_type amg", 1):
            with self.subTest(value):
                said = self.client(f"-steps 3 -spoil {value} -ksp_converged_reason -ksp_view", ranks)
                self.assertEqual(re.findall(r"solve .* due to (\w+)", said),
                                 ["CONVERGED_RTOL", "DIVERGED_PC_FAILED", "DIVERGED_PC_FAILED", "CONVERGED_RTOL"])
                self.assertRegex(said, "the setup failed: .*row 0")
                self.assertLess(float(said.split()[-1]), 1e-6)
        said = self.client("-steps 2 -spoil nan -ksp_error_if_not_converged || echo refused", ranks=1)
        self.assertRegex(said, r"(?s)PETSC ERROR: sparloom: .*row 0.*refused")

    def test_the_plan_chooses_and_transposes(self):
        self.solved("-wind 0.3 -transpose", "trial: ", most=150)
        self.solved("-wind 0.3 -ksp_type bicg", most=150)
        self.solved("-side 16 -pc_sparloom_direct 1 -transpose", "type direct", "the matrix is small", most=2)

    def test_the_ksp(self):
        self.solved("-ksp_type sparloom -pc_type ilu -steps 3", "last solve: cg with amg, converged", "in single")
        self.solved("-ksp_type sparloom -wind 0.3 -transpose", most=150)
        self.solved("-ksp_type sparloom -floating -dof 2", "nullspace 3", most=50)
        self.solved("-ksp_type sparloom -ksp_reuse_preconditioner -steps 2", "last solve: gmres", "setups 1,", most=40)
        said = self.client("-ksp_type sparloom -ksp_max_it 2 -ksp_monitor -ksp_converged_reason")
        self.assertRegex(said, r"(?s)0 KSP Residual.*1 KSP Residual.*2 KSP Residual.*DIVERGED_ITS iterations 2")
        for system in "", "-wind 0.3":
            said = self.client(f"-ksp_type sparloom -ksp_rtol 1e-4 -ksp_monitor_true_residual {system}")
            norms = re.findall(r"resid norm (\S+) true resid norm (\S+)", said)
            self.assertGreater(len(norms), 3)
            for shown, true in norms:
                self.assertTrue(0.3 < float(shown) / float(true) < 3, said)
        said = self.client("-ksp_type sparloom -steps 3 -spoil nan -ksp_converged_reason")
        self.assertEqual(said.count("DIVERGED_PC_FAILED"), 2)
        said = self.client("-ksp_type sparloom -help", ranks=1)
        for key in "pc_sparloom_strength", "pc_sparloom_drop_tolerance", "ksp_sparloom_history":
            self.assertIn(f"-{key} <", said)

    def test_a_program_for_the_ams_of_hypre_gets_ours(self):
        for method in "cg", "sparloom":
            self.solved(f"-edges -ksp_type {method}", "type ams", "gradient", most=40, ranks=1)

    def test_other_types_of_matrix(self):
        self.solved("-dm_mat_type aijperm")
        self.solved("-dm_mat_type dense -side 16 -steps 4", "setups 2, updates 2")

    def test_nothing_traps(self):
        """The setup tries Gauss-Seidel, which overflows."""
        self.client("-fp_trap -wind 1e3 -ksp_type fgmres -ksp_max_it 1", ranks=1)

    def test_inside_fieldsplit(self):
        self.solved("-dof 2 -pc_type fieldsplit -fieldsplit_0_pc_type sparloom -fieldsplit_1_pc_type sparloom "
                    "-fieldsplit_1_pc_sparloom_max_levels 2 -fieldsplit_1_pc_sparloom_coarse.type ilu",
                    "level 0: 2304 rows", "option coarse.type=ilu", most=150)

    def test_a_bad_option_is_an_error_of_petsc(self):
        said = self.client("-pc_sparloom_strenght 0.2 || echo refused", ranks=1)
        self.assertRegex(said, r"(?s)PETSC ERROR: sparloom: unknown option.*did you mean 'pc.strength'.*refused")

    if os.environ["HAS_PROGRAM"] == "true":  # or else meson.build lists it as skipped
        def test_the_program_solves_what_petsc_saves(self):
            self.client("-dof 2 -ksp_view_mat binary -ksp_view_rhs binary -ksp_view_solution binary:exact")
            said = self.script("mpirun -n 3 $PREFIX/bin/sparloom solve binaryoutput --x0 exact --max-iterations 0")
            self.assertRegex(said, r"(?s)4,608 x 4,608, 80,656 nonzeros.*b from binaryoutput.*converged")
