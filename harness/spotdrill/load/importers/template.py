"""A CloudFormation template, as people write it or as `cdk synth` does. Terraform is imported as one too."""

import difflib
import re
from collections.abc import Iterator

from spotdrill.errors import suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.cdk_assets import Assets
from spotdrill.load.importers.imported import Imported
from spotdrill.load.importers.stack import Stack
from spotdrill.load.importers.template_alarms import put_alarms, put_insights
from spotdrill.load.importers.template_automation import AutomationImport
from spotdrill.load.importers.template_scaling import put_scaling
from spotdrill.load.importers.template_services import put_services
from spotdrill.load.importers.template_stores import put_queues, put_stores
from spotdrill.load.references import texts
from spotdrill.spec.given import Given

_READ = re.compile(
    r"SQS::Queue|SNS::(Topic|Subscription)|S3::Bucket|DynamoDB::\w+|SSM::Parameter|SecretsManager::Secret"
    r"|ECS::(Cluster\w*|Service|TaskDefinition)|ApplicationAutoScaling::\w+|CloudWatch::Alarm|Events::Rule"
    r"|Scheduler::Schedule|Lambda::(Function|EventInvokeConfig)|StepFunctions::StateMachine"
)
_CANNOT_MATTER = re.compile(
    r"(EC2|IAM|KMS|ECR|CDK|ServiceDiscovery)::\w+|Logs::(?!MetricFilter)\w+|(SQS|SNS|S3|SecretsManager)::\w+Policy"
    r"|Lambda::Permission|CloudWatch::Dashboard|Scheduler::ScheduleGroup"
)


def import_template(imported: Imported, document: Document) -> None:
    stack = Stack(imported, document, imported.region or _stated_region(document) or "us-east-1")
    _check_parameters(stack)
    imported.given += _parameter_values(stack)
    import_stack(stack)


def import_stack(stack: Stack) -> None:
    imported, assets = stack.imported, Assets(stack.imported)
    imported.put(("queues",), {}, stack.root["Resources"])
    put_queues(stack)
    put_stores(stack)
    put_services(stack, assets)
    put_scaling(stack)
    automation = AutomationImport(stack, assets)
    automation.put()
    put_alarms(stack, automation.has_function)
    put_insights(stack)
    kinds = {resource.kind for resource in stack.resources.values()}
    if others := sorted(kind for kind in kinds if not (_READ.fullmatch(kind) or _CANNOT_MATTER.fullmatch(kind))):
        imported.note(stack.root["Resources"], f"of these types are left out: {', '.join(others)}")


def _stated_region(document: Document) -> str | None:
    """A template that was made for one region has it in its log options."""
    stated = (text for path, text in texts(document.data) if path[-1] == "awslogs-region")
    return next((text for text in stated if re.fullmatch(r"[a-z-]+-\d", text)), None)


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
