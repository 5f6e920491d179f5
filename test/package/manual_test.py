"""The manual's code compiles, and its links and tables agree with the tree.

A C++ block that quotes a file of examples/ is compiled there, and the README's program by
compiler_test.py and library_test.py. Any other is the body of a function, which sees the names in
GIVEN and those of a comment `<!-- given: DECLARATIONS -->` on the line above the block.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

from compile_commands import commands_of
from manual import BLOCK, PAGES, ROOT, blocks, code_with

BUILD = Path(os.environ["BUILD_DIR"])
INCLUDE = re.compile(r"^#include.*", re.MULTILINE)
GIVEN = """
namespace sl = sparloom;
extern const sl::mpi::team team;
extern sl::csr_rows<double> rows;
extern const sl::bra<double> A, A_next, K;
extern sl::amg<double> M;
extern std::vector<double> b, x, y, xyz;
extern const sl::global_index n;
"""


def without_layout(code):
    return "".join(code.split())


def compiler():
    """The build's command for a source that can use all that the library can."""
    return next(program + flags for source, program, flags in commands_of(BUILD)
                if source.stem == "mpi_main")


def snippets():
    examples = [without_layout(file.read_text("utf-8")) for file in ROOT.glob("examples/**/*.cpp")]
    examples.append(without_layout(code_with("docs/installing.md", "cpp", "instantiate/")))
    examples.append(without_layout(code_with("README.md", "cpp")))
    return [block for page in PAGES for block in blocks(page, "cpp")
            if not any(without_layout(block.code) in example for example in examples)]


def as_one_source(found):
    includes = sorted({line for block in found for line in INCLUDE.findall(block.code)})
    parts = ["#include <iostream>", "#include <sparloom/api_mpi.hpp>", "#include <sparloom/mpi.hpp>",
             "#include <sparloom/graph/multicolour.hpp>", *includes, GIVEN]
    for number, block in enumerate(found):
        parts += [f'#line {block.line - 2} "{block.page}"',
                  f"void snippet_{number}() {{ {block.given}", "{",
                  INCLUDE.sub("", block.code), "}}"]
    return "\n".join(parts)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


class Manual(unittest.TestCase):
    def test_every_snippet_compiles(self):
        self.assertGreater(len(snippets()), 10)
        done = subprocess.run([*compiler(), "-w", "-fsyntax-only", "-xc++", "-"], cwd=BUILD,
                              input=as_one_source(snippets()), capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_every_script_parses(self):
        for block in (block for page in PAGES for block in blocks(page, "sh")):
            done = subprocess.run(["bash", "-n"], input=block.code, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, f"{block.page}:{block.line}: {done.stderr}")

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        self.assertEqual([page.name for page in PAGES[1:]
                          if f"]({page.relative_to(ROOT)}" not in prose(PAGES[0])], [])

    def test_the_readme_has_the_measured_geometric_means(self):
        quoted = re.findall(r"Geometric mean ([\d.]+) and ([\d.]+)", prose(PAGES[0]))
        measured = re.findall(r"^\| Geometric mean.*?([\d.]+); ([\d.]+)", prose(ROOT / "docs/performance.md"), re.M)
        self.assertTrue(quoted)
        self.assertEqual(quoted, measured)

    def test_the_reference_has_what_the_manual_names_and_no_detail(self):
        index = BUILD / "docs/reference/namespacesparloom.html"
        if not index.exists():
            self.skipTest("Doxygen is not installed")
        documented = re.findall(r'href="[^"]*sparloom[^"]*">(\w+)</a>', index.read_text("utf-8"))
        self.assertNotIn("detail", documented)
        table = re.findall(r"^\| (`\w.*?) \| (.*?) \|", prose(ROOT / "docs/reference.md"), re.M)
        self.assertTrue(table)
        for headers, names in table:
            for header in re.findall(r"`(.*?)`", headers):
                self.assertTrue((ROOT / "include/sparloom" / header).exists(), header)
            self.assertEqual(set(re.findall(r"`(\w+)", names)) - set(documented), set())
