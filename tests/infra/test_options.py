import json

import pytest

from infra.options import read_options
from infra.packaging import ROOT
from memspace_core.errors import Misconfigured


def one(integration_type, **fields):
    return {"integrations": [{"account_id": "a", "integration_type": integration_type, **fields}]}


def test_with_no_context_the_integration_is_bedrocks_titan():
    (integration,) = read_options(None).integrations
    assert integration.integration_type == "bedrock"
    assert integration.embedding_model == "amazon.titan-embed-text-v2:0"


def test_the_context_in_cdk_json_is_valid():
    context = json.loads((ROOT / "cdk.json").read_text())["context"]["memspace"]
    assert read_options(context).stack_name == context["stack_name"]


def test_context_from_the_command_line_is_json_text():
    assert read_options('{"stack_name": "blue"}').stack_name == "blue"


def test_a_model_server_in_the_vpc_needs_no_key():
    options = read_options(one("openai", base_url="http://models.internal:8000/v1"))
    assert options.integrations[0].api_key_secret is None


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (one("local"), "local integration 'a' is too large .* use a bedrock or openai"),
        (one("openai", api_key_env="KEY"), "api_key_env.* name the secret in api_key_secret"),
        (one("openai"), "needs api_key_secret"),
        (one("openai", base_url="http://127.0.0.1:11434/v1"), "on loopback"),
        (one("openai", base_url="http://localhost:11434/v1"), "on loopback"),
        (one("bedrock", dimensions=3072), r"memspace\.integrations\.0\.dimensions"),
        ({"integrations": []}, r"memspace\.integrations: .*at least 1"),
        ({"integration": []}, r"memspace\.integration: Extra"),
        ({"stack_name": "my_stack"}, r"memspace\.stack_name"),
        ({"database_ca_url": "http://127.0.0.1/bundle.pem"}, "must start with https://"),
        ("blue", "Invalid JSON"),
        ([], "memspace: Input should be"),
    ],
)
def test_what_could_not_work_on_aws_is_refused_with_the_reason(context, message):
    with pytest.raises(Misconfigured, match=message):
        read_options(context)
