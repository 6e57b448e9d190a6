"""Spaces, and their collections."""

from collections.abc import Iterator, Mapping
from typing import Any

from memspace_core.shapes import Position
from memspace_core.spaces.space import Space
from memspace_core.storage.database import Database
from memspace_core.storage.schema import create_space_collection
from memspace_core.storage.table import Table


class SpaceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._table = Table(database, "spaces", Space, "memory_space_id")

    def add(self, space: Space) -> None:
        create_space_collection(self._database, space.collection_name, space.dimensions)
        self._table.add(space)

    def get(self, space_id: str) -> Space | None:
        return self._table.get({"_id": space_id, "deleted": False})

    def get_even_deleted(self, space_id: str) -> Space | None:
        return self._table.get({"_id": space_id})

    def page(
        self, tenant: str, hidden: list[str], after: Position | None, limit: int
    ) -> list[Space]:
        shown = {"tenant": tenant, "deleted": False, "_id": {"$nin": hidden}}
        return self._table.page(shown, "created_at", after, limit)

    def ids_of(self, tenant: str) -> list[str]:
        """Of deleted spaces too."""
        return self._table.distinct("_id", {"tenant": tenant})

    def all_live(self) -> Iterator[Space]:
        return self._table.walk({"deleted": False})

    def change(self, space_id: str, fields: Mapping[str, Any]) -> Space | None:
        return self._table.update_and_get({"_id": space_id, "deleted": False}, fields)

    def hold(self, space_id: str) -> bool:
        """Write to the space, so that the calling transaction can't cross with its deletion."""
        return self._table.update({"_id": space_id, "deleted": False}, {}, inc={"holds": 1})

    def next_version(self, space_id: str) -> int | None:
        live = {"_id": space_id, "deleted": False}
        space = self._table.update_and_get(live, {}, inc={"version": 1})
        return space.version if space else None

    def bury(self, space_id: str) -> bool:
        return self.change(space_id, {"deleted": True, "name": "", "description": ""}) is not None

    def drop_collection(self, space: Space) -> None:
        self._database.handle.drop_collection(space.collection_name)
