"""Gets the library in each way that the manual gives, with the manual's own files and commands, in
a folder outside the checkout. To save time they build small programs, unoptimised."""

import json
import os
import re
import shutil
from pathlib import Path

from manual import ROOT, code_with
from outside import MPIEXEC, WARNINGS, InScratch, shell

GUIDE = "docs/installing.md"
BUILD = Path(os.environ["BUILD_DIR"])

# Between them these call on every library that the packages name.
ON_THREADS = """
#include <iostream>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/core/team.hpp>
#include <sparloom/io/detail/text/output_file.hpp>
int main() {
  double diagonal[]{2, 2}, beside[]{1};
  int info = 0;
  sparloom::detail::lapack::sterf(2, diagonal, beside, info);
  sparloom::detail::output_file("x.gz").commit();
  std::cout << diagonal[1] << " on " << sparloom::self{}.size();
}
"""
ON_RANKS = """
#include <iostream>
#include <sparloom/mpi/team.hpp>
#include <sparloom/solve/detail/cg.hpp>
int main() {
  const boost::mpi::environment env(boost::mpi::threading::funneled);
  const sparloom::mpi::team team(MPI_COMM_WORLD);
  const sparloom::matrix_free A(team, [](auto x, auto y) { y[0] = 2 * x[0]; });
  std::vector<double> b{1}, x{0};
  if (!sparloom::cg(A, b, x).converged()) return 1;
  if (team.rank() == 0) std::cout << x[0] << " on " << team.size();
}
"""
ILP64 = """
extern "C" {
double ddot_(const long* n, const double* x, const long* dx, const double* y, const long* dy) {
  double sum = 0;
  for (long i = 0; i < *n; ++i) sum += x[i * *dx] * y[i * *dy];
  return sum;
}
void sgemm_() {}  // CMake recognises BLAS and LAPACK by these
void cheev_() {}
}
"""


