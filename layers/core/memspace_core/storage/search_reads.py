"""A space's rows as one search reads them: at pinned generations, and against a deadline."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pymongo.errors import ExecutionTimeout

from memspace_core.batches import batched
from memspace_core.search.nearness import Floats
from memspace_core.search.postings import Postings, Terms
from memspace_core.search.scope import Scope
from memspace_core.search.segment import IndexedRow
from memspace_core.storage.database import Database, Document
from memspace_core.storage.queries import filter_query
from memspace_core.storage.row_format import NEVER
from memspace_core.storage.row_tokens import SAMPLES, as_tokens, required_tokens, sample_hash
from memspace_core.storage.vectors import VectorStore
from memspace_core.times import Deadline

#: The time is checked between pages, so one must be quick to read even from a slow disk.
PAGE_ROWS = 500

_LIFE = ["artifact_id", "born", "died"]
_INDEXED = [*_LIFE, "terms", "nearby_terms", "key_parts", "text_hash"]
_ANY_ARTIFACT = {"$gt": ""}
# Gives rows as they were written, and so their vectors too. In any other order, each page of the
# disk is read many times over.
_AS_WRITTEN = [("artifact_id", 1), ("born", 1)]
# A batch that is not full when time runs out is lost.
_BATCH_ROWS = 250
_LEAST_SAMPLE = 200
# Even a search that is late gets an answer to each question that it must ask.
_LEAST_MILLISECONDS = 1000


class OutOfTime(Exception):
    """The database was still looking when the search's time ran out."""


@dataclass
class Changes:
    born: list[str] = field(default_factory=list)
    died: list[str] = field(default_factory=list)
    #: Artifacts whose dead rows may be gone without trace. All their rows are in `born`.
    relisted: set[str] = field(default_factory=set)


