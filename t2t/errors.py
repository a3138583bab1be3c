class InputError(ValueError):
    """A user's mistake. The message names the file, the row, the cause and the cure."""


class Interrupted(BaseException):
    """Training was stopped by a signal, and has been saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number
