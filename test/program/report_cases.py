"""`solve --report`, read as a browser reads it."""

import math
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

from harness import ProgramCase

SECTIONS = ["convergence", "times", "levels", "pattern", "traffic", "summary"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    """The elements, the text and the rows of the tables, by the id of their section."""

    def __init__(self, markup):
        super().__init__()
        self.section, self.tag = "", ""
        self.elements, self.text, self.rows = {"": []}, {"": ""}, {}
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tag = tag
        if tag == "section":
            self.section = dict(attrs)["id"]
            self.elements[self.section], self.text[self.section] = [], ""
        if tag == "tr":
            self.rows.setdefault(self.section, []).append([])
        self.elements[self.section].append((tag, dict(attrs)))

    def handle_endtag(self, tag):
        self.tag = ""

    def handle_data(self, data):
        self.text[self.section] += data
        if self.tag in ("td", "th"):
            self.rows[self.section][-1].append(data.replace(",", ""))

    def find(self, section, tag, kind):
        return [attrs for name, attrs in self.elements[section]
                if name == tag and attrs.get("class") == kind]

    def cells(self, section):
        """The row and column of each cell of a map that is filled in."""
        paths = "".join(path["d"] for path in self.find(section, "path", "cells"))
        return {(int(i), int(j)) for j, i in re.findall(r"M(\d+) (\d+)", paths)}

    def curve(self):
        points = self.find("convergence", "polyline", "curve")[0]["points"]
        return [tuple(map(float, point.split(","))) for point in points.split()]


class Report(ProgramCase):
    def solve(self, *arguments, **options):
        self.path = self.folder / "report.html"
        found = self.run_json("solve", *arguments, "--report", self.path, **options)
        markup = self.path.read_text("utf-8")
        self.assertNotRegex(markup.split("<pre>")[0], r"[ ,'(]-?(nan|inf)[ ,')%]")
        page = Page(markup)
        self.assertEqual(list(page.elements)[1:], SECTIONS)
        return found, page

    def test_the_page_shows_the_solve(self):
        found, page = self.solve("poisson5:30", "--no-direct", "--phases", "--out", self.folder / "x", ranks=3)
        self.assertIn(f"Converged after {found['iterations']} iterations", page.text[""])
        self.assertGreater(len(found["levels"]), 1)
        self.assertEqual([row[1:3] for row in page.rows["levels"][1:]],
                         [[str(level["rows"]), str(level["nnz"])] for level in found["levels"]])
        self.assertEqual([row[0] for row in page.rows["times"][:8]],
                         "read setup solve write local transpose expand fold".split())

        # The scale is logarithmic: the curve starts at 1, and the dashes are at 1e-8.
        curve = page.curve()
        self.assertEqual(len(curve), found["iterations"] + 1)
        goal = float(page.find("convergence", "path", "goal")[0]["d"].split()[-1])
        self.assertAlmostEqual(-8 * (curve[-1][1] - curve[0][1]) / (goal - curve[0][1]),
                               math.log10(found["relative_residual"]), delta=0.02)

        # Three strips of the grid, which exchange one line of 30 points with each neighbour.
        pairs = [(0, 1), (1, 0), (1, 2), (2, 1)]
        self.assertEqual(page.cells("traffic"), set(pairs))
        self.assertEqual(page.rows["traffic"][1:], [[str(i), str(j), "30"] for i, j in pairs])

    def test_pattern_and_traffic_are_not_transposed(self):
        for size, cell in [(12, 1), (300, 3)]:
            entries = [(i, i, 4.0) for i in range(size)] + [(0, size - 1, 1j), (1, size - 2, 1.0)]
            path = self.write_matrix("a.mtx", size, size, entries)
            for partitioner in ["bra", "bca"]:  # x comes to the rows, or sums come from the columns
                with self.subTest(size=size, partitioner=partitioner):
                    _, page = self.solve(path, "--partitioner", partitioner, ranks=2)
                    self.assertEqual(page.cells("pattern"),
                                     {(i // cell, j // cell) for i, j, _ in entries})
                    self.assertEqual(page.rows["traffic"][1:], [["1", "0", "2"]])

    def test_a_failure_is_reported_too(self):
        _, page = self.solve("poisson5:60", "--max-iterations", 2, status=1)
        self.assertIn("NOT converged: iteration_limit", page.text[""])
        self.assertIn("No rank sends anything", page.text["traffic"])

    def test_no_iteration_and_very_many(self):
        _, page = self.solve("poisson5:2", "--rhs", self.write_array("b.mtx", [0.0] * 4))
        self.assertIn("after 0 iterations", page.text[""])
        _, page = self.solve("poisson5:60", "--solver", "richardson", "--preconditioner", "jacobi",
                             "--max-iterations", 5000, status=1)
        self.assertLess(len(page.curve()), 2002)
        [dot] = page.find("convergence", "circle", "mark")
        self.assertEqual(page.curve()[-1][0], float(dot["cx"]))

    def test_the_report_takes_no_other_file(self):
        matrix = self.write_matrix("a.mtx", 1, 1, [(0, 0, 2.0)])
        before, out = matrix.read_text(), self.folder / "x.mtx"
        self.assert_refused(["solve", matrix, "--report", f"{self.folder}/./a.mtx"], "--report")
        self.assert_refused(["solve", matrix, "--out", out, "--report", out], "--report", ranks=2)
        self.assert_refused(["solve", "missing.mtx", "--report", self.folder], "cannot write")
        self.assertEqual((os.listdir(self.folder), matrix.read_text()), (["a.mtx"], before))

    def solve_with_markup_in_names(self):
        name = "<b id='x'>\"R&amp;D\" <!-- {0} \udcff.mtx"
        _, page = self.solve(self.write_matrix(name, 1, 1, [(0, 0, 2.0)]),
                             "--rhs", self.write_array("<i>b.mtx", [1.0]))
        return name.replace("\udcff", "\\xff"), page

    def assert_names_are_text(self, name, page):
        self.assertEqual(page.text[""].count(name), 2)  # the title and the heading
        self.assertIn(name, page.text["summary"])
        self.assertIn("<i>b.mtx", page.text["summary"])
        for tag, attrs in sum(page.elements.values(), []):
            self.assertNotIn(tag, ["b", "i", "script", "link"])
            self.assertFalse({"src", "href"} & attrs.keys())

    def test_names_stay_text(self):
        self.assert_names_are_text(*self.solve_with_markup_in_names())

    def test_chromium_reads_the_same(self):
        if not CHROMIUM:
            self.skipTest("Chromium is not installed")
        name, _ = self.solve_with_markup_in_names()
        shown = subprocess.run(
            [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             *(["--no-sandbox"] if os.geteuid() == 0 else []),
             f"--user-data-dir={self.folder / 'profile'}", "--dump-dom", self.path.as_uri()],
            capture_output=True, encoding="utf-8", timeout=120, check=True)
        page = Page(shown.stdout)
        self.assertEqual(list(page.elements)[1:], SECTIONS)
        self.assert_names_are_text(name, page)
