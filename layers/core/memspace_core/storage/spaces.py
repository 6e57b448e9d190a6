"""Spaces, and their collections."""

from collections.abc import Iterator, Mapping
from typing import Any

from memspace_core.shapes import Position
from memspace_core.spaces.space import Space
from memspace_core.storage.database import Database, session
from memspace_core.storage.schema import create_space_collection
from memspace_core.storage.table import Table


class SpaceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._table = Table(database, "spaces", Space, "memory_space_id", as_text=["declared"])

    def add(self, space: Space) -> None:
        create_space_collection(self._database, space.collection_name, space.dimensions)
        self._table.add(space)

    def add_unless_named(self, space: Space) -> bool:
        """False if the tenant has another space of this name."""
        named = {"tenant": space.tenant, "name": space.name, "deleted": False}

        def writes() -> bool:
            # Two creations at once both write here, so the second is run again and sees the first.
            self._database["tenants"].update_one(
                {"_id": space.tenant}, {"$inc": {"holds": 1}}, session=session()
            )
            return self._table.add(space, unless=named)

        if self._table.get(named) is None:
            create_space_collection(self._database, space.collection_name, space.dimensions)
            self._database.transact(writes)
        if not (added := self.get_even_deleted(space.memory_space_id) is not None):
            self.drop_collection(space)
        return added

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

    def change_unless_changed(self, space: Space, fields: Mapping[str, Any]) -> Space | None:
        still = {"_id": space.memory_space_id, "deleted": False, "updated_at": space.updated_at}
        return self._table.update_and_get(still, fields)

    def add_notice(self, space_id: str, notice: str) -> bool:
        """False if it has it already."""
        lacking = {"_id": space_id, "deleted": False, "not_applied": {"$ne": notice}}
        return self._table.update(lacking, {}, push={"not_applied": notice})

    def mark_buried_by(self, space_id: str, token: str) -> None:
        self._table.update({"_id": space_id, "deleted": True}, {"client_tokens": [token]})

    def hold(self, space_id: str) -> bool:
        """Write to the space, so that the calling transaction can't cross with its deletion."""
        return self._table.update({"_id": space_id, "deleted": False}, {}, inc={"holds": 1})

    def next_version(self, space_id: str) -> int | None:
        live = {"_id": space_id, "deleted": False}
        space = self._table.update_and_get(live, {}, inc={"version": 1})
        return space.version if space else None

    def bury(self, space_id: str) -> bool:
        blank = {"name": "", "description": "", "declared": {}, "not_applied": []}
        return self.change(space_id, {"deleted": True, **blank}) is not None

    def drop_collection(self, space: Space) -> None:
        self._database.handle.drop_collection(space.collection_name)
