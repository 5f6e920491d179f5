"""SciPy's SuperLU as the library's serial LU. The library has ordered and scaled the matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.linalg import splu


def factor(offsets: bytearray, columns: bytearray, values: bytearray, is_complex: bool,
           threshold: float) -> Callable[[bytearray, bool], NDArray[Any]] | None:
    """What solves with B or its transpose, or None if a pivot is zero. B's rows are SuperLU's columns."""
    scalar = np.complex128 if is_complex else np.float64
    starts = np.frombuffer(offsets, np.int64).astype(np.intc)
    transpose = scipy.sparse.csc_matrix((np.frombuffer(values, scalar), np.frombuffer(columns, np.intc), starts),
                                        shape=(len(starts) - 1,) * 2)
    try:
        factors = splu(transpose, "NATURAL", threshold, relax=1, panel_size=4, options={"SymmetricMode": True})
    except RuntimeError:
        return None
    return lambda b, transposed: factors.solve(np.frombuffer(b, scalar), "N" if transposed else "T")
