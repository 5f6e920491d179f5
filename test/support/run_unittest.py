"""run_unittest.py FILE [CLASS]...: runs a unittest file, and tells Meson if it skipped anything."""

import sys
import unittest
from pathlib import Path

file = Path(sys.argv[1])
sys.dont_write_bytecode = True
sys.path.insert(0, str(file.parent))
result = unittest.main(module=file.stem, argv=[file.name, "-v", *sys.argv[2:]], exit=False).result
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
sys.exit(77 if result.skipped else 0)
