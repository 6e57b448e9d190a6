"""Filters and prefixes as queries, over metadata kept as typed key and value pairs."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from memspace_core.knowledge.fields import Scalar
from memspace_core.knowledge.rows import filter_values
from memspace_core.search.filters import Condition, Filter
from memspace_core.storage.database import Document
from memspace_core.times import as_instant

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_GROUPS = {"all": "$and", "any": "$or", "none": "$nor"}


def prefix_range(prefix: str) -> Document:
    """A range, which DocumentDB serves from an index where it would not serve a regex."""
    return {"$gte": prefix, "$lte": prefix + "\U0010ffff" * 2}


def metadata_pairs(metadata: Mapping[str, Any]) -> list[Document]:
    """`k` is the field and `v` its value. A timestamp also has `t`, its instant in microseconds."""
    pairs: dict[tuple[str, bool, Scalar], Document] = {}
    for name, value in filter_values(metadata):
        instant = _microseconds(value)
        pair = {"k": name, "v": value} | ({} if instant is None else {"t": instant})
        pairs.setdefault((name, isinstance(value, bool), pair.get("t", value)), pair)
    return list(pairs.values())


def filter_query(tree: Filter | None) -> Document:
    if tree is None:
        return {}
    if isinstance(tree, Condition):
        return _condition_query(tree)
    return {_GROUPS[tree.kind]: [filter_query(member) for member in tree.members]}


def _condition_query(condition: Condition) -> Document:
    def holds(**tests: Document) -> Document:
        return {"meta": {"$elemMatch": {"k": condition.field, **tests}}}

    if "prefix" in condition.tests:
        return holds(v=prefix_range(condition.tests["prefix"]))
    if "in" in condition.tests:
        values = condition.tests["in"]
        instants = [instant for instant in map(_microseconds, values) if instant is not None]
        by_value = holds(v={"$in": values})
        return {"$or": [by_value, holds(t={"$in": instants})]} if instants else by_value
    bounds: dict[str, Document] = {}
    for operator, value in condition.tests.items():
        instant = _microseconds(value)
        side, bound = ("v", value) if instant is None else ("t", instant)
        bounds.setdefault(side, {})[f"${operator}"] = bound
    return holds(**bounds)


def _microseconds(value: Scalar) -> int | None:
    instant = as_instant(value) if isinstance(value, str) else None
    return None if instant is None else (instant - _EPOCH) // timedelta(microseconds=1)
