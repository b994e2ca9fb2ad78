"""The exceptions and the warning."""

from numpy.linalg import LinAlgError


class Error(RuntimeError):
    """A command failed, as with exit status 1."""

    __module__ = "matprobe"


class UsageError(Error, ValueError):
    """A job was asked for wrongly, as with exit status 2."""

    __module__ = "matprobe"


class SingularError(Error, LinAlgError):
    """A matrix that had to be solved with is singular."""

    __module__ = "matprobe"


class InaccurateError(Error):
    """A model is too rough to solve with, as with exit status 3 of solve. solve_error says how rough."""

    __module__ = "matprobe"

    def __init__(self, solve_error: float) -> None:
        super().__init__(solve_error)
        self.solve_error = solve_error

    def __str__(self) -> str:
        return (
            f"the model is too rough to solve with: a solution may be off by {self.solve_error:.3g} times its own "
            "size; learn the model with solve_tol= and this shift=, or give solve the operator= itself, or accept the "
            "result with check=False"
        )


class TargetNotMetWarning(UserWarning):
    """A run stopped short of its target and gave its best model, as with exit status 3."""

    __module__ = "matprobe"


def failure(message: str) -> Error:
    """Return the exception for a failure that the command has described."""
    return SingularError(message) if "is singular" in message else Error(message)
