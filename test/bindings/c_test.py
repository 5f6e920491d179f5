"""sparloom.h, from strict C99."""

from layer import EXAMPLES, HERE, Layer
from manual import code_with
from outside import WARNINGS

FLAGS = f"-std=c99 {WARNINGS} $(pkg-config --cflags --libs sparloom-c)"


class C(Layer):
    def test_every_function(self):
        self.script(f"mpicc {HERE}/calls.c {FLAGS} -lm -o calls")
        for ranks in 1, 3:
            self.assertEqual(self.script(f"mpirun -n {ranks} ./calls"), "passed\n" * ranks)

    def test_the_example(self):
        said = self.script(f"mpicc {EXAMPLES}/poisson.c {FLAGS} && mpirun -n 2 ./a.out")
        self.assertIn("u(0.4998) = 0.2500 after", said)

    def test_the_manual_without_mpi(self):
        (self.scratch / "solve.c").write_text(code_with("docs/c.md", "c"), "utf-8")
        self.assertEqual(self.script(code_with("docs/c.md", "sh", "solve.c")), "1 2 3\n")

    def test_the_library_exports_nothing_of_sparloom_in_cpp(self):
        """A program may hold another copy of it."""
        [library] = self.prefix.glob("**/libsparloom_c.so")
        names = self.script(f"nm -D -C --defined-only {library}")
        self.assertIn("sparloom_solve_d", names)
        self.assertNotIn("sparloom::", names)
