"""The journal's errors, by which a flow tells the database's trouble from a step's failure."""

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from ...core.text import one_line


class JournalError(SQLAlchemyError):
    """The database has refused a statement, or its version is not ours."""


class JournalUnavailable(JournalError, OperationalError):
    """It cannot be reached, is locked, or has no room. The same transaction may succeed later."""

    def __init__(self, reason: str) -> None:
        OperationalError.__init__(self, None, None, Exception(reason))

    def __str__(self) -> str:
        return str(self.orig)


def journal_error(error: BaseException) -> JournalError:
    """For a driver's error, with the first line of its words. Each driver has a class of the standard's name."""
    is_passing = any(kind.__name__ == "OperationalError" for kind in type(error).__mro__)
    return (JournalUnavailable if is_passing else JournalError)(one_line(str(error).partition("\n")[0], 300))
