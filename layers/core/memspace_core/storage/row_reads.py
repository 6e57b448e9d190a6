"""A space's rows, as searches and listings read them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from memspace_core.batches import batched
from memspace_core.knowledge.fields import Scalar
from memspace_core.knowledge.rows import Row
from memspace_core.search.filters import Filter
from memspace_core.search.segment import IndexedRow
from memspace_core.storage.database import Database, Document
from memspace_core.storage.queries import filter_query
from memspace_core.storage.row_format import READ_FIELDS, to_row, visible
from memspace_core.storage.vectors import VectorStore

_PAGE = 200


class RowReader:
    def __init__(self, database: Database, name: str) -> None:
        self._collection = database[name]
        self._vectors = VectorStore(database, name)

    def visible_ids(self, generations: Mapping[str, int]) -> dict[str, set[str]]:
        """By artifact, the ids of the rows that it has at the given generation."""
        found: dict[str, set[str]] = {artifact_id: set() for artifact_id in generations}
        for artifact_ids in batched(generations, 500):
            query = {"artifact_id": {"$in": artifact_ids}, "kind": "chunk"}
            for row in self._collection.find(query, ["artifact_id", "born", "died"]):
                if row["born"] <= generations[row["artifact_id"]] < row["died"]:
                    found[row["artifact_id"]].add(row["_id"])
        return found

    def matching_ids(self, artifact_id: str | None, filters: Filter) -> set[str]:
        """Of every generation: the caller knows which rows it may see."""
        scope = {"artifact_id": artifact_id or {"$gt": ""}, "kind": "chunk"}
        return {row["_id"] for row in self._collection.find(scope | filter_query(filters), ["_id"])}

    def for_index(self, row_ids: Collection[str]) -> list[IndexedRow]:
        fields = ["artifact_id", "terms", "key_parts", "text_hash"]
        rows = list(self._collection.find({"_id": {"$in": list(row_ids)}}, fields))
        vectors = self._vectors.packed({row["text_hash"] for row in rows if "text_hash" in row})
        return [
            IndexedRow(
                row["_id"],
                row["artifact_id"],
                row["terms"],
                row["key_parts"],
                vectors.get(row.get("text_hash", "")),
            )
            for row in rows
        ]

    def by_ids(self, row_ids: Collection[str]) -> dict[str, Row]:
        found = self._collection.find({"_id": {"$in": list(row_ids)}}, READ_FIELDS)
        return {row["_id"]: to_row(row) for row in found}

    def chunks(self, artifact_id: str, generation: int, after: str) -> Iterator[Row]:
        return self._in_order({**visible(artifact_id, generation), "kind": "chunk"}, after)

    def records(self, scope: "RecordScope", after: str) -> Iterator[Row]:
        return self._in_order(scope.query, after)

    def count(self, scope: "RecordScope") -> int:
        return self._collection.count_documents(scope.query)

    def count_by(self, scope: "RecordScope", field: str) -> list[tuple[Scalar | None, int]]:
        """A record counts under each value that it has, or under None if it has none."""
        groups = self._collection.aggregate(
            [
                {"$match": scope.query},
                {"$project": {"meta": 1}},
                {"$unwind": "$meta"},
                {"$match": {"meta.k": field}},
                {
                    "$group": {
                        "_id": {"$ifNull": ["$meta.t", "$meta.v"]},
                        "value": {"$min": "$meta.v"},
                        "count": {"$sum": 1},
                    }
                },
            ]
        )
        counts = [(group["value"], group["count"]) for group in groups]
        lacking = self._collection.count_documents({**scope.query, "meta.k": {"$ne": field}})
        return [*counts, (None, lacking)] if lacking else counts

    def sort_values(
        self, scope: "RecordScope", fields: Collection[str]
    ) -> Iterator[tuple[str, dict[str, list[Any]]]]:
        """Each record's row id and its values of these fields, in reading order."""
        wanted = {"$in": ["$$pair.k", {"$literal": list(fields)}]}
        pairs = {"$filter": {"input": "$meta", "as": "pair", "cond": wanted}}
        rows = self._collection.aggregate(
            [{"$match": scope.query}, {"$project": {"order": 1, "meta": pairs}}]
        )
        for row in sorted(rows, key=lambda row: row["order"]):
            values: dict[str, list[Any]] = {}
            for pair in row["meta"]:
                values.setdefault(pair["k"], []).append(pair.get("t", pair["v"]))
            yield row["_id"], values

    def _in_order(self, query: Document, after: str) -> Iterator[Row]:
        while rows := list(
            self._collection.find(
                {**query, "order": {"$gt": after}}, READ_FIELDS, sort=[("order", 1)], limit=_PAGE
            )
        ):
            yield from map(to_row, rows)
            after = rows[-1]["order"]


class RecordScope:
    """The records of one artifact, at one generation, that pass a filter."""

    def __init__(self, artifact_id: str, generation: int, filters: Filter | None) -> None:
        self.query = {**visible(artifact_id, generation), "part": 0, **filter_query(filters)}
