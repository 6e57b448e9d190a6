"""What each function may do: what the topology says of it, and no more."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from aws_cdk import Aws
from aws_cdk.aws_iam import Effect, PolicyStatement

from infra.stateful import StatefulStack
from memspace_core.config import Integration
from memspace_core.topology import Function

_NETWORK_INTERFACES = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]
# A geography, such as `us.` or `global.`, before a model's id names a cross-region profile.
_PROFILE = re.compile(r"(?:[a-z]{2}|apac|global|us-gov)\.(?P<model>.+\..+)")


def statements(
    function: Function, integrations: Sequence[Integration], state: StatefulStack
) -> Iterator[PolicyStatement]:
    yield from _network()
    yield from _allow(["secretsmanager:GetSecretValue"], [state.database.secret.secret_arn])
    yield from _objects(function, state)
    yield from _queues(function, state)
    if function.calls_models:
        for integration in integrations:
            yield from _provider(integration)


def _network() -> Iterator[PolicyStatement]:
    # Lambda joins the VPC with this role, and accepts no narrower resource.
    yield from _allow(_NETWORK_INTERFACES, ["*"])
    # The key is set only on calls made by the function's own code.
    yield PolicyStatement(
        effect=Effect.DENY,
        actions=_NETWORK_INTERFACES,
        resources=["*"],
        conditions={"ArnLike": {"lambda:SourceFunctionArn": "arn:*:lambda:*:*:function:*"}},
    )


def _objects(function: Function, state: StatefulStack) -> Iterator[PolicyStatement]:
    for prefixes, actions in (
        # A server-side copy carries the source's tags, and is refused if it may not.
        (function.reads, ["s3:GetObject", "s3:GetObjectTagging"]),
        (function.writes, ["s3:PutObject", "s3:PutObjectTagging", "s3:AbortMultipartUpload"]),
        (function.deletes, ["s3:DeleteObject"]),
    ):
        yield from _allow(actions, [state.bucket.arn_for_objects(f"{p}*") for p in prefixes])
    if function.reads or function.deletes:
        # Without this, a missing key answers 403 and not 404. It has no condition on `s3:prefix`,
        # which AWS documents for listings only.
        yield from _allow(["s3:ListBucket"], [state.bucket.bucket_arn])


def _queues(function: Function, state: StatefulStack) -> Iterator[PolicyStatement]:
    """The function's own queue is granted by its event source."""
    queues, dead_letters = state.messaging.queues, state.messaging.dead_letters
    yield from _allow(["sqs:SendMessage"], [queues[name].queue_arn for name in function.sends_to])
    if function.drains_dead_letters:
        yield from _allow(
            ["sqs:ReceiveMessage", "sqs:DeleteMessage"],
            [queue.queue_arn for queue in dead_letters.values()],
        )


def _provider(integration: Integration) -> Iterator[PolicyStatement]:
    if secret := integration.api_key_secret:
        if not secret.startswith("arn:"):
            secret = _arn("secretsmanager", f"secret:{secret}")
        # Secrets Manager ends an ARN with six characters of its own, which a caller may leave off.
        yield from _allow(["secretsmanager:GetSecretValue"], [secret, f"{secret}-??????"])
    if integration.integration_type == "bedrock":
        for model in filter(None, (integration.embedding_model, integration.chat_model)):
            yield from _bedrock(model)


def _bedrock(model: str) -> Iterator[PolicyStatement]:
    """Converse is authorized as InvokeModel too."""
    profile = _PROFILE.fullmatch(model.rpartition("/")[2])
    if model.startswith("arn:"):
        arn = model
    elif profile:
        arn = _arn("bedrock", f"inference-profile/{model}")
    else:
        arn = _arn("bedrock", f"foundation-model/{model}", account="")
    yield from _allow(["bedrock:InvokeModel"], [arn])
    if "inference-profile/" in arn:
        # A profile needs its model in every region that it may route to. An application
        # profile's ARN does not say which model that is.
        behind = f"foundation-model/{profile['model'] if profile else '*'}"
        yield from _allow(
            ["bedrock:InvokeModel"],
            [_arn("bedrock", behind, region="*", account="")],
            conditions={"StringEquals": {"bedrock:InferenceProfileArn": arn}},
        )


def _arn(
    service: str, resource: str, *, region: str = Aws.REGION, account: str = Aws.ACCOUNT_ID
) -> str:
    return f"arn:{Aws.PARTITION}:{service}:{region}:{account}:{resource}"


def _allow(
    actions: list[str], resources: list[str], conditions: dict[str, Any] | None = None
) -> Iterator[PolicyStatement]:
    if resources:
        yield PolicyStatement(actions=actions, resources=resources, conditions=conditions)
