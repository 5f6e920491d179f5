"""The problems by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

# What a problem writes, by the suffix of the file's name: "" is the matrix, and "_rhs" is b.
Files = dict[str, Any]
Maker = Callable[..., Files]


@dataclass
class Problem:
    make: Maker  # from the rough number of unknowns
    size: int
    about: str


PROBLEMS: dict[str, Problem] = {}


def problem(name: str, size: int, about: str, **fixed: object) -> Callable[[Maker], Maker]:
    """Lists the decorated function, with these arguments fixed."""
    def register(make: Maker) -> Maker:
        PROBLEMS[name] = Problem(partial(make, **fixed), size, about)
        return make
    return register
