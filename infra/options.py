"""The `memspace` key of cdk.json's context: the server's config, and what only AWS needs."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, field_validator, model_validator

from memspace_core.config import Config, Integration
from memspace_core.errors import Misconfigured


class Options(Config):
    integrations: list[Integration] = Field(
        default=[Integration(account_id="default", integration_type="bedrock")], min_length=1
    )
    #: Short enough for the names that are made from it.
    stack_name: str = Field(default="memspace", pattern=r"^[A-Za-z][A-Za-z0-9-]{0,39}$")
    #: GovCloud and China have bundles of their own.
    database_ca_url: str = "https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem"

    @field_validator("database_ca_url")
    @classmethod
    def _certificates_come_over_tls(cls, url: str) -> str:
        if not url.startswith("https://"):
            raise ValueError("must start with https://, since it says whom to trust")
        return url

    @model_validator(mode="after")
    def _integrations_work_on_lambda(self) -> Self:
        for each in self.integrations:
            if fault := _fault_on_lambda(each):
                raise ValueError(
                    f"the {each.integration_type} integration '{each.account_id}' {fault}"
                )
        return self


def read_options(value: object) -> Options:
    """`value` is the context's object, or the JSON text of `cdk -c memspace=...`."""
    try:
        if isinstance(value, str):
            return Options.model_validate_json(value)
        return Options.model_validate({} if value is None else value)
    except ValidationError as error:
        faults = (
            ".".join(["memspace", *map(str, fault["loc"])])
            + f": {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise Misconfigured(f"Bad context in cdk.json. {'; '.join(faults)}.") from error


def _fault_on_lambda(integration: Integration) -> str | None:
    if integration.integration_type == "local":
        return "is too large for a Lambda layer; use a bedrock or openai integration"
    if integration.api_key_env:
        return (
            "has api_key_env, which only `memspace serve` reads; "
            "put the key in Secrets Manager and name the secret in api_key_secret"
        )
    host = urlsplit(integration.base_url or "").hostname or ""
    if host in ("localhost", "::1") or host.startswith("127."):
        return "has a base_url on loopback; give an address that a function in the VPC can reach"
    if integration.integration_type == "openai" and not (
        integration.base_url or integration.api_key_secret
    ):
        return "needs api_key_secret, the Secrets Manager secret that holds OpenAI's key"
    return None
