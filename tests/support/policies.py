"""Policies, and the tokens and roles that carry them."""

import itertools
from functools import partial

_numbers = itertools.count(1)

OWN_SUBTREE = {"StringLike": {"memspace:namespacePath": "/actor/${aws:PrincipalTag/userId}/*"}}


def _statement(effect, action="*", resource="*", **condition):
    """`allow("Query", StringEquals={...})`. A bare action gets the prefix `memspace:`."""
    names = [action] if isinstance(action, str) else action
    actions = [name if name == "*" or ":" in name else f"memspace:{name}" for name in names]
    return {"Effect": effect, "Action": actions, "Resource": resource, "Condition": condition}


allow, deny = partial(_statement, "Allow"), partial(_statement, "Deny")


def policy(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def mint(stack, *statements, by=None, **fields):
    """The created token, secret and all."""
    body = {"name": "test", "policy": policy(*statements), **fields}
    return stack.ok("POST", "/tokens", body, token=by)


def token_for(stack, *statements, **fields):
    return mint(stack, *statements, **fields)["token"]


def actor_token(space, actor_id, by=None):
    body = {"name": "test", "actor_id": actor_id, "memory_space_id": space.id}
    return space.stack.ok("POST", "/tokens", body, token=by)["token"]


class Role:
    """A new role of the stack's tenant. `session` is its ARN as API Gateway reports it."""

    def __init__(self, stack, *statements, **fields):
        name = f"agent-{next(_numbers)}"
        self.stack = stack
        self.arn = f"arn:aws:iam::111122223333:role/service/{name}"
        self.session = f"arn:aws:sts::111122223333:assumed-role/{name}/i-0abc"
        self.id = self.put(*statements, **fields)["principal_id"]

    def put(self, *statements, **fields):
        body = {"role_arn": self.arn, "policy": policy(*statements), **fields}
        return self.stack.ok("PUT", "/principals", body)

    def call(self, method, path, body=None, **query):
        headers = {"Authorization": "AWS4-HMAC-SHA256 checked by the gateway"}
        return self.stack.call(method, path, body, headers=headers, user_arn=self.session, **query)
