"""A Lambda function that sends one region's EC2 instances to memspace. Run it on a schedule.

Its role needs ec2:DescribeInstances, events:PutEvents on the bus, and s3:PutObject under
node-outputs/{TENANT}/ in the bucket.
"""

import json
import os
from datetime import UTC, datetime
from typing import Any

import boto3


def handler(event: dict[str, Any], context: Any) -> None:
    tenant, bucket = os.environ["TENANT"], os.environ["BUCKET"]
    _, _, _, region, account, *_ = context.invoked_function_arn.split(":")
    # Taken first, so that of two overlapping runs the one that looked later wins.
    looked_at = datetime.now(UTC).isoformat()
    # Every page: a snapshot that ends with a NextToken is refused.
    pages = list(boto3.client("ec2").get_paginator("describe_instances").paginate())

    key = f"node-outputs/{tenant}/{context.aws_request_id}.json"
    boto3.client("s3").put_object(Bucket=bucket, Key=key, Body=json.dumps(pages, default=str))
    detail = {
        "root_user_id": tenant,
        "bot_id": "inventory",
        "node_id": "list_instances",
        "execution_id": context.aws_request_id,
        "status": "SUCCEEDED",
        "completed_at": looked_at,
        "partition": {"account": account, "region": region},
        "output_ref": {"bucket": bucket, "key": key},
    }
    answer = boto3.client("events").put_events(
        Entries=[
            {
                "EventBusName": os.environ["EVENT_BUS"],
                "Source": "workflow.engine",
                "DetailType": "Node Completed",
                "Detail": json.dumps(detail),
            }
        ]
    )
    # PutEvents answers 200 even when it has taken nothing.
    if answer.get("FailedEntryCount"):
        raise RuntimeError(f"EventBridge refused the event: {answer['Entries']}")
