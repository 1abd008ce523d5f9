"""The two failures that are reported as a message and an exit status, with no traceback."""


class SpecError(Exception):
    """A bad file or flag. The message says where, what and how to mend it. Exit status 2."""


class TestbedError(Exception):
    """The testbed broke, so nothing can be said about the worker. Exit status 3."""

    __test__ = False  # pytest collects classes named Test*
