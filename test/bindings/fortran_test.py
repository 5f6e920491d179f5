"""The Fortran module."""

from layer import EXAMPLES, HERE, Layer
from manual import code_with

FLAGS = "-std=f2018 -Wall -Wextra -Werror -fcheck=all $(pkg-config --cflags --libs sparloom-fortran)"


class Fortran(Layer):
    def test_every_subroutine(self):
        said = self.script(f"mpifort {HERE}/calls.f90 {FLAGS} && mpirun -n 3 ./a.out")
        self.assertEqual(said, "passed\n" * 3)

    def test_the_example(self):
        """The peak is the product of 1 / (1 + pi^2 dt) over the steps."""
        said = self.script(f"mpifort {EXAMPLES}/heat.f90 {FLAGS} && mpirun -n 2 ./a.out")
        self.assertEqual(said, "the peak has fallen to 0.7477\n")

    def test_the_manual_without_mpi(self):
        (self.scratch / "solve.f90").write_text(code_with("docs/c.md", "fortran"), "utf-8")
        self.assertEqual(self.script(code_with("docs/c.md", "sh", "solve.f90")).split(), ["1.0", "2.0", "3.0"])
