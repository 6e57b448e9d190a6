"""botocore's shapes as a check on answers, and a short way to use a memory."""

import itertools
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from botocore.exceptions import ClientError

from tests.support.server import wait_for

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)
FACTS = {"semanticMemoryStrategy": {"name": "facts", "namespaceTemplates": ["/facts/{actorId}/"]}}
_TYPES = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "double": (int, float),
    "timestamp": (int, float),
    "list": list,
    "map": dict,
    "structure": dict,
}
_numbers = itertools.count(1)


def faults(shape, value, at=""):
    """botocore drops unknown fields and checks nothing, so this reads the JSON as it was sent."""
    if getattr(shape, "is_document_type", False):
        return
    if not isinstance(value, _TYPES[shape.type_name]):
        yield f"{at}: not a {shape.type_name}"
        return
    rules = shape.metadata
    size = len(value) if isinstance(value, str | list | dict) else value
    if not rules.get("min", size) <= size <= rules.get("max", size):
        yield f"{at}: out of bounds"
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        yield f"{at}: does not match {rules['pattern']}"
    if value not in rules.get("enum", [value]):
        yield f"{at}: not in the enum"
    if shape.type_name == "list":
        for number, item in enumerate(value):
            yield from faults(shape.member, item, f"{at}[{number}]")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from faults(shape.key, key, at)
            yield from faults(shape.value, item, f"{at}.{key}")
    elif shape.type_name == "structure":
        yield from (f"{at}.{name}: missing" for name in shape.required_members if name not in value)
        yield from (f"{at}.{name}: unknown" for name in value if name not in shape.members)
        if shape.is_tagged_union and len(value) != 1:
            yield f"{at}: not one member"
        for name in value.keys() & shape.members.keys():
            yield from faults(shape.members[name], value[name], f"{at}.{name}")


def answer_faults(operation, status, headers, body):
    shape, expected = operation.output_shape, operation.http["responseCode"]
    if status >= 300:
        kind = headers.get("x-amzn-ErrorType")
        shape = next((each for each in operation.error_shapes if each.name == kind), None)
        if shape is None:
            return [f"{operation.name}: {kind} is not one of its errors"]
        expected = shape.metadata["error"]["httpStatusCode"]
    wrong_status = [] if status == expected else [f"{operation.name}: status {status}"]
    return [*wrong_status, *faults(shape, json.loads(body), operation.name)]


def refused(kind, call, **arguments):
    """The message of the error."""
    with pytest.raises(ClientError) as caught:
        call(**arguments)
    assert caught.value.response["Error"]["Code"] == f"{kind}Exception", caught.value
    return caught.value.response["Error"]["Message"]


def fresh_name():
    return f"Agent_{next(_numbers)}"


def said(text, role="USER"):
    return {"conversational": {"content": {"text": text}, "role": role}}


def condition(key, operator, **value):
    right = {"right": {"metadataValue": value}} if value else {}
    return {"left": {"metadataKey": key}, "operator": operator, **right}


def texts(records):
    return sorted(each["content"]["text"] for each in records)


class Memory:
    def __init__(self, server, clients, *strategies, space_id=None, **fields):
        self.server, (self.control, self.data) = server, clients
        usual = {"name": fresh_name(), "eventExpiryDuration": 30}
        if space_id:
            self.answer = self.control.get_memory(memoryId=space_id)
        else:
            asked = usual | fields | {"memoryStrategies": list(strategies)}
            self.answer = self.control.create_memory(**asked)
        self.created = self.answer["memory"]
        self.id = self.created["id"]
        self.path = f"/memory_spaces/{self.id}"
        self.session = {"memoryId": self.id, "actorId": "ana", "sessionId": "s1"}
        self._seconds = itertools.count()

    def post(self, *payload, **fields):
        items = [said(each) if isinstance(each, str) else each for each in payload]
        at = NOON + timedelta(seconds=next(self._seconds))
        usual = self.session | {"eventTimestamp": at, "payload": items}
        return self.data.create_event(**usual | fields)["event"]

    def events(self, **fields):
        return self.all("list_events", "events", **self.session | fields)

    def records(self, **fields):
        scope = {} if "namespace" in fields else {"namespacePath": "/"}
        return self.all("list_memory_records", "memoryRecordSummaries", **scope | fields)

    def all(self, operation, field, **fields):
        pages = self.data.get_paginator(operation).paginate(**{"memoryId": self.id} | fields)
        return [each for page in pages for each in page[field]]

    def write(self, *contents, namespace="/facts/ana/", **fields):
        records = [
            {"requestIdentifier": f"r{n}", "namespaces": [namespace], "timestamp": NOON, **fields}
            | {"content": {"text": text}}
            for n, text in enumerate(contents)
        ]
        return self.data.batch_create_memory_records(memoryId=self.id, records=records)

    def record(self, text, **fields):
        (made,) = self.write(text, **fields)["successfulRecords"]
        return made["memoryRecordId"]

    def native(self, path="", method="GET", body=None):
        return self.server.ok(method, self.path + path, body)

    def messages(self):
        listed = self.native("/messages?actor_id=ana")["items"]
        return [(each["role"], each["content"]) for each in listed]

    def settle(self):
        def statuses():
            return {each["status"] for each in self.native("/jobs?limit=1000")["items"]}

        wait_for(lambda: statuses() <= {"done", "failed"}, "the jobs to end")
