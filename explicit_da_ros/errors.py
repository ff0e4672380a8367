"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the cause; commands print it, and nodes report it and carry on."""
