"""What only the operator may do. It has no route: whoever may invoke it is the operator."""

from typing import Any, Literal

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import ValidationError

from memspace_core.access.principals import put_admin_role
from memspace_core.access.tokens import create_tenant, existing_tenant, operator
from memspace_core.errors import InvalidInput
from memspace_core.jobs.recovery import resume_all
from memspace_core.observability import count, logger, metrics
from memspace_core.services import services
from memspace_core.shapes import Request, describe_faults
from memspace_core.storage.schema import FORMAT_VERSION
from memspace_functions.worker import deadline_of


class _Command(Request):
    action: Literal["create_tenant", "login", "put_admin_role", "migrate", "resume_jobs"]
    root_user_id: str = ""
    role_arn: str = ""


@logger.inject_lambda_context(clear_state=True)
@metrics.log_metrics
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    try:
        command = _Command.model_validate(event)
    except ValidationError as error:
        raise InvalidInput(describe_faults(error.errors())) from None
    # Building them brings the database up to this release's format.
    ready = services()
    count("AdminCommands")
    logger.info("admin", extra={"action": command.action})
    if command.action == "create_tenant":
        token = create_tenant(ready, command.root_user_id)
        return {"root_user_id": command.root_user_id, "token": token}
    if command.action == "login":
        tenant = existing_tenant(ready, command.root_user_id)
        return {"root_user_id": tenant, "token": create_tenant(ready, tenant)}
    if command.action == "put_admin_role":
        caller = operator(existing_tenant(ready, command.root_user_id))
        return put_admin_role(ready, caller, command.role_arn).model_dump(mode="json")
    if command.action == "resume_jobs":
        return {"jobs_resent": resume_all(ready, deadline_of(context, 0.9))}
    return {"format_version": FORMAT_VERSION}
