"""API Gateway's REST proxy integration: a request becomes an event, and a result an answer."""

import base64
import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

from memspace_local import account

STAGE = "local"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def rest_event(method: str, target: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """`target` is the path and query as sent, with no stage. The path stays percent-encoded."""
    path, _, query = target.partition("?")
    parameters = _grouped(parse_qsl(query, keep_blank_values=True))
    all_headers = _grouped(headers.items())
    resource = "/" if path == "/" else "/{proxy+}"
    try:
        text, encoded = body.decode(), False
    except UnicodeDecodeError:
        text, encoded = base64.b64encode(body).decode(), True
    return {
        "resource": resource,
        "path": path,
        "httpMethod": method,
        "headers": {name: values[-1] for name, values in all_headers.items()},
        "multiValueHeaders": all_headers,
        "queryStringParameters": {name: values[-1] for name, values in parameters.items()} or None,
        "multiValueQueryStringParameters": parameters or None,
        "pathParameters": None if path == "/" else {"proxy": path[1:]},
        "stageVariables": None,
        "requestContext": _request_context(method, path, resource, headers),
        "body": text or None,
        "isBase64Encoded": encoded,
    }


def proxy_answer(result: Any) -> Answer:
    """Raises ValueError where API Gateway would say "malformed Lambda proxy response"."""
    try:
        many = result.get("multiValueHeaders") or {}
        headers = [(name, str(value)) for name, values in many.items() for value in values]
        single = ((name, str(value)) for name, value in (result.get("headers") or {}).items())
        headers += [pair for pair in single if pair not in headers]
        text = result.get("body") or ""
        body = base64.b64decode(text) if result.get("isBase64Encoded") else text.encode()
        status = int(result["statusCode"])
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("not a proxy response") from error
    for name, value in headers:
        if {"\r", "\n"} & set((name + value).encode("latin-1").decode("latin-1")):
            raise ValueError("a header holds a line break")
    return Answer(status, headers, body)


def error_answer(status: int, code: str, message: str) -> Answer:
    body = json.dumps({"error": {"code": code, "message": message}}).encode()
    return Answer(status, [("Content-Type", "application/json")], body)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return groups


def _request_context(
    method: str, path: str, resource: str, headers: Mapping[str, str]
) -> dict[str, Any]:
    now = datetime.now(UTC)
    lowered = {name.lower(): value for name, value in headers.items()}
    domain = lowered.get("host", "127.0.0.1")
    no_iam_caller = dict.fromkeys(("accessKey", "accountId", "caller", "user", "userArn"))
    return {
        "accountId": account.ACCOUNT_ID,
        "apiId": "local",
        "stage": STAGE,
        "domainName": domain,
        "domainPrefix": domain.split(".")[0],
        "httpMethod": method,
        # Unlike the event's own path, this one has the stage.
        "path": f"/{STAGE}{path}",
        "protocol": "HTTP/1.1",
        "resourceId": "proxy",
        "resourcePath": resource,
        "requestId": str(uuid.uuid4()),
        "extendedRequestId": uuid.uuid4().hex[:16],
        "requestTime": now.strftime("%d/%b/%Y:%H:%M:%S +0000"),
        "requestTimeEpoch": int(now.timestamp() * 1000),
        "identity": {
            **no_iam_caller,
            "sourceIp": "127.0.0.1",
            "userAgent": lowered.get("user-agent"),
        },
    }
