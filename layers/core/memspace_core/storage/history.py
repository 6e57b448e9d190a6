"""What has happened to each memory."""

from collections.abc import Collection, Sequence

from memspace_core.memory.memory import HistoryEntry
from memspace_core.storage.database import Database, session
from memspace_core.storage.owned import OwnedRows
from memspace_core.storage.table import Table


class HistoryStore(OwnedRows[HistoryEntry]):
    def __init__(self, database: Database) -> None:
        super().__init__(Table(database, "history", HistoryEntry, "entry_id"))

    def add(self, entries: Sequence[HistoryEntry]) -> None:
        if entries:
            documents = [self._table.encode(dict(entry)) for entry in entries]
            self._table.collection.insert_many(documents, session=session())

    def page(self, memory_ids: Collection[str], after: str, limit: int) -> list[HistoryEntry]:
        query = {"memory_id": {"$in": list(memory_ids)}, "_id": {"$gt": after}}
        return self._table.find(query, [("_id", 1)], limit + 1)

    def delete_of(self, memory_id: str) -> None:
        self._table.delete({"memory_id": memory_id})
