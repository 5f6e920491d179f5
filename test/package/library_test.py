"""The README's program, linked to this build's libsparloom in each way that the
manual gives, and with instances of its own."""

import os
from pathlib import Path

from manual import ROOT, code_with
from outside import MPIEXEC, WARNINGS, Installed, shell

BUILD = Path(os.environ["BUILD_DIR"])
GUIDE = "docs/installing.md"
PROGRAM = code_with("README.md", "cpp")


class Library(Installed):
    def assert_solves(self, script, files, program="solve"):
        folder = self.project({"solve.cpp": PROGRAM} | files)
        shell(f"{script}\n{MPIEXEC} -n 2 ./{program}", folder, PREFIX=self.prefix, CXXFLAGS=WARNINGS,
              PKG_CONFIG_PATH=self.prefix / "share/pkgconfig")

    def test_the_installed_program_runs(self):
        self.assertIn("converged after", shell("bin/sparloom solve poisson5:9", self.prefix))

    def test_the_readme(self):
        """Without its first line: the build that runs this test has made the library."""
        make, line = code_with("README.md", "sh", "-lsparloom").splitlines()
        self.assertTrue((BUILD / make.split()[-1]).exists(), make)
        line = line.replace("-O2", WARNINGS).replace("-Iinclude", f"-I{ROOT}/include")
        shell(line.replace("-Lbuild", f"-L{BUILD}"), self.project({"solve.cpp": PROGRAM}))

    def test_pkg_config(self):
        self.assert_solves(code_with(GUIDE, "sh", "sparloom-compiled").replace("-O2", WARNINGS), {})

    def test_meson(self):
        self.assert_solves("meson setup build --buildtype plain && meson compile -C build",
                           {"meson.build": code_with(GUIDE, "meson", "sparloom-compiled")}, "build/solve")

    def test_cmake(self):
        self.assert_solves(code_with(GUIDE, "sh", "cmake").replace("Release", "None"),
                           {"CMakeLists.txt": code_with(GUIDE, "cmake", "sparloom::compiled")}, "build/solve")

    def test_instances_in_a_file_of_ones_own(self):
        """meson.build links the demo so. Its own object holds no kernel and no solver."""
        instances = code_with(GUIDE, "cpp", "instantiate/double.hpp").split("//")[0].strip()
        self.assertIn(instances, (BUILD / "test/contract/instances.cpp").read_text("utf-8"))
        shell(f"{MPIEXEC} -n 2 test/package/own_instances poisson7:16", BUILD, ASAN_OPTIONS="detect_leaks=0")
        for unit, defines in [("demo.p/*.o", False), ("test/contract/libsparloom_sanitized.a.p/*.o", True)]:
            symbols = shell(f"nm -C --defined-only {unit}", BUILD)
            for name in ["sliced_rows<", "triple_product", "iteration_control<"]:
                self.assertEqual(name in symbols, defines, f"{name} in {unit}")
