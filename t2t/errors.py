class InputError(ValueError):
    """A user's mistake. The message names the file, the row, the cause and the cure."""
