class InputError(ValueError):
    """Something that the user can put right. The message says what, where and how."""


class Diverged(InputError):
    """Training met a loss or weights that are not finite."""


EXPECTED = InputError, OSError, MemoryError  # these end in one line, and not in a traceback


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory ({error}). Try a smaller --batch-size or --hidden"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
