"""moto's EventBridge, delivering to our queues."""

import json
from typing import Any

from moto.events.models import events_backends
from moto.sqs.models import SQSBackend

from memspace_local import account
from memspace_local.aws.queues import Queues
from memspace_local.aws.sqs import Refusal

_REQUEST_BYTES = 1024 * 1024


def deliver_to(queues: Queues) -> None:
    def send_message(_: SQSBackend, queue_name: str, message_body: str, **__: Any) -> None:
        # moto leaves the account out.
        event = {"account": account.ACCOUNT_ID, **json.loads(message_body)}
        queues.send(queue_name, json.dumps(event))

    SQSBackend.send_message = send_message  # type: ignore[method-assign,assignment]


def check_size(request: dict[str, Any]) -> None:
    """What AWS would refuse must not pass here."""
    size = sum(
        len(str(entry.get(name, "")).encode(errors="replace"))
        for entry in request["Entries"]
        for name in ("Source", "DetailType", "Detail")
    )
    if size >= _REQUEST_BYTES:
        raise Refusal(
            "ValidationException",
            f"The entries total {size} bytes, and PutEvents takes under 1 MB. "
            "Put a large output in the bucket, and send `output_ref` in place of `output`.",
        )


def announce_object(detail_type: str, reason: str, bucket: str, about: dict[str, Any]) -> None:
    detail = {
        "version": "0",
        "bucket": {"name": bucket},
        "object": about,
        "requester": account.ACCOUNT_ID,
        "source-ip-address": "127.0.0.1",
        "reason": reason,
    }
    if detail_type == "Object Deleted":
        detail["deletion-type"] = "Permanently Deleted"
    entry = {
        "Source": "aws.s3",
        "DetailType": detail_type,
        "Resources": [f"arn:aws:s3:::{bucket}"],
        "Detail": json.dumps(detail),
    }
    events_backends[account.ACCOUNT_ID][account.REGION].put_events([entry])
