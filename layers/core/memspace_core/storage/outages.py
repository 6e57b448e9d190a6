"""Telling a store's failure from a fault in our own code."""

from botocore.exceptions import BotoCoreError, ClientError
from pymongo.errors import ConnectionFailure, OperationFailure


def outage(error: BaseException) -> str | None:
    """What went wrong, in words that are safe to log and to show, if a store is the cause."""
    if isinstance(error, ConnectionFailure):
        return "The database can't be reached."
    if isinstance(error, OperationFailure):
        return f"The database refused a command (code {error.code})."
    if isinstance(error, ClientError):
        return f"AWS refused {error.operation_name}: {error.response['Error'].get('Code')}."
    if isinstance(error, BotoCoreError):
        return f"A call to AWS failed ({type(error).__name__})."
    return None
