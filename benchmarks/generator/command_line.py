"""Deterministic unstructured systems, as Matrix Market files.

It writes NAME.mtx and NAME_rhs.mtx and, where they apply:
  NAME_coords.mtx    a row for each node (elasticity) or vertex (Maxwell)
  NAME_fields.mtx    the field or component of each unknown, from 0
  NAME_gradient.mtx  the discrete gradient, edges by vertices
  NAME_modes.mtx     the rigid-body modes, where coordinates cannot express them
"""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from . import assembly
from .catalogue import PROBLEMS

for family in "diffusion", "elasticity", "flow", "maxwell":
    import_module(f".{family}", __package__)


def write(path: Path, value: Any) -> None:
    """The file appears only when it is whole."""
    symmetry = "general"
    if not sp.issparse(value):
        value = np.asarray(value, float).reshape(len(value), -1)
    elif value.shape[0] == value.shape[1] and abs(value - value.T).max() <= 1e-13 * abs(value).max():
        value, symmetry = sp.tril(value), "symmetric"
    draft = path.with_suffix(".draft.mtx")
    scipy.io.mmwrite(str(draft), value, symmetry=symmetry)
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="generate", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="problems and their sizes:\n" + "".join(
            f"  {name:18}{p.size:7}  {p.about}\n" for name, p in sorted(PROBLEMS.items())))
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="+", choices=sorted(PROBLEMS), metavar="NAME")
    parser.add_argument("--size", type=int, help="the rough number of unknowns, from 100")
    parser.add_argument("--numbering", choices=assembly.NUMBERINGS, default=assembly.numbering,
                        help="by default reverse Cuthill-McKee, so that consecutive rows make a fair partition")
    options = parser.parse_intermixed_args()
    if options.size is not None and options.size < 100:
        parser.error("--size must be at least 100")
    assembly.numbering = options.numbering
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        files = PROBLEMS[name].make(options.size or PROBLEMS[name].size)
        for suffix in sorted(files, reverse=True):  # the matrix last, as the sign that all are there
            write(options.folder / f"{name}{suffix}.mtx", files[suffix])
        print(f"{name}: {files[''].shape[0]} unknowns, {files[''].nnz} entries", flush=True)
