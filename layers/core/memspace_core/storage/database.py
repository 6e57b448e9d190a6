"""The connection to DocumentDB or MongoDB, and transactions on it."""

import json
import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from pymongo import MongoClient
from pymongo.client_session import ClientSession
from pymongo.collection import Collection
from pymongo.errors import OperationFailure, PyMongoError

from memspace_core.errors import Unavailable
from memspace_core.settings import Settings
from memspace_core.storage import aws_clients

Document = dict[str, Any]
Result = TypeVar("Result")

_WRITE_CONFLICT = 112
_CONFLICT_PATIENCE_SECONDS = 20

_session: ContextVar[ClientSession | None] = ContextVar("session", default=None)


def session() -> ClientSession | None:
    """The transaction that the calling code runs in, if any."""
    return _session.get()


class Database:
    def __init__(self, settings: Settings) -> None:
        self._client: MongoClient[Document] = MongoClient(
            settings.mongodb_uri,
            retryWrites=False,
            readPreference="primary",
            tz_aware=True,
            serverSelectionTimeoutMS=10_000,
            socketTimeoutMS=120_000,
            appname="memspace",
            **_credentials(settings),
        )
        self.handle = self._client[settings.database]
        #: Whether spaces get a vector index and an index of tokens, as they do on DocumentDB.
        self.has_search_indexes = settings.database_secret is not None

    def __getitem__(self, name: str) -> Collection[Document]:
        return self.handle[name]

    def transact(self, work: Callable[[], Result]) -> Result:
        """Run `work` in one transaction, again if it conflicts with another.

        A commit whose result is unknown is not retried here: DocumentDB can't repeat one safely.
        It raises, and whoever tries again first rereads what was stored.
        """
        if session() is not None:
            return work()
        give_up, pause = time.monotonic() + _CONFLICT_PATIENCE_SECONDS, 0.004
        while True:
            try:
                return self._attempt(work)
            except PyMongoError as error:
                if not _is_conflict(error):
                    raise
                if time.monotonic() > give_up:
                    raise Unavailable("The database is too busy. Try again.") from error
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, 0.25)

    def _attempt(self, work: Callable[[], Result]) -> Result:
        with self._client.start_session(causal_consistency=False) as opened:
            reset = _session.set(opened)
            try:
                with opened.start_transaction():
                    return work()
            finally:
                _session.reset(reset)

    def ping(self) -> None:
        self.handle.command("ping")

    def close(self) -> None:
        self._client.close()


def _is_conflict(error: PyMongoError) -> bool:
    return error.has_error_label("TransientTransactionError") or (
        isinstance(error, OperationFailure) and error.code == _WRITE_CONFLICT
    )


def _credentials(settings: Settings) -> dict[str, Any]:
    # As arguments, because generated passwords are not URI-safe.
    options: dict[str, Any] = {}
    if settings.database_ca_file:
        options["tlsCAFile"] = settings.database_ca_file
    if settings.database_secret:
        answer = aws_clients.client("secretsmanager").get_secret_value(
            SecretId=settings.database_secret
        )
        secret = json.loads(answer["SecretString"])
        options.update(username=secret["username"], password=secret["password"])
    return options
