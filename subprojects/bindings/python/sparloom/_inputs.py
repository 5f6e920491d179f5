"""Turns the caller's matrices, arrays and options into what _core takes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core

HINTS = {"coordinates": np.float64, "near_nullspace": np.float64, "fields": np.intc}


def scalar_of(*arrays: Any) -> type:
    return np.complex128 if any(map(np.iscomplexobj, arrays)) else np.float64


def as_csr(A: Any, scalar: DTypeLike) -> Any:
    """Shares the arrays of A where they suit, and never changes them."""
    if not scipy.sparse.issparse(A):
        raise TypeError(f"A must be a SciPy sparse matrix or array, not {type(A).__name__}")
    if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(f"A must be square, but has the shape {A.shape}")
    rows = scipy.sparse.csr_matrix(A)
    rows.data = converted(rows.data, scalar, "A")
    rows.indices = np.ascontiguousarray(rows.indices)
    rows.indptr = np.ascontiguousarray(rows.indptr, rows.indices.dtype)
    return rows


def converted(given: ArrayLike, scalar: DTypeLike, name: str, order: Any = "C") -> NDArray[Any]:
    array = np.asarray(given)
    if not np.can_cast(array.dtype, scalar, "same_kind"):
        raise TypeError(f"{name} has the type {array.dtype}, where {np.dtype(scalar)} is needed")
    return np.require(array, scalar, [order, "ALIGNED"])


def as_columns(given: ArrayLike, rows: int, scalar: DTypeLike, name: str) -> NDArray[Any]:
    """A vector or several, with each contiguous."""
    array = converted(given, scalar, name, "F")
    if array.ndim not in (1, 2) or len(array) != rows:
        raise ValueError(f"{name} has the shape {array.shape}, but A has {rows} rows")
    return array if array.ndim == 2 else array[:, np.newaxis]


def assignments(options: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """{"pc": {"type": "ilu"}} gives "pc.type=ilu"."""
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}=" + ",".join(map(str, np.ravel(value)))


def system_of(A: Any, scalar: DTypeLike, threads: int, options: Mapping[str, Any],
              borrows: bool = False) -> _core.RealSystem:
    hints = {name: np.ascontiguousarray(as_columns(given, len(given), HINTS[name], name))
             for name, given in options.items() if name in HINTS and given is not None}
    words = assignments({key: value for key, value in options.items() if key not in HINTS})
    kind = _core.ComplexSystem if scalar is np.complex128 else _core.RealSystem
    return kind(as_csr(A, scalar), hints, threads, list(words), borrows)
