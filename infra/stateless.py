"""The code and its doors. This stack can be deleted and deployed again with no data lost."""

from aws_cdk import CfnOutput, Stack
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from infra.api import rest_api
from infra.certificates import CA_FILE, DatabaseCertificates
from infra.function import RUNTIME, TopologyFunction, asset
from infra.messaging import dead_letter_queue
from infra.options import Options
from infra.packaging import Packages
from infra.stateful import StatefulStack
from memspace_core import settings, topology


class StatelessStack(Stack):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        options: Options,
        state: StatefulStack,
        packages: Packages,
    ) -> None:
        super().__init__(scope, name, description="memspace: functions and API")
        core = lambda_.LayerVersion(
            self,
            "Core",
            layer_version_name=f"{name}-core",
            code=asset(packages.layer),
            compatible_runtimes=[RUNTIME],
            compatible_architectures=[lambda_.Architecture.X86_64],
        )
        certificates = DatabaseCertificates(
            self, "Certificates", url=options.database_ca_url, release=packages.layer.name
        )
        missed_schedules = dead_letter_queue(self, "MissedSchedules")
        functions = Construct(self, "Functions")
        self.functions = {
            spec.name: TopologyFunction(
                functions,
                spec,
                options=options,
                state=state,
                code=asset(packages.code_for(spec)),
                layers=[core, certificates.layer],
                settings=_settings(options, state),
                missed_schedules=missed_schedules,
            ).function
            for spec in topology.FUNCTIONS
        }
        self.api = rest_api(self, "Api", functions=self.functions)
        self._add_outputs(state)
        # W3005: the CDK makes every function depend on its role. W6001: two outputs repeat the
        # other stack's, so that a client needs one stack's name.
        self.add_metadata("cfn-lint", {"config": {"ignore_checks": ["W3005", "W6001"]}})

    def _add_outputs(self, state: StatefulStack) -> None:
        outputs = {
            "Url": self.api.url.removesuffix("/"),
            "ApiId": self.api.rest_api_id,
            "Bucket": state.bucket.bucket_name,
            "EventBus": state.messaging.bus.event_bus_name,
        }
        # `memspace invoke --stack` finds them by these.
        for name, function in self.functions.items():
            outputs[f"{name.title().replace('_', '')}Function"] = function.function_name
        for key, value in outputs.items():
            CfnOutput(self, key, value=value)


def _settings(options: Options, state: StatefulStack) -> dict[str, str]:
    queues, dead_letters = state.messaging.queues, state.messaging.dead_letters
    return settings.environment(
        config=options,
        queue_urls={name: queue.queue_url for name, queue in queues.items()},
        dead_letter_urls={name: queue.queue_url for name, queue in dead_letters.items()},
        bucket=state.bucket.bucket_name,
        mongodb_uri=state.database.uri,
        database_secret=state.database.secret.secret_arn,
        database_ca_file=CA_FILE,
    )
