"""The errors that a user can cause."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the file or argument, and the cause."""


class WeightsError(InputError):
    """Pretrained weights are missing, or are not the ones that a model was taught with."""
