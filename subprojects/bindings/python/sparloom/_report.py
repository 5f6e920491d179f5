"""What a solve did, and why."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Attempt:
    """One method that was tried."""
    solver: str
    preconditioner: str
    reason: str  # why it was chosen
    end: str  # a status, "too_slow", or "setup_failed: " and the cause
    iterations: int
    relative_residual: float
    seconds: float


@dataclass(frozen=True)
class Hierarchy:
    """What AMG has built."""
    levels: list[tuple[int, int]]  # the rows and the nonzeros of each, from the finest
    operator_complexity: float
    coarsening: str
    smoother: str
    block_size: int
    modes: int
    single_precision: bool
    notes: list[str]


@dataclass(frozen=True)
class Report:
    """Of one right-hand side. Its str() is the diagnosis."""
    succeeded: bool
    status: str
    iterations: int  # of all attempts
    relative_residual: float  # |b - A x| / |b|, computed afresh
    error_estimate: float  # of x, relative and in the 2-norm; the largest over the fields; inf if there is none
    solver: str
    preconditioner: str
    reason: str
    explanation: str
    advice: str  # after a failure or a slow success: the likely cause, and what to try
    notes: list[str]
    attempts: list[Attempt]
    reuse: str  # of the preconditioner: "built", "kept" or "updated"
    asymmetry: float  # |A - A^H| / |A|, estimated
    prescribed_rows: int  # that hold only their diagonal, and were eliminated
    nullspace_dimension: int
    restorations: int  # restarts of an adaptive solve
    setup_seconds: float
    amg: Hierarchy | None  # if the preconditioner is AMG

    def __str__(self) -> str:
        return (f"{self.status} after {self.iterations} iterations of {self.solver} with {self.preconditioner}, at a "
                f"relative residual of {self.relative_residual:.1e}: {self.explanation}. {self.advice}").rstrip()


def report_of(fields: dict[str, Any]) -> Report:
    fields["attempts"] = [Attempt(*tried) for tried in fields["attempts"]]
    fields["amg"] = fields["amg"] and Hierarchy(**fields["amg"])
    return Report(**fields)


class ConvergenceError(RuntimeError):
    """The tolerance was not met. `report` is that of the first right-hand side to fail, and `x` the best iterate."""

    def __init__(self, report: Report, x: NDArray[Any]) -> None:
        super().__init__(report, x)
        self.report = report
        self.x = x

    def __str__(self) -> str:
        return str(self.report)
