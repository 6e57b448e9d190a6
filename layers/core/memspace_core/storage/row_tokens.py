"""The `tokens` of a row: the one indexed array by which DocumentDB finds rows in a large space.

It holds the row's terms, a token for each string in its metadata, and tokens for the samples that
the row falls in. All are hashes, so a token only suggests a row.
"""

from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from memspace_core.search.filters import Condition, Filter, microseconds
from memspace_core.storage.database import Document

#: Each sample has one row in so many.
SAMPLES = (4096, 512, 64, 8)


def as_tokens(hashes: Iterable[int]) -> list[int]:
    """Moved into the range of BSON's smaller integer."""
    return [each - 2**31 for each in hashes]


def row_tokens(row_id: str, terms: Iterable[int], pairs: Sequence[Document]) -> list[int]:
    lot = crc32(row_id.encode())
    samples = [sample_hash(one_in) for one_in in SAMPLES if lot % one_in == 0]
    values = [_value_hash(pair["k"], pair["v"]) for pair in pairs if _is_plain_text(pair["v"])]
    return as_tokens({*terms, *values, *samples})


def sample_hash(one_in: int) -> int:
    return crc32(b"\0sample %d" % one_in)


def required_tokens(tree: Filter | None) -> Iterator[list[int]]:
    """A row that passes the filter has a token from each of these lists."""
    if isinstance(tree, Condition):
        values = tree.tests.get("in")
        if values and all(map(_is_plain_text, values)):
            yield as_tokens(_value_hash(tree.field, value) for value in values)
    elif tree is not None and tree.kind == "all":
        for member in tree.members:
            yield from required_tokens(member)


def _is_plain_text(value: object) -> bool:
    # A timestamp equals others that are spelled differently.
    return isinstance(value, str) and microseconds(value) is None


def _value_hash(field: str, value: str) -> int:
    return crc32(f"\0{field}\0{value}".encode())
