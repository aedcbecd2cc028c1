"""The failures that users see as a message and an exit status, never as a traceback."""


class InputError(Exception):
    """A bad spec, model file or data file: exit status 2."""


class RunError(Exception):
    """Work that could not be done: exit status 1."""


class ConvergenceWarning(UserWarning):
    """In Python, what exit status 3 says: the results are written, but some unit did not converge."""
