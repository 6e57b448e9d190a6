"""The stored format: its version, its collections and their indexes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from pymongo import IndexModel
from pymongo.errors import CollectionInvalid, DuplicateKeyError, OperationFailure

from memspace_core.errors import Misconfigured
from memspace_core.ids import digest
from memspace_core.jobs.job import HISTORY
from memspace_core.knowledge.node import OUTPUT_RETENTION
from memspace_core.storage.database import Database

FORMAT_VERSION = 1

_NAMESPACE_EXISTS = 48
_INDEX_BUILD_IN_PROGRESS = 40333


def _index(*fields: str, unique: bool = False) -> IndexModel:
    return IndexModel([(field, 1) for field in fields], unique=unique)


def _expiry(field: str, after: timedelta) -> IndexModel:
    return IndexModel(field, expireAfterSeconds=int(after.total_seconds()))


_SHARED = {
    "tenants": [],
    "tokens": [
        _index("secret_hashes"),
        _index("tenant", "created_at"),
        _index("ancestors"),
        _index("memory_space_id", "actor_id"),
        # For a day it can still be told that it has expired.
        _expiry("expires_at", timedelta(days=1)),
    ],
    "principals": [_index("identity", unique=True), _index("tenant", "created_at")],
    "audit": [
        _index("tenant", "at", "_id"),
        _index("memory_space_id", "at", "_id"),
        _expiry("expires_at", timedelta()),
    ],
    "idempotency": [_expiry("created_at", timedelta(days=1))],
    "spaces": [_index("tenant", "created_at")],
    "artifacts": [
        _index("memory_space_id", "address", unique=True),
        _index("memory_space_id", "name", "_id"),
        _index("memory_space_id", "space_version"),
        _index("tenant", "source.bot_id", "source.node_id"),
    ],
    "partitions": [_index("artifact_id", "synced_at")],
    "runs": [_index("artifact_id", "created_at"), _expiry("finished_at", HISTORY)],
    "changes": [_index("artifact_id", "generation"), _expiry("created_at", HISTORY)],
    "nodes": [_index("tenant", "bot_id")],
    "outputs": [_index("stream", "partition_key", "mark"), _index("review_at")],
    "rejections": [_index("tenant", "received_at"), _expiry("received_at", OUTPUT_RETENTION)],
    "jobs": [
        _index("space_id", "created_at"),
        _index("subject", "status", "created_at"),
        _index("status", "due_at"),
        _expiry("finished_at", HISTORY),
    ],
    "leases": [_index("space_id")],
    "chores": [_index("due_at")],
    "actors": [_index("epoch"), _index("space_id", "actor_id")],
    "sessions": [_index("epoch", "created_at"), _index("space_id", "last_active_at")],
    "erasures": [_index("space_id")],
    "messages": [
        _index("epoch", "order"),
        _index("epoch", "session_id", "order"),
        _index("epoch", "session_id", "event_id", "order"),
        _index("job_id", "step", "order"),
        _index("space_id", "created_at"),
    ],
    "events": [
        _index("epoch", "session_id", "order"),
        _index("epoch", "session_id", "line", "order"),
        _index("space_id", "created_at"),
    ],
    "memories": [
        _index("epoch", "status", "namespace", "_id"),
        _index("epoch", "source.session_id"),
        _index("epoch", "fingerprints"),
        _index("space_id", "status", "namespace", "_id"),
        _index("space_id", "status", "created_at", "_id"),
        _index("space_id", "session_only", "updated_at"),
        _index("status", "expires_at"),
    ],
    "history": [_index("memory_id"), _index("epoch"), _index("space_id", "by")],
}

_OF_A_SPACE = [
    _index("artifact_id", "partition_id", "key_id"),
    _index("artifact_id", "order"),
    _index("artifact_id", "born"),
    _index("artifact_id", "died"),
    _index("text_hash"),
]


def prepare(database: Database) -> None:
    """Make whatever is missing, and refuse a database that a later release has written."""
    # Indexes come and go without changing the format, so they are tracked apart from it.
    layout = digest({name: [i.document for i in indexes] for name, indexes in _SHARED.items()})
    found = database["meta"].find_one({"_id": "format"}) or {}
    if found.get("version", FORMAT_VERSION) > FORMAT_VERSION:
        raise Misconfigured(
            f"The database is in format {found['version']}, and this release of memspace reads "
            f"up to format {FORMAT_VERSION}. Upgrade memspace."
        )
    if found.get("layout") == layout:
        return
    for name, indexes in _SHARED.items():
        _create(database, name, indexes)
    with suppress(DuplicateKeyError):
        database["meta"].update_one(
            {"_id": "format"}, {"$set": {"version": FORMAT_VERSION, "layout": layout}}, upsert=True
        )


def create_space_collection(database: Database, name: str, dimensions: int) -> None:
    for_search = _search_indexes(dimensions) if database.has_search_indexes else []
    _create(database, name, [*_OF_A_SPACE, *for_search])


def _search_indexes(dimensions: int) -> list[IndexModel]:
    graph = {"type": "hnsw", "m": 16, "efConstruction": 64}
    options = {**graph, "dimensions": dimensions, "similarity": "cosine"}
    return [
        _index("tokens"),
        IndexModel([("embedding", "vector")], name="vec", vectorOptions=options),
    ]


def _create(database: Database, name: str, indexes: Sequence[IndexModel]) -> None:
    # DocumentDB makes no collection inside a transaction, and builds one index at a time.
    try:
        database.handle.create_collection(name, check_exists=False)
    except (CollectionInvalid, OperationFailure) as error:
        if getattr(error, "code", _NAMESPACE_EXISTS) != _NAMESPACE_EXISTS:
            raise
    for index in indexes:
        for tries_left in reversed(range(20)):
            try:
                database[name].create_indexes([index])
                break
            except OperationFailure as error:
                if error.code != _INDEX_BUILD_IN_PROGRESS or not tries_left:
                    raise
                time.sleep(0.5)
