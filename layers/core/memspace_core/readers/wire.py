"""A document as JSON, for the pipe from the parser. Unlike a pickle, it can't run code."""

from typing import Any

from memspace_core.knowledge.document import Block, Branch, Document, Section, Table


def encode(value: object) -> Any:
    """The `default` of `json.dumps`."""
    match value:
        case Document(sections, metadata, warnings):
            return [sections, metadata, warnings]
        case Section(blocks, locator, headings):
            return [blocks, locator, headings]
        case Table(columns, rows, numbers):
            return [columns, rows, numbers]
        case Branch(name, blocks):
            return [name, blocks]
    raise TypeError(f"{type(value).__name__} is not part of a document")


def decode(value: Any) -> Document:
    sections, metadata, warnings = value
    return Document(
        [Section(_blocks(blocks), locator, headings) for blocks, locator, headings in sections],
        metadata,
        warnings,
    )


def _blocks(values: list[Any]) -> list[Block]:
    return [value if isinstance(value, str) else _block(value) for value in values]


def _block(value: list[Any]) -> Block:
    return Branch(value[0], _blocks(value[1])) if isinstance(value[0], str) else Table(*value)
