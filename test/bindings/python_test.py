"""The Python package as installed, in the interpreter that it was built for."""

import os

from layer import HERE, Layer
from manual import blocks

INTERPRETER = os.environ["INTERPRETER"]


class Python(Layer):
    def python(self, arguments, **options):
        [package] = self.scratch.glob("stage/**/sparloom/py.typed")
        return self.script(f"{INTERPRETER} -B {arguments}", PYTHONPATH=package.parents[1], **options)

    def setUp(self):
        if "ModuleNotFoundError" in self.python("-c 'import scipy'", check=False):
            self.skipTest(f"{INTERPRETER} lacks SciPy")

    def test_the_cases(self):
        self.assertRegex(self.python(HERE / "python_cases.py"), r"Ran [1-9]\d* tests.*\s+OK\n$")

    def test_the_manual(self):
        code = [block.code for block in blocks("docs/python.md", "python")]
        (self.scratch / "manual.py").write_text("".join(code), "utf-8")
        self.assertRegex(self.python("manual.py"), r"(?s)converged after.*iteration_limit after 2 iterations")
