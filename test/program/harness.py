"""Runs the program named by SPARLOOM_PROGRAM, and reads and writes its files in plain Python."""

import functools
import gzip
import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["SPARLOOM_PROGRAM"]
MPIEXEC = os.environ.get("MPIEXEC", "mpirun")
SHARED = Path(os.environ.get("SPARLOOM_SHARED") or "/nonexistent")
MATRICES = SHARED / "matrices"
COMMON_KEYS = {"rows", "cols", "nnz", "ranks", "threads", "read_seconds", "setup_seconds"}

needs_shared = unittest.skipUnless(MATRICES.is_dir(), "SPARLOOM_SHARED is not set")


def reference():
    """The expected values, by file name."""
    known = json.loads((MATRICES / "reference.json").read_text("utf-8"))
    return {name: facts for name, facts in known.items() if not name.startswith("_")}


def command_line(*arguments, ranks=1):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *map(str, arguments)]


def launch(*arguments, ranks=1, **options):
    # Without these, Open MPI adds a notice of its own to a failure, and lingers after it.
    quiet = {"OMPI_MCA_orte_execute_quiet": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run(command_line(*arguments, ranks=ranks), capture_output=True, timeout=200,
                          encoding="utf-8", env={**os.environ, **quiet}, check=False, **options)


@functools.cache
def reorderings():
    """The choices of --reorder in this build, the one that scales best first."""
    return [name for name in ["ptscotch", "metis", "rcm"]
            if "built without" not in launch("info", "poisson5:2", "--reorder", name).stderr]


def read_entries(path):
    """The rows, the columns and the entries (i, j, value) of a clean Matrix Market file."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        _, _, form, field, symmetry = file.readline().lower().split()
        sizes, *lines = [line.split() for line in file if line.strip() and line[0] != "%"]
    rows, cols = map(int, sizes[:2])
    entries = []
    for k, words in enumerate(lines):
        i, j = (k % rows, k // rows) if form == "array" else (int(words[0]) - 1, int(words[1]) - 1)
        value = (1.0 if field == "pattern" else
                 complex(*map(float, words[-2:])) if field == "complex" else float(words[-1]))
        entries.append((i, j, value))
        if symmetry != "general" and i != j:
            entries.append((j, i, value.conjugate() if symmetry == "hermitian" else value))
    return rows, cols, entries


def read_array(path):
    """The values of an array file, column by column."""
    return [value for _, _, value in read_entries(path)[2]]


def product(rows, entries, x):
    y = [0.0] * rows
    for i, j, value in entries:
        y[i] += value * x[j]
    return y


def default_x(length):
    return [1 + (i % 7) / 8 for i in range(length)]


def norm(values):
    return math.hypot(*map(abs, values))


def relative_error(found, expected):
    return norm([f - e for f, e in zip(found, expected, strict=True)]) / norm(expected)


class ProgramCase(unittest.TestCase):
    """Each test has a fresh `folder`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_json(self, *arguments, ranks=1, status=0, keys=COMMON_KEYS, reported_ranks=None,
                 **options):
        """The JSON object of a run that must end with `status` and print nothing else."""
        done = launch(*arguments, "--json", ranks=ranks, **options)
        self.assertEqual((done.returncode, done.stderr), (status, ""), done.stdout)
        found = json.loads(done.stdout, parse_constant=self.fail)
        self.assertLessEqual(keys, found.keys())
        self.assertEqual(found["ranks"], reported_ranks or ranks)
        return found

    def assert_refused(self, arguments, *phrases, ranks=1):
        """The run must exit 2 with one line on standard error, which holds the `phrases`."""
        done = launch(*arguments, ranks=ranks)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assertRegex(done.stderr, r"\Asparloom: .+\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def write_matrix(self, name, rows, cols, entries):
        return self._write(name, "coordinate", f"{rows} {cols} {len(entries)}",
                           [(f"{i + 1} {j + 1} ", value) for i, j, value in entries])

    def write_array(self, name, values, cols=1):
        """The `values` come column by column."""
        return self._write(name, "array", f"{len(values) // cols} {cols}",
                           [("", value) for value in values])

    def _write(self, name, form, sizes, lines):
        is_complex = any(isinstance(value, complex) for _, value in lines)
        text = [f"%%MatrixMarket matrix {form} {'complex' if is_complex else 'real'} general", sizes]
        text += [f"{at}{v.real!r} {v.imag!r}" if is_complex else f"{at}{v!r}" for at, v in lines]
        path = self.folder / name
        path.write_text("\n".join(text) + "\n", "utf-8")
        return path
