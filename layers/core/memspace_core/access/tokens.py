"""Making tenants, and telling from a bearer token who is calling."""

import hashlib
import re
import secrets

from memspace_core.access.caller import TENANT_PATTERN, Caller, Tenant, Token
from memspace_core.errors import InvalidInput, Unauthenticated
from memspace_core.ids import new_id
from memspace_core.services import Services
from memspace_core.times import now


def create_tenant(services: Services, root_user_id: str) -> str:
    """Make the tenant if it is new, and give a new admin token for it."""
    if not re.fullmatch(TENANT_PATTERN, root_user_id):
        raise InvalidInput(
            "root_user_id: use up to 100 letters, digits and _ . @ + = : | -, "
            "starting with a letter or digit."
        )
    services.tenants.add(Tenant(root_user_id=root_user_id, created_at=now()))
    secret = f"msp_{secrets.token_urlsafe(32)}"
    services.tenants.add_token(
        Token(
            token_id=new_id("tok"), tenant=root_user_id, secret_hash=_hash(secret), created_at=now()
        )
    )
    return secret


def authenticate(services: Services, authorization: str | None) -> Caller:
    scheme, _, secret = (authorization or "").strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send a token in the header 'Authorization: Bearer TOKEN'.")
    token = services.tenants.token(_hash(secret.strip()))
    if token is None:
        raise Unauthenticated("This deployment does not know that token.")
    return Caller(tenant=token.tenant, token_id=token.token_id)


def _hash(secret: str) -> str:
    # A token is 256 random bits, so a fast unsalted hash loses nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
