"""Turns the caller's matrices, arrays and options into what _core takes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse.linalg import LinearOperator

from . import _core

TABLES = {"coordinates": np.float64, "near_nullspace": np.float64, "fields": np.intc, "components": np.intc,
          "nodes": np.int64}
MATRICES = ("gradient", "schur")
SCIPY_NAMES = {"maxiter": "max_iterations"}


def scalar_of(*arrays: Any) -> type:
    return np.complex128 if any(map(np.iscomplexobj, arrays)) else np.float64


def require_square(A: Any, name: str) -> None:
    if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(f"{name} must be square, but has the shape {A.shape}")


def as_csr(A: Any, scalar: DTypeLike, name: str = "A") -> Any:
    """Shares the arrays of A where they suit, and never changes them."""
    if not scipy.sparse.issparse(A):
        raise TypeError(f"{name} must be a SciPy sparse matrix or array, not {type(A).__name__}")
    if name not in MATRICES:
        require_square(A, name)
    rows = scipy.sparse.csr_matrix(A)
    rows.data = converted(rows.data, scalar, name)
    rows.indices = np.ascontiguousarray(rows.indices)
    rows.indptr = np.ascontiguousarray(rows.indptr, rows.indices.dtype)
    return rows


def as_product(A: LinearOperator, scalar: DTypeLike, name: str) -> Callable[[bytearray, bool], NDArray[Any]]:
    require_square(A, name)

    def product(x: bytearray, adjoint: bool) -> NDArray[Any]:
        try:
            y = (A.rmatvec if adjoint else A.matvec)(np.frombuffer(x, scalar))
        except NotImplementedError as cause:
            raise TypeError(f"a transposed solve needs the rmatvec of {name}") from cause
        return converted(y, scalar, f"the product of {name}")

    return product


def converted(given: ArrayLike, scalar: DTypeLike, name: str, order: Any = "C") -> NDArray[Any]:
    array = np.asarray(given)
    if array.dtype != scalar and not np.can_cast(array.dtype, scalar, "same_kind"):
        raise TypeError(f"{name} has the type {array.dtype}, where {np.dtype(scalar)} is needed")
    array = np.asarray(array, scalar, order)
    return array if array.flags.aligned else array.copy(order)


def as_columns(given: ArrayLike, rows: int, scalar: DTypeLike, name: str) -> NDArray[Any]:
    """A vector or several, with each contiguous."""
    array = converted(given, scalar, name, "F")
    if array.ndim not in (1, 2) or len(array) != rows:
        raise ValueError(f"{name} has the shape {array.shape}, but A has {rows} rows")
    return array if array.ndim == 2 else array[:, np.newaxis]


def assignments(options: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """{"pc": {"type": "ilu"}} gives "pc.type=ilu". None leaves the default."""
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from assignments(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{SCIPY_NAMES.get(key, key)}=" + ",".join(map(str, np.ravel(value)))


def hint_of(name: str, given: Any, rows: int, scalar: DTypeLike) -> Any:
    """The hint as _core takes it, or None if it is an option in words."""
    if name in TABLES:
        count = len(given) if name == "coordinates" else rows
        return np.ascontiguousarray(as_columns(given, count, TABLES[name], name))
    if name in MATRICES:
        csr = as_csr(given, scalar, name)
        if name == "gradient" and csr.shape[0] != rows:
            raise ValueError(f"gradient has the shape {csr.shape}, but A has {rows} rows")
        return csr.shape[1], csr.indptr.astype(np.int64), csr.indices.astype(np.int64), csr.data
    if name == "nullspace" and not isinstance(given, str):
        return list(as_columns(given, rows, scalar, name).T)
    return as_product(given, scalar, name) if name == "M" else None


def system_of(csr: Any, threads: int | None, options: Mapping[str, Any], borrows: bool = False) -> _core.RealSystem:
    hints = {name: hint for name, given in options.items()
             if given is not None and (hint := hint_of(name, given, csr.shape[0], csr.dtype)) is not None}
    words = assignments({key: value for key, value in options.items() if key not in hints})
    kind = _core.ComplexSystem if np.iscomplexobj(csr) else _core.RealSystem
    return kind(csr, hints, threads or 0, list(words), borrows)
