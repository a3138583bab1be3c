"""The errors that reach a user as a message."""

from collections.abc import Iterator
from contextlib import contextmanager

# What an install for generation alone lacks, and what to install for it. Training ends by drawing its curves.
LEFT_OUT = {"torch": "torch matplotlib", "matplotlib": "matplotlib", "tensorboard": "tensorboard"}


class InputError(ValueError):
    """A user's mistake. The message names the file, the row, the cause and the cure."""


class Reason(str):
    """Why a row is held back. If describing a row would cure it, `need` is what that row must share with this one."""

    cure: str
    need: str

    @classmethod
    def of(cls, cause: str, cure: str, is_taught: bool = False) -> "Reason":
        reason = cls(cause)
        reason.cure, reason.need = cure, cause if is_taught else ""
        return reason


class Interrupted(BaseException):
    """Training was stopped by a signal, and has been saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number


@contextmanager
def needing_packages(purpose: str) -> Iterator[None]:
    """For imports that an install for generation alone cannot make."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in LEFT_OUT:
            raise
        cure = f"pip install {LEFT_OUT[package]}"
        raise InputError(f"{purpose} needs {package}, which is not installed. Run: {cure}") from None
