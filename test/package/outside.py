"""Projects and commands in a folder outside the checkout."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

MPIEXEC = os.environ["MPIEXEC"]
WARNINGS = "-Wall -Wextra -Wpedantic -Werror"


def shell(script, folder, check=True, **environment):
    """Runs a script, and returns all that it prints."""
    environment = os.environ | {"LC_ALL": "C"} | {k: str(v) for k, v in environment.items()}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, timeout=900,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True)
    if check and done.returncode != 0:
        raise AssertionError(f"{script}\nended with {done.returncode}:\n{done.stdout}")
    return done.stdout


class InScratch(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name)

    def project(self, files):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        return folder


class Installed(InScratch):
    @classmethod
    def setUpClass(cls):
        """Installs the build under another prefix than its own."""
        super().setUpClass()
        shell(f"meson install --no-rebuild --destdir {cls.scratch}/stage", Path(os.environ["BUILD_DIR"]))
        [package] = cls.scratch.glob("stage/**/pkgconfig/sparloom-compiled.pc")
        cls.prefix = package.parents[2]
        for file in package.parent.iterdir():
            file.write_text(re.sub("^prefix=.*", f"prefix={cls.prefix}", file.read_text()))
