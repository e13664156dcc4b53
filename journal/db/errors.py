"""The journal's errors, by which a flow tells the database's trouble from a step's failure."""

from ...core.text import one_line


class JournalError(Exception):
    """The database has refused a statement, or its version is not ours."""


class JournalUnavailable(JournalError):
    """It cannot be reached, is locked, or has no room. The same transaction may succeed later."""


def journal_error(error: BaseException) -> JournalError:
    """For a driver's error, with the first line of its words. Both drivers name their classes as PEP 249 does."""
    is_passing = any(kind.__name__ == "OperationalError" for kind in type(error).__mro__)
    return (JournalUnavailable if is_passing else JournalError)(one_line(str(error).partition("\n")[0], 300))
