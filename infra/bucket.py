"""The bucket for files and nodes' outputs."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_s3 as s3
from constructs import Construct

from memspace_core.topology import NODE_OUTPUTS_PREFIX


def files_bucket(scope: Construct, name: str) -> s3.Bucket:
    bucket = s3.Bucket(
        scope,
        name,
        block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
        object_ownership=s3.ObjectOwnership.BUCKET_OWNER_ENFORCED,
        encryption=s3.BucketEncryption.S3_MANAGED,
        enforce_ssl=True,
        removal_policy=RemovalPolicy.RETAIN,
        # A presigned POST is authorized by its signature, whichever page sends it.
        cors=[
            s3.CorsRule(
                allowed_methods=[s3.HttpMethods.POST], allowed_origins=["*"], allowed_headers=["*"]
            )
        ],
        lifecycle_rules=[
            s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(1)),
            # Longer than a queue and its dead-letter queue keep the event that points here.
            s3.LifecycleRule(prefix=NODE_OUTPUTS_PREFIX, expiration=Duration.days(15)),
        ],
    )
    # `event_bridge_enabled=True` would deploy a function of the CDK's own to set this.
    resource = bucket.node.default_child
    assert isinstance(resource, s3.CfnBucket)
    resource.notification_configuration = s3.CfnBucket.NotificationConfigurationProperty(
        event_bridge_configuration=s3.CfnBucket.EventBridgeConfigurationProperty(
            event_bridge_enabled=True
        )
    )
    return bucket
