"""What a user's compiler makes of the headers."""

import re
import shutil

from manual import ROOT, code_with
from outside import WARNINGS, InScratch, shell

PROGRAM = code_with("README.md", "cpp").replace("sparloom/api_mpi.hpp", "sparloom/mpi.hpp")

WRONG_POLICIES = {
    "Storage": "using a = sl::bra<double, sl::p2p>;",
    "Transport": "using b = sl::bra<double, sl::csr, sl::csc>;",
    "Schedule": "using c = sl::bra<double, sl::csr, sl::p2p, sl::put>;",
    "Partitioner": "using d = sl::matrix<double, sl::csr, int, sl::p2p, sl::schedule::block>;",
    "Scalar": "using e = sl::bra<int>;",
    "Splitting": "using f = sl::classical<sl::direct>;",
    "Smoother": "void g(sl::bra<double>& A) { sl::relaxation<double> M(A, sl::csr{}); }",
}

FAST_MATH = r"""
#include <cstdio>
#include <cstdlib>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/solve/detail/cg.hpp>
namespace sl = sparloom;
int main() {
  const double nan = std::strtod("nan", nullptr), minus_zero = std::strtod("-0", nullptr);
  sl::csr_rows<double> rows{100};
  for (int i = 0; i < 100; ++i) {  // rows of unequal length, which the sliced storage pads
    for (int j = i - i % 3; j <= i; ++j) {
      rows.columns.push_back(j);
      rows.values.push_back(j == i ? 2 : minus_zero);
    }
    rows.offsets.push_back(std::ssize(rows.values));
  }
  using matrix = sl::ibee<double, sl::sliced>;
  const matrix A(sl::self{1}, rows);
  std::vector<double> b = A.make_vector(1), x = A.make_vector();
  b[7] = rows.values[5] = nan;
  bool refused = false;
  try {
    const matrix B(sl::self{1}, rows);
  } catch (const sl::error&) {
    refused = true;
  }
  std::printf("non_finite %d, refused %d, entries kept %d\n", sl::cg(A, b, x).status == sl::status::non_finite,
              refused, A.to_rows().columns == rows.columns);
}"""


class Compiling(InScratch):
    """With the README's header-only `mpicxx` line, under which no header counts as the system's."""

    def setUp(self):
        line = re.search("mpicxx .*", code_with("README.md", "sh", "solve.cpp -lboost_mpi"))[0]
        self.line = line.replace("-O2", WARNINGS).replace("-Iinclude", f"-I{ROOT}/include")
        self.compile = self.line.split(" solve.cpp")[0]
        headers = sorted(str(path.relative_to(ROOT / "include")) for path in ROOT.glob("include/**/*.hpp"))
        self.everything = "".join(f"#include <{header}>\n" for header in headers
                                  if not re.search(r"instantiate/|instances|/api(_mpi)?\.hpp", header))
        self.eigen = shell("pkg-config --cflags eigen3 superlu", ROOT).replace("-I", "-isystem").strip()


class Unoptimised(Compiling):
    def test_the_readme(self):
        shell(self.line, self.project({"solve.cpp": PROGRAM}))

    def test_two_units_that_include_everything_link_in_spite_of_complex_h(self):
        """Under -std=gnu++20 it defines the macro I, which Eigen does not survive."""
        first = "#include <Eigen/Sparse>\n#include <complex.h>\n"
        folder = self.project({"all.cpp": first + self.everything, "main.cpp": "int main() {}"})
        libraries = [*re.findall(r" -l\w+", self.line), " -ldmumps -lzmumps -lsuperlu"]  # two headers call them
        shell(f"""{self.compile} {self.eigen} -std=gnu++20 -c all.cpp; cp all.o again.o
                  {self.compile} main.cpp all.o again.o {"".join(libraries)} && ./a.out""", folder)

    def test_clang_is_silent(self):
        if not shutil.which("clang++"):
            self.skipTest("clang++ is not installed")
        folder = self.project({"all.cpp": self.everything + PROGRAM})
        shell(f"{self.compile} {self.eigen} -c -fsyntax-only all.cpp", folder,
              OMPI_CXX="clang++", MPICH_CXX="clang++")

    def test_an_older_standard_is_named_first(self):
        for header in ["sparloom", "mpi", "api", "api_mpi"]:
            folder = self.project({"old.cpp": f"#include <sparloom/{header}.hpp>"})
            said = shell(f"{self.compile} -std=c++17 -Wfatal-errors -fsyntax-only old.cpp", folder,
                         check=False)
            self.assertIn("compile with -std=c++20", said)

    def test_a_wrong_policy_gives_a_short_error_that_names_the_concept(self):
        head = ["#include <sparloom/api_mpi.hpp>", "namespace sl = sparloom;"]
        folder = self.project({"wrong.cpp": "\n".join([*head, *WRONG_POLICIES.values()])})
        said = shell(f"{self.compile} -fsyntax-only -fno-diagnostics-show-caret wrong.cpp", folder,
                     check=False, OMPI_CXX="g++", MPICH_CXX="g++")
        errors = re.findall(r"^wrong.cpp:(\d+):\d+: error: (.*?)(?=^wrong.cpp:\d+:\d+: error|\Z)",
                            said, re.MULTILINE | re.DOTALL)
        for line, concept in enumerate(WRONG_POLICIES, len(head) + 1):
            with self.subTest(concept):
                message = "".join(text for at, text in errors if int(at) == line)
                self.assertIn(f"required for the satisfaction of '{concept}<", message)
                self.assertLessEqual(message.count("\n"), 25, message)


class Optimised(Compiling):
    def test_clang_is_silent_about_loops_that_it_cannot_vectorise(self):
        if not shutil.which("clang++"):
            self.skipTest("clang++ is not installed")
        folder = self.project({"complex.cpp": """
            #include <sparloom/matrix/matrix.hpp>
            #include <sparloom/solve/detail/cg.hpp>
            using number = std::complex<double>;
            bool solve(const sparloom::basic_matrix<number>& A, std::vector<number>& x) {
              return sparloom::cg(A, A.make_vector(1.0), x).converged();
            }"""})
        shell(f"{self.compile} -O2 -c complex.cpp", folder, OMPI_CXX="clang++", MPICH_CXX="clang++")

    def test_fast_math_keeps_the_checks_for_nan_and_the_explicit_zeros(self):
        folder = self.project({"fast.cpp": FAST_MATH})
        for compiler in filter(shutil.which, ["g++", "clang++"]):
            with self.subTest(compiler):
                said = shell(f"{self.compile} -O2 -ffast-math fast.cpp -o fast && ./fast", folder,
                             OMPI_CXX=compiler, MPICH_CXX=compiler)
                self.assertEqual(said, "non_finite 1, refused 1, entries kept 1\n")
