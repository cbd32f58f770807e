"""The one error that a user can cause."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the file or argument, and the cause."""
