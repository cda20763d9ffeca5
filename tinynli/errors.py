class InputError(ValueError):
    """Something that the user can put right. The message says what, where and how."""


class Diverged(InputError):
    """Training met a loss or weights that are not finite."""
