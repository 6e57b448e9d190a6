"""A file's text as readers give it, and the chunks that are made of it."""

from dataclasses import dataclass, field
from typing import Any

#: Where to find a passage: any of `page`, `slide`, `sheet`, `row`, `cell` and `heading`.
Locator = dict[str, int | str]


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    locator: Locator


@dataclass(frozen=True)
class ChunkedFile:
    #: In reading order.
    chunks: list[Chunk]
    #: JSON values that the file declares about itself, such as Markdown front matter.
    metadata: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: How many credentials were masked.
    masked: int = 0
