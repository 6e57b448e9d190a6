"""Rows' metadata in memory, where a filter must keep just the rows that the database would."""

import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from memspace_core.knowledge.fields import Scalar
from memspace_core.search.filters import Condition, Filter, Group, microseconds, prefix_end
from memspace_core.search.nearness import Flags

#: A field `k`, its value `v`, and for a timestamp its instant `t`.
Pair = Mapping[str, Any]
# A value is only ever compared with others of its kind.
_Kind = Literal["text", "number", "boolean", "instant"]
_KINDS: dict[type, _Kind] = {str: "text", bool: "boolean"}
_COLUMN_BYTES = 1000


def _kind(value: Scalar) -> _Kind:
    return _KINDS.get(type(value), "number")


class _Ranks:
    """A column's values of one kind, each as its place among them in order. Others are -1."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._ordered = sorted(set(values) - {None})
        places = {value: place for place, value in enumerate(self._ordered)}
        self._ranks = np.array([places.get(value, -1) for value in values], dtype=np.int32)
        self.bytes = self._ranks.nbytes + sum(map(sys.getsizeof, self._ordered)) + 8 * len(places)

    def values(self) -> Iterator[tuple[int, Any]]:
        """Each with its place in the column."""
        return ((at, self._ordered[r]) for at, r in enumerate(self._ranks.tolist()) if r >= 0)

    def compare(self, operator: str, bound: Any) -> Flags:
        find = bisect_right if operator in ("gt", "lte") else bisect_left
        edge = find(self._ordered, bound)
        if operator in ("gt", "gte"):
            return self._ranks >= edge
        return (self._ranks >= 0) & (self._ranks < edge)

    def among(self, values: Sequence[Any]) -> Flags:
        places = [
            place
            for value in values
            for place in range(
                bisect_left(self._ordered, value), bisect_right(self._ordered, value)
            )
        ]
        if len(places) == 1:
            equal: Flags = self._ranks == places[0]
            return equal
        # With a last place for rank -1.
        chosen = np.zeros(len(self._ordered) + 1, dtype=bool)
        chosen[places] = True
        return chosen.take(self._ranks)


class _Column:
    """One field, with an item for each value that a row has."""

    def __init__(self, rows: Sequence[int], pairs: Sequence[Pair]) -> None:
        self.rows = np.array(rows, dtype=np.int32)
        values = [pair["v"] for pair in pairs]
        kinds = [_kind(value) for value in values]
        self._ranks = {
            kind: _Ranks([v if k == kind else None for v, k in zip(values, kinds, strict=True)])
            for kind in set(kinds)
        }
        if any("t" in pair for pair in pairs):
            self._ranks["instant"] = _Ranks([pair.get("t") for pair in pairs])
        self.bytes = _COLUMN_BYTES + self.rows.nbytes + sum(r.bytes for r in self._ranks.values())

    def pairs(self, field: str) -> Iterator[tuple[int, Pair]]:
        """Each with its row."""
        pairs: list[dict[str, Any]] = [{"k": field} for _ in range(len(self.rows))]
        for kind, ranks in self._ranks.items():
            for place, value in ranks.values():
                pairs[place]["t" if kind == "instant" else "v"] = value
        return zip(self.rows.tolist(), pairs, strict=True)

    def passing(self, tests: Mapping[str, Any]) -> Flags:
        if "in" in tests:
            return self._among(tests["in"])
        bounds: list[tuple[_Kind, str, Any]] = []
        for operator, value in tests.items():
            if operator == "prefix":
                bounds += [("text", "gte", value), ("text", "lte", prefix_end(value))]
            elif (instant := microseconds(value)) is not None:
                bounds.append(("instant", operator, instant))
            else:
                bounds.append((_kind(value), operator, value))
        passed = np.ones(len(self.rows), dtype=bool)
        for kind, operator, bound in bounds:
            passed &= self._ranks[kind].compare(operator, bound) if kind in self._ranks else False
        return passed

    def _among(self, values: Sequence[Scalar]) -> Flags:
        by_kind: dict[_Kind, list[Scalar]] = defaultdict(list)
        for value in values:
            by_kind[_kind(value)].append(value)
            if (instant := microseconds(value)) is not None:
                by_kind["instant"].append(instant)
        passed = np.zeros(len(self.rows), dtype=bool)
        for kind in by_kind.keys() & self._ranks.keys():
            passed |= self._ranks[kind].among(by_kind[kind])
        return passed


class Columns:
    def __init__(self, metadata: Sequence[Sequence[Pair]]) -> None:
        fields: dict[str, tuple[list[int], list[Pair]]] = defaultdict(lambda: ([], []))
        for row, pairs in enumerate(metadata):
            for pair in pairs:
                field = fields[pair["k"]]
                field[0].append(row)
                field[1].append(pair)
        self._size = len(metadata)
        self._columns = {name: _Column(*field) for name, field in fields.items()}
        self.bytes = sum(column.bytes for column in self._columns.values())

    def unpacked(self) -> list[list[Pair]]:
        metadata: list[list[Pair]] = [[] for _ in range(self._size)]
        for field, column in self._columns.items():
            for row, pair in column.pairs(field):
                metadata[row].append(pair)
        return metadata

    def passing(self, tree: Filter) -> Flags:
        if isinstance(tree, Group) and tree.kind != "none" and len(tree.members) == 1:
            return self.passing(tree.members[0])
        passed = np.zeros(self._size, dtype=bool)
        if isinstance(tree, Condition):
            if column := self._columns.get(tree.field):
                passed[column.rows[column.passing(tree.tests)]] = True
            return passed
        for member in tree.members:
            passed |= ~self.passing(member) if tree.kind == "all" else self.passing(member)
        return passed if tree.kind == "any" else ~passed
