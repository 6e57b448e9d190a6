"""The REST API. An HTTP API would decode `%2F` in ids before a handler saw them."""

from aws_cdk import Stack
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from memspace_core.errors import InvalidInput, TooLarge, Unavailable


def rest_api(scope: Construct, name: str, *, handler: lambda_.IFunction) -> apigateway.RestApi:
    # Proxy routes, since a permission for each route would overflow the function's 20 KB policy.
    api = apigateway.LambdaRestApi(
        scope,
        name,
        handler=handler,
        integration_options=apigateway.LambdaIntegrationOptions(allow_test_invoke=False),
        rest_api_name=Stack.of(scope).stack_name,
        endpoint_types=[apigateway.EndpointType.REGIONAL],
        deploy_options=apigateway.StageOptions(stage_name="v1"),
        # That role is one setting for the whole account, and not ours to overwrite.
        cloud_watch_role=False,
    )
    api.node.try_remove_child("Endpoint")
    # The gateway's own errors take the shape of ours.
    for label, kind, code in (
        ("Refused", apigateway.ResponseType.DEFAULT_4_XX, InvalidInput.code),
        ("TooLarge", apigateway.ResponseType.REQUEST_TOO_LARGE, TooLarge.code),
        ("Throttled", apigateway.ResponseType.THROTTLED, "throttled"),
        ("Failed", apigateway.ResponseType.DEFAULT_5_XX, Unavailable.code),
    ):
        body = f'{{"error": {{"code": "{code}", "message": $context.error.messageString}}}}'
        api.add_gateway_response(label, type=kind, templates={"application/json": body})
    return api
