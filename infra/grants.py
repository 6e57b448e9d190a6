"""Letting a role of yours call the API. It imports only the CDK, so you can copy it to your app.

IAM decides which door a role may use. What it may do behind it is its principal's policy.
"""

from aws_cdk import Aws
from aws_cdk import aws_iam as iam

STAGE = "v1"
# One line for each: a `*` for the verb also matches slashes, so `*/as/ana/*` would let in
# `GET/as/bob/x/as/ana/`.
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def grant_invoke(role: iam.IGrantable, api_id: str) -> iam.Grant:
    """Let it call under `/iam`. `api_id` is the stack's `ApiId` output."""
    return _grant(role, api_id, "iam")


def grant_invoke_as_tagged_user(role: iam.IGrantable, api_id: str) -> iam.Grant:
    """Let each session call under `/as/{userId}`, for its own `userId` tag only."""
    # The tag `ana/agentcore` would otherwise reach one of ana's paths.
    one_segment = {"StringNotLike": {"aws:PrincipalTag/userId": ["*/*", ""]}}
    return _grant(role, api_id, "as/${aws:PrincipalTag/userId}", one_segment)


def grant_invoke_as_any_user(role: iam.IGrantable, api_id: str) -> iam.Grant:
    """For a backend that has signed its users in itself, and is trusted to name them."""
    return _grant(role, api_id, "as")


def _grant(
    role: iam.IGrantable,
    api_id: str,
    door: str,
    conditions: dict[str, dict[str, list[str]]] | None = None,
) -> iam.Grant:
    stage = f"arn:{Aws.PARTITION}:execute-api:{Aws.REGION}:{Aws.ACCOUNT_ID}:{api_id}/{STAGE}"
    return iam.Grant.add_to_principal(
        grantee=role,
        actions=["execute-api:Invoke"],
        resource_arns=[f"{stage}/{verb}/{door}/*" for verb in _VERBS],
        conditions=conditions,
    )
