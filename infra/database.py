"""DocumentDB, the system of record."""

from aws_cdk import Acknowledgment, Duration, RemovalPolicies, Validations
from aws_cdk import aws_docdb as docdb
from aws_cdk import aws_ec2 as ec2
from constructs import Construct

from infra.network import Network

_PORT = 27017


class Database(Construct):
    def __init__(self, scope: Construct, name: str, *, network: Network) -> None:
        super().__init__(scope, name)
        group = ec2.SecurityGroup(
            self,
            "Group",
            vpc=network.vpc,
            description="memspace database",
            allow_all_outbound=False,
        )
        cluster = docdb.DatabaseCluster(
            self,
            "Cluster",
            engine_version="8.0.0",
            master_user=docdb.Login(username="memspace"),
            # Below 2 DCU it allows fewer cursors and transactions than the workers need.
            serverless_v2_scaling_configuration=docdb.ServerlessV2ScalingConfiguration(
                min_capacity=2, max_capacity=16
            ),
            vpc=network.vpc,
            vpc_subnets=network.database_subnets,
            security_group=group,
            port=_PORT,
            storage_encrypted=True,
            backup=docdb.BackupProps(retention=Duration.days(7)),
            deletion_protection=True,
        )
        _add_instance(self, cluster)
        # The password and the subnet group too: the data is of no use without them. Not the
        # ingress rule, which would block the deletion of the functions' group.
        RemovalPolicies.of(self).retain(exclude_resource_types=["AWS::EC2::SecurityGroupIngress"])
        group.add_ingress_rule(network.function_group, ec2.Port.tcp(_PORT), "memspace functions")

        assert cluster.secret is not None
        self.secret = cluster.secret
        self.uri = (
            f"mongodb://{cluster.cluster_endpoint.hostname}:{_PORT}/"
            "?tls=true&replicaSet=rs0&retryWrites=false"
        )


def _add_instance(scope: Construct, cluster: docdb.DatabaseCluster) -> None:
    """The CDK gives a serverless cluster no instance, and without one nothing answers."""
    instance = docdb.CfnDBInstance(
        scope,
        "Instance",
        db_cluster_identifier=cluster.cluster_identifier,
        db_instance_class="db.serverless",
    )
    Validations.of(instance).acknowledge(
        Acknowledgment(
            id="CloudFormation-Validate::E3620",
            reason="DocumentDB's guide names db.serverless, but the validator's list lacks it.",
        )
    )
