"""Turning what boto3 and Python give into JSON."""

import base64
import json
import math
from collections.abc import Iterable, Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from memspace.errors import InvalidInput


def encode(value: Any) -> bytes:
    try:
        text = json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":"))
    except RecursionError:
        raise InvalidInput("The value holds itself, or is nested too deeply.") from None
    # A lone surrogate has no UTF-8, and its backslash escape is valid JSON.
    return text.encode(errors="backslashreplace")


def gathered(output: Any) -> Any:
    """An output that can be read more than once: a paginator's pages, or an iterator's items."""
    if hasattr(output, "paginate"):
        output = output.paginate()
    if hasattr(output, "build_full_result"):
        pages = list(output)
        # MaxItems cuts a page short with no mark on it, and it would pass for a whole snapshot.
        if pages and output.resume_token:
            pages[-1] = {**pages[-1], "NextToken": output.resume_token}
        return pages
    if isinstance(output, str | bytes) or output is None:
        raise InvalidInput(
            f"output: give records, a boto3 response or a paginator, not {type(output).__name__}. "
            "Parse JSON text first."
        )
    return output


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return _plain(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {_key(key): _plain(each) for key, each in value.items()}
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return None
        return int(value) if isinstance(value, Decimal) and value == int(value) else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath):
        return str(value)
    return _plain_collection(value)


def _plain_collection(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return _plain(value.model_dump())
    # DynamoDB's Binary is the one with `__bytes__`.
    if isinstance(value, bytes | bytearray) or hasattr(value, "__bytes__"):
        return base64.b64encode(bytes(value)).decode()
    if hasattr(value, "read"):
        return _body(value.read())
    if isinstance(value, Set):
        # A set's order changes from run to run, and would count as a change of the record.
        return sorted(map(_plain, value), key=json.dumps)
    if isinstance(value, Iterable):
        return [_plain(each) for each in value]
    raise InvalidInput(f"A value of type {type(value).__name__} can't be sent as JSON.")


def _key(key: Any) -> str:
    plain = _plain(key)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _body(data: bytes | str) -> Any:
    """A stream in a response, such as the Payload of a Lambda function."""
    try:
        return _plain(json.loads(data))
    except ValueError:
        try:
            return data if isinstance(data, str) else data.decode()
        except UnicodeDecodeError:
            return _plain(data)