class SearchReader:
    def __init__(
        self, database: Database, name: str, generations: Mapping[str, int], deadline: Deadline
    ) -> None:
        self.has_search_indexes = database.has_search_indexes
        self._collection = database[name]
        self._artifacts = database["artifacts"]
        self._vectors = VectorStore(database, name)
        self._generations = generations
        self._deadline = deadline

    def has_at_most(self, rows: int) -> bool:
        """From indexes alone. One count takes in keys' marks, and the other dead rows."""
        return any(
            self._collection.count_documents({"artifact_id": _ANY_ARTIFACT, **also}, limit=rows + 1)
            <= rows
            for also in ({"died": NEVER}, {"order": {"$gt": ""}})
        )

    def row_ids(self, scope: Scope, limit: int | None = None) -> Iterator[str]:
        return (row["_id"] for row in self._in_scope(scope, {}, _LIFE, limit))

    def scan(self, scope: Scope) -> Iterator[Document]:
        """To be given to `with_vectors`, a page at a time."""
        return self._in_scope(scope, {}, _INDEXED, None)

    def indexed(
        self, row_ids: Sequence[str], *, with_vectors: bool = True, with_metadata: bool = False
    ) -> list[IndexedRow]:
        fields = [*_INDEXED, "meta"] if with_metadata else _INDEXED
        found = self._collection.find({"_id": {"$in": row_ids}}, fields, batch_size=PAGE_ROWS + 1)
        return self.with_vectors(list(filter(self._is_visible, found)), with_vectors)

    def with_vectors(self, rows: Sequence[Document], needed: bool) -> list[IndexedRow]:
        text_hashes = {row["text_hash"] for row in rows if needed and "text_hash" in row}
        vectors = self._vectors.packed(text_hashes) if text_hashes else {}
        return [
            IndexedRow(
                row["_id"],
                row["artifact_id"],
                row["terms"],
                row["key_parts"],
                vectors.get(row.get("text_hash", "")),
                row.get("meta", ()),
                row.get("nearby_terms", b""),
            )
            for row in rows
        ]

    def changes(self, generations: Mapping[str, int], most: int) -> Changes | None:
        """From the pinned generations to these, where 0 is deleted. None if there are too many."""
        moves = {name: (self._generations.get(name, 0), to) for name, to in generations.items()}
        changes = Changes(relisted={name for name, (_, to) in moves.items() if not to})
        moves = {name: (since, to) for name, (since, to) in moves.items() if to > since}
        if not self._gather(moves, changes, most):
            return None
        # Read afterwards, since a sweep is recorded before it removes anything.
        known = {"_id": {"$in": [name for name, (since, _) in moves.items() if since]}}
        swept = {
            artifact["_id"]: (0, moves[artifact["_id"]][1])
            for artifact in self._artifacts.find(known, ["swept_generation"])
            if artifact["swept_generation"] > moves[artifact["_id"]][0]
        }
        changes.relisted.update(swept)
        return changes if self._gather(swept, changes, most) else None

    def _gather(self, moves: Mapping[str, tuple[int, int]], changes: Changes, most: int) -> bool:
        for some in batched(moves.items(), 50):
            either = [
                {"artifact_id": name, event: {"$gt": since, "$lte": to}, "kind": "chunk"}
                for name, (since, to) in some
                for event in (("born", "died") if since else ("born",))
            ]
            with self._collection.find({"$or": either}, _LIFE) as rows:
                for row in rows:
                    since, to = moves[row["artifact_id"]]
                    if row["died"] > to:
                        changes.born.append(row["_id"])
                    elif row["born"] <= since:
                        changes.died.append(row["_id"])
                    if len(changes.born) > most:
                        return False
        return True

    def nearest(self, vector: Floats, count: int) -> list[str]:
        try:
            return self._vectors.nearest(vector, count, self._milliseconds())
        except ExecutionTimeout:
            raise OutOfTime from None

    def with_texts(self, scope: Scope, text_hashes: Collection[str], limit: int) -> list[str]:
        return self._ids(scope, {"text_hash": {"$in": list(text_hashes)}}, limit)

    def holding_any(self, scope: Scope, terms: Terms, limit: int) -> list[str]:
        return self._ids(scope, {"tokens": {"$in": as_tokens(terms.tolist())}}, limit)

    def holding_all(self, scope: Scope, terms: Terms, limit: int) -> list[str]:
        return self._ids(scope, {"tokens": {"$all": as_tokens(terms.tolist())}}, limit)

    def sample(self, scope: Scope) -> tuple[Postings, int]:
        """The terms of some rows in scope, and how many rows each of them stands for."""
        for one_in in SAMPLES:
            drawn = {"tokens": as_tokens([sample_hash(one_in)])[0]}
            rows = list(self._in_scope(scope, drawn, _INDEXED, 16 * _LEAST_SAMPLE))
            if len(rows) >= _LEAST_SAMPLE:
                break
        nearby = [row.get("nearby_terms", b"") for row in rows]
        return Postings([row["terms"] for row in rows], nearby), one_in

    def _ids(self, scope: Scope, lookup: Document, limit: int) -> list[str]:
        return [row["_id"] for row in self._in_scope(scope, lookup, _LIFE, limit)]

    def _in_scope(
        self, scope: Scope, lookup: Document, fields: list[str], limit: int | None
    ) -> Iterator[Document]:
        """A space may have too many artifacts to name, so generations are checked here."""
        if not lookup and self.has_search_indexes:
            # The shortest list is the best guess at the fewest rows.
            tokens = min(required_tokens(scope.filters), key=len, default=None)
            lookup = {"tokens": {"$in": tokens}} if tokens else {}
        query = {**lookup, "kind": "chunk", **filter_query(scope.filters)}
        if scope.artifact_id or not lookup:
            query["artifact_id"] = scope.artifact_id or _ANY_ARTIFACT
        try:
            with self._collection.find(
                query,
                fields,
                hint=[(next(iter(lookup)), 1)] if lookup else _AS_WRITTEN,
                batch_size=min(limit, _BATCH_ROWS) if limit else PAGE_ROWS,
                max_time_ms=self._milliseconds(),
            ) as rows:
                yield from islice(filter(self._is_visible, rows), limit)
        except ExecutionTimeout:
            raise OutOfTime from None

    def _is_visible(self, row: Document) -> bool:
        return bool(row["born"] <= self._generations.get(row["artifact_id"], 0) < row["died"])

    def _milliseconds(self) -> int:
        return max(int(self._deadline.remaining * 1000), _LEAST_MILLISECONDS)
