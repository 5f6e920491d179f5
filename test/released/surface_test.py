"""What compiled against release 0.1.0 still does: its headers, its names and its examples."""

import os
import re
import shutil
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path

from compile_commands import commands_of

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["BUILD_DIR"])
INCLUDE = re.compile(r"^#include <.*>", re.MULTILINE)


class Surface(unittest.TestCase):
    def assert_compiles(self, text, like):
        """With the flags of the source called `like`. Clang also sees a missing definition."""
        found = [words for source, *words in commands_of(BUILD) if source.stem == like]
        if not found:
            self.skipTest(f"this build lacks what {like} needs")
        program, flags = found[0]
        if shutil.which("clang++") and shutil.which("clang-tidy"):  # the lint's, which has OpenMP
            program = ["clang++", "-Werror=undefined-func-template"]
        done = subprocess.run([*program, *flags, "-Wno-unused", "-fsyntax-only", "-xc++", "-"],
                              cwd=BUILD, input=text, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_every_header_has_its_names(self):
        if not any("-DSPARLOOM_WITH_METIS" in flags for _, _, flags in commands_of(BUILD)):
            self.skipTest("this build lacks METIS")
        self.assert_compiles(f'#include "{HERE / "names.cpp"}"\n', like="eigen_mpi_test")

    def test_the_examples(self):
        """Those that include the same of the library's headers are read together, to save time."""
        groups = defaultdict(list)
        for example in sorted(HERE.glob("examples/*.cpp")):
            includes = INCLUDE.findall(example.read_text("utf-8"))
            key = tuple(line for line in includes if re.search("sparloom|petsc", line))
            groups[key].append((example, includes))
        self.assertEqual(sum(map(len, groups.values())), 9)
        for group in groups.values():
            lines = [line for _, includes in group for line in includes]
            lines += [f'namespace {file.stem} {{\n#include "{file}"\n}}' for file, _ in group]
            name = group[0][0].stem
            with self.subTest(name):
                self.assert_compiles("\n".join(lines) + "\n", like=name)
