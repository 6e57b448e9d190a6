"""Where the functions and the database run."""

from aws_cdk import CfnResource, RemovalPolicy
from aws_cdk import aws_ec2 as ec2
from constructs import Construct


class Network(Construct):
    """Functions reach S3 by an endpoint and all else by a NAT. The database reaches nothing."""

    def __init__(self, scope: Construct, name: str) -> None:
        super().__init__(scope, name)
        tiers = {
            "public": ec2.SubnetType.PUBLIC,
            "functions": ec2.SubnetType.PRIVATE_WITH_EGRESS,
            "database": ec2.SubnetType.PRIVATE_ISOLATED,
        }
        self.vpc = ec2.Vpc(
            self,
            "Vpc",
            max_azs=2,
            nat_gateways=1,
            subnet_configuration=[
                ec2.SubnetConfiguration(name=tier, subnet_type=kind, cidr_mask=22)
                for tier, kind in tiers.items()
            ],
        )
        self.function_subnets = ec2.SubnetSelection(subnet_group_name="functions")
        self.database_subnets = ec2.SubnetSelection(subnet_group_name="database")
        self.vpc.add_gateway_endpoint(
            "S3", service=ec2.GatewayVpcEndpointAwsService.S3, subnets=[self.function_subnets]
        )
        # Any port out, because an integration's base_url may name any.
        self.function_group = ec2.SecurityGroup(
            self, "Functions", vpc=self.vpc, description="memspace functions"
        )
        # The database outlives the stack, and a subnet that is in use cannot be deleted.
        for kept in (self.vpc, *self.vpc.isolated_subnets):
            resource = kept.node.default_child
            assert isinstance(resource, CfnResource)
            resource.apply_removal_policy(RemovalPolicy.RETAIN)