class Packages(InScratch):
    @classmethod
    def setUpClass(cls):
        """Makes a repository of the working tree, and installs the headers from its archive."""
        super().setUpClass()
        cls.repository, cls.prefix = cls.scratch / "sparloom", cls.scratch / "prefix"
        shutil.copytree(ROOT, cls.repository, ignore=lambda folder, names: [
            name for name in names
            if name == ".git" or Path(folder, name, "meson-private").exists()])
        shell("""git init -q && git add .
                 git -c user.name=test -c user.email=test@example.org commit -q -m Snapshot
                 meson setup build -Dtests=false -Dprogram=false
                 meson dist -C build --no-tests --formats gztar
                 tar -xf build/meson-dist/sparloom-*.tar.gz -C ..""", cls.repository,
              GIT_CONFIG_GLOBAL=os.devnull)
        [cls.unpacked] = cls.scratch.glob("sparloom-*")
        install = code_with(GUIDE, "sh", "meson install").rstrip()
        install = install.replace("meson setup", "meson setup -Dlibrary=false")
        shell(install + " --no-rebuild --tags devel", cls.unpacked, PREFIX=cls.prefix)

    def project(self, files):
        return super().project({"solve.cpp": ON_RANKS, "threads.cpp": ON_THREADS} | files)

    def assert_both_solve(self, folder):
        self.assertEqual(shell(f"{MPIEXEC} -n 2 ./solve", folder), "0.5 on 2")
        self.assertEqual(shell("./threads", folder), "3 on 1")

    def test_the_archive_installs_every_header_and_the_program(self):
        def headers(root):
            return {path.relative_to(root) for path in (root / "include").rglob("*.hpp")}

        self.assertEqual(headers(self.prefix), headers(ROOT))
        planned = json.loads(shell("meson introspect --installed build", self.unpacked))
        self.assertIn(str(self.prefix / "bin/sparloom"), planned.values())

    def test_pkg_config(self):
        export, ranks = code_with(GUIDE, "sh", "pkg-config").replace("-O2", WARNINGS).splitlines()
        threads = ranks.replace("solve", "threads").replace("sparloom-mpi", "sparloom")
        folder = self.project({})
        shell(f"{export}\n{threads} &\n{ranks}\nwait $!", folder, PREFIX=self.prefix)
        self.assert_both_solve(folder)
        libraries = shell(f"{export}; pkg-config --libs sparloom", folder, PREFIX=self.prefix)
        self.assertNotRegex(libraries, r"mpi\b|boost")

    def test_cmake_after_the_installation_has_moved(self):
        moved = self.prefix.rename(self.scratch / "moved here")
        self.addCleanup(moved.rename, self.prefix)
        folder = self.project({"CMakeLists.txt": code_with(GUIDE, "cmake") + """
            find_package(sparloom REQUIRED)
            add_executable(threads threads.cpp)
            target_link_libraries(threads PRIVATE sparloom::sparloom)
            find_package(sparloom QUIET COMPONENTS cuda)
            set(has_cuda ${sparloom_FOUND})
            find_package(sparloom 99 QUIET)
            if(has_cuda OR sparloom_FOUND)
              message(FATAL_ERROR "found a component or a version that does not exist")
            endif()"""})
        shell(code_with(GUIDE, "sh", "cmake").replace("Release", "None"), folder, PREFIX=moved,
              CXXFLAGS=WARNINGS, CMAKE_BUILD_PARALLEL_LEVEL=2)
        self.assert_both_solve(folder / "build")

    def test_a_subproject_builds_nothing_of_its_own(self):
        folder = self.project({
            "subprojects/sparloom.wrap":
                re.sub(r"https:\S+", self.repository.as_uri(), code_with(GUIDE, "ini")),
            "meson.build": code_with(GUIDE, "meson")
                + "executable('threads', 'threads.cpp', dependencies: dependency('sparloom'))"})
        shell("""meson setup build --buildtype plain --warnlevel 3 --werror \\
                   --force-fallback-for sparloom
                 meson compile -C build""", folder)
        self.assert_both_solve(folder / "build")
        self.assertEqual(list(folder.glob("build/subprojects/**/*.[ao]")), [])
        found = json.loads(shell("meson introspect --tests --installed build", folder))
        self.assertEqual((found["tests"], found["installed"]), ([], {}))

        with (folder / "meson.build").open("a") as file:
            file.write("\nexecutable('quick', 'threads.cpp', dependencies: dependency('sparloom-compiled'))")
        planned = shell("ninja -C build build.ninja && ninja -C build -n", folder)
        self.assertIn("libsparloom.a", planned)

    def test_a_plain_setup_needs_no_catch2(self):
        """Meson sees a pkg-config that does not know Catch2, no CMake, and may download nothing."""
        folder = self.project({
            "pkg-config": '#!/bin/sh\ncase "$*" in *atch2*) exit 1;; esac\nexec pkg-config "$@"\n'})
        (folder / "pkg-config").chmod(0o755)
        setup = f"meson setup --wrap-mode nodownload {self.unpacked}"
        tools = {"PKG_CONFIG": folder / "pkg-config", "CMAKE": "false"}
        self.assertRegex(shell(f"{setup} plain", folder, **tools), r"Tests *: NO")
        self.assertIn("ERROR", shell(f"{setup} insisting -Dtests=true", folder, check=False, **tools))

    def test_a_blas_of_64_bit_integers_is_an_error_when_called(self):
        folder = self.project({"ilp64.cpp": ILP64})
        said = shell(f"g++ -std=c++20 -fopenmp -I{ROOT}/include threads.cpp ilp64.cpp -lz -lopenblas"
                     " && (./a.out 2>&1 || echo refused)", folder)
        self.assertRegex(said, r"(?s)ILP64.*refused")

    def test_a_petsc_that_cannot_serve_is_left_out(self):
        for version, precision, serves in [("3.18", "DOUBLE", True), ("3.17", "DOUBLE", False),
                                           ("3.18", "SINGLE", False)]:
            with self.subTest(version=version, precision=precision):
                folder = self.project({
                    "petscsys.h": f"#define PETSC_USE_REAL_{precision} 1\n",
                    "PETSc.pc": f"Name: PETSc\nDescription:\nVersion: {version}\nCflags: -I${{pcfiledir}}\n"})
                shell(f"meson setup -Dtests=false -Dprogram=false -Dbindings=petsc build {self.unpacked}",
                      folder, PKG_CONFIG_PATH=folder)
                self.assertEqual("sparloom_petsc" in shell("meson introspect --targets build", folder), serves)

    def test_a_blas_of_64_bit_integers_is_refused(self):
        folder = self.project({"ilp64.cpp": ILP64, "CMakeLists.txt": code_with(GUIDE, "cmake")})
        blas = folder / "libilp64.a"
        (folder / "openblas.pc").write_text(f"Name: ilp64\nDescription:\nVersion: 1\nLibs: {blas}\n")
        shell(f"g++ -fPIC -c ilp64.cpp && ar rcs {blas} ilp64.o", folder)
        for command in [f"PKG_CONFIG_PATH={folder} meson setup meson {self.unpacked}",
                        f"cmake -B cmake -DCMAKE_PREFIX_PATH={self.prefix} -DBLA_VENDOR=OpenBLAS "
                        f"-DBLAS_openblas_LIBRARY={blas} -DLAPACK_openblas_LIBRARY={blas}"]:
            with self.subTest(command):
                said = shell(f"{command} || echo refused", folder)
                self.assertRegex(said, r"(?s)64-bit\s+integers.*refused")
