"""What the client raises. Catch `MemspaceError` for all of it."""

from memspace.types import Run


class MemspaceError(Exception):
    """`status` is the HTTP status, if a server answered, and `code` the API's name for it."""

    def __init__(self, message: str, *, code: str = "error", status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class InvalidInput(MemspaceError):
    """400 and 413, or arguments that could not be sent."""


class AccessDenied(MemspaceError):
    """401 and 403."""


class NotFound(MemspaceError):
    """404. Another tenant's things don't exist either."""


class Conflict(MemspaceError):
    """409."""


class Unavailable(MemspaceError):
    """429, 5xx or no answer, after any retries."""


class WaitTimeout(MemspaceError):
    """We stopped waiting. The work goes on."""


class WorkFailed(MemspaceError):
    """The run or job that was waited for failed. The message is its reason."""

    #: With its counts and warnings. None for a job that has no run.
    run: Run | None = None
