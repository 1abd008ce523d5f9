"""A CloudFormation template, as people write it or as `cdk synth` does."""

import difflib
from collections.abc import Iterator

from spotdrill.errors import suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.cdk_assets import Assets
from spotdrill.load.importers.imported import Imported
from spotdrill.load.importers.stack import Stack
from spotdrill.load.importers.template_alarms import put_alarms, put_scaling_limits
from spotdrill.load.importers.template_automation import AutomationImport
from spotdrill.load.importers.template_services import put_services
from spotdrill.load.importers.template_stores import put_queues, put_stores
from spotdrill.spec.given import Given

_READ = (
    "SQS::", "SNS::", "S3::", "DynamoDB::", "SSM::Parameter", "SecretsManager::", "ECS::", "ApplicationAutoScaling::",
    "CloudWatch::Alarm", "Events::Rule", "Scheduler::Schedule", "Lambda::Function", "StepFunctions::StateMachine",
)  # fmt: skip
_OF_NO_ACCOUNT = ("EC2::", "IAM::", "Logs::", "KMS::", "ECR::", "CDK::", "Lambda::Permission", "CloudWatch::Dashboard")


def import_template(imported: Imported, document: Document) -> None:
    stack, assets = Stack(imported, document), Assets(imported)
    _check_parameters(stack)
    imported.given += _parameter_values(stack)
    imported.put(("queues",), {}, stack.root["Resources"])
    put_queues(stack)
    put_stores(stack)
    put_services(stack, assets)
    put_scaling_limits(stack)
    automation = AutomationImport(stack, assets)
    automation.put()
    put_alarms(stack, automation.has_function)
    others = sorted({it.kind for it in stack.resources.values() if not it.kind.startswith(_READ + _OF_NO_ACCOUNT)})
    if others:
        imported.note(stack.root["Resources"], f"of these types are left out: {', '.join(others)}")


def _parameter_values(stack: Stack) -> Iterator[Given]:
    for name, declared in stack.root["Parameters"].entries().items():
        value = stack.imported.source.parameters.get(name, declared["Default"].known_text())
        # A list is used piece by piece.
        for piece in {value, *map(str.strip, value.split(","))}:
            yield Given(name, piece, declared["NoEcho"].known_text().lower() == "true")


def _check_parameters(stack: Stack) -> None:
    """A misspelt one would leave the default in force. Any other name may be that of an export."""
    declared = stack.root["Parameters"].entries()
    has_imports = "ImportValue" in str(stack.root.raw)
    for name in stack.imported.source.parameters:
        is_near = difflib.get_close_matches(name, declared, cutoff=0.8)
        if name not in declared and name != "AWS::StackName" and (is_near or not has_imports):
            raise stack.root["Parameters"].error(f"has none named {name!r}. {suggest(name, declared)}")
