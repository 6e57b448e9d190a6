"""The REST API. An HTTP API would decode `%2F` in ids before a handler saw them."""

from collections.abc import Mapping

from aws_cdk import Stack
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from infra.grants import STAGE
from memspace_core import topology
from memspace_core.errors import Forbidden, InvalidInput, TooLarge, Unavailable


def rest_api(
    scope: Construct, name: str, *, functions: Mapping[str, lambda_.IFunction]
) -> apigateway.RestApi:
    api = apigateway.RestApi(
        scope,
        name,
        rest_api_name=Stack.of(scope).stack_name,
        endpoint_types=[apigateway.EndpointType.REGIONAL],
        deploy_options=apigateway.StageOptions(stage_name=STAGE),
        # That role is one setting for the whole account, and not ours to overwrite.
        cloud_watch_role=False,
    )
    api.node.try_remove_child("Endpoint")
    for route in topology.ROUTES:
        _add_route(api, route, functions[route.function.name])
    _shape_errors(api)
    return api


def _add_route(api: apigateway.RestApi, route: topology.Route, handler: lambda_.IFunction) -> None:
    # Proxy routes, since a permission for each route would overflow the function's 20 KB policy.
    resource = api.root.resource_for_path(route.prefix)
    kinds = apigateway.AuthorizationType
    for each in (resource, resource.add_resource("{proxy+}")):
        each.add_method(
            "ANY",
            apigateway.LambdaIntegration(handler, allow_test_invoke=False),
            authorization_type=kinds.IAM if route.iam else kinds.NONE,
        )


def _shape_errors(api: apigateway.RestApi) -> None:
    """The gateway's own errors take the shape of ours."""
    kinds, message = apigateway.ResponseType, '"message": $context.error.messageString'
    for label, kind, code in (
        ("Refused", kinds.DEFAULT_4_XX, InvalidInput.code),
        ("Unsigned", kinds.MISSING_AUTHENTICATION_TOKEN, Forbidden.code),
        ("BadSignature", kinds.INVALID_SIGNATURE, Forbidden.code),
        ("Expired", kinds.EXPIRED_TOKEN, Forbidden.code),
        ("Denied", kinds.ACCESS_DENIED, Forbidden.code),
        ("TooLarge", kinds.REQUEST_TOO_LARGE, TooLarge.code),
        ("Throttled", kinds.THROTTLED, "throttled"),
        ("Failed", kinds.DEFAULT_5_XX, Unavailable.code),
    ):
        # boto3 looks for the message at the top.
        body = f'{{"error": {{"code": "{code}", {message}}}, {message}}}'
        api.add_gateway_response(label, type=kind, templates={"application/json": body})
