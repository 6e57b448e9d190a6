"""Tenants, their tokens, and the caller that a token stands for."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

#: A tenant's id is also a segment of S3 keys, so it has no slash and is not all dots.
TENANT_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.@+=:|-]{0,99}$"


class Tenant(BaseModel):
    root_user_id: str
    created_at: datetime


class Token(BaseModel):
    token_id: str
    tenant: str
    secret_hash: str
    created_at: datetime


@dataclass(frozen=True)
class Caller:
    tenant: str
    token_id: str
