"""The custom resource that publishes the RDS certificate bundle as a layer.

This file is inlined in the template, so it may import only what Lambda's runtime has.
"""

import io
import json
import ssl
import zipfile
from typing import Any

import boto3
import urllib3

FILE_NAME = "global-bundle.pem"
_RETRIES = urllib3.Retry(3, backoff_factor=0.3, status_forcelist=(500, 502, 503, 504))


def handler(event: dict[str, Any], context: object) -> None:
    answer = {key: event[key] for key in ("StackId", "RequestId", "LogicalResourceId")}
    answer["PhysicalResourceId"] = event.get("PhysicalResourceId", "unpublished")
    try:
        if event["RequestType"] == "Delete":
            _delete(answer["PhysicalResourceId"])
        else:
            # A new id makes CloudFormation delete the old version, once no function uses it.
            properties = event["ResourceProperties"]
            bundle = _fetch(properties["Url"])
            answer["PhysicalResourceId"] = _publish(properties["LayerName"], bundle)
        answer["Status"] = "SUCCESS"
    except Exception as error:  # noqa: BLE001 - CloudFormation waits until it is told.
        answer |= {"Status": "FAILED", "Reason": str(error)[:1000]}
    # The URL is signed for an empty content type.
    _request("PUT", event["ResponseURL"], body=json.dumps(answer), headers={"Content-Type": ""})


def _fetch(url: str) -> bytes:
    try:
        bundle = _request("GET", url)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=bundle.decode("ascii"))
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise RuntimeError(
            f"No certificates for DocumentDB could be had from {url}. Deploy again, or name "
            f"another copy in cdk.json's database_ca_url. The cause: {error}"
        ) from error
    return bundle


def _publish(layer_name: str, bundle: bytes) -> str:
    entry = zipfile.ZipInfo(FILE_NAME)
    entry.external_attr = 0o100644 << 16  # zipfile's default would let only the owner read it.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(entry, bundle)
    version = boto3.client("lambda").publish_layer_version(
        LayerName=layer_name, Content={"ZipFile": packed.getvalue()}
    )
    return str(version["LayerVersionArn"])


def _delete(arn: str) -> None:
    if arn.startswith("arn:"):  # A create that failed is deleted too.
        *_, layer_name, version = arn.split(":")
        boto3.client("lambda").delete_layer_version(
            LayerName=layer_name, VersionNumber=int(version)
        )


def _request(method: str, url: str, **content: Any) -> bytes:
    with urllib3.PoolManager(retries=_RETRIES, timeout=10) as pool:
        response = pool.request(method, url, **content)
    if response.status != 200:
        raise OSError(f"HTTP status {response.status}")
    return response.data
