"""What the tests of the layers share."""

import os
from pathlib import Path

from manual import ROOT
from outside import MPIEXEC, Installed, shell

HERE = Path(__file__).resolve().parent
EXAMPLES = ROOT / "examples"


class Layer(Installed):
    @classmethod
    def script(cls, text, **options):
        """Runs it in the scratch folder, with the installation on pkg-config's path and the build on none."""
        path = [str(cls.prefix / "share/pkgconfig"), *filter(None, [os.environ.get("PKG_CONFIG_PATH")])]
        return shell(text.replace("mpirun", MPIEXEC), cls.scratch, PREFIX=cls.prefix, LD_LIBRARY_PATH="",
                     PKG_CONFIG_PATH=":".join(path), **options)
