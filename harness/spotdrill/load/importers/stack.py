"""The resources of a template, with the names and ARNs that they have in a testbed.

Those of its nested stacks count as its own. So do those that it imports from a template beside it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import Document, read_document
from spotdrill.load.importers.imported import ACCOUNT, Imported, has_variable
from spotdrill.load.importers.intrinsics import Intrinsics
from spotdrill.load.importers.node import Node, UnknownError, UnresolvedError
from spotdrill.load.importers.sam import without_sam
from spotdrill.load.text_files import local_path, read_text

MAX_NESTED_STACKS = 100

# type: (the property that names it, its ARN's service and resource, whether `Ref` gives the name or else the ARN)
_KINDS = {
    "SQS::Queue": ("QueueName", "sqs", "{}", False),
    "SNS::Topic": ("TopicName", "sns", "{}", False),
    "S3::Bucket": ("BucketName", "s3", "{}", True),
    "DynamoDB::Table": ("TableName", "dynamodb", "table/{}", True),
    "DynamoDB::GlobalTable": ("TableName", "dynamodb", "table/{}", True),
    "SSM::Parameter": ("Name", "ssm", "parameter/{}", True),
    "SecretsManager::Secret": ("Name", "secretsmanager", "secret:{}", True),  # the APIs take a name as they do an ARN
    "ECS::Cluster": ("ClusterName", "ecs", "cluster/{}", True),
    "ECS::CapacityProvider": ("Name", "ecs", "capacity-provider/{}", True),
    "ECS::Service": ("ServiceName", "ecs", "service/{cluster}/{}", False),
    "ECS::TaskDefinition": ("", "ecs", "task-definition/{}:1", False),
    "ApplicationAutoScaling::ScalableTarget": ("", "application-autoscaling", "scalable-target/{}", False),
    "ApplicationAutoScaling::ScalingPolicy": ("", "autoscaling", "scalingPolicy:{}", False),
    "CloudWatch::Alarm": ("AlarmName", "cloudwatch", "alarm:{}", True),
    "Events::Rule": ("Name", "events", "rule/{}", True),
    "Scheduler::Schedule": ("Name", "scheduler", "schedule/default/{}", True),
    "Lambda::Function": ("FunctionName", "lambda", "function:{}", True),
    "StepFunctions::StateMachine": ("StateMachineName", "states", "stateMachine:{}", False),
    "IAM::Role": ("", "iam", "role/{}", True),
    "IAM::ManagedPolicy": ("", "iam", "policy/{}", False),
    "Logs::LogGroup": ("LogGroupName", "logs", "log-group:{}", True),
    "EC2::Subnet": ("", "ec2", "subnet/{}", True),
}
_IMPORTABLE = (
    "SQS::",
    "SNS::",
    "S3::",
    "DynamoDB::",
    "SSM::",
    "Secrets",
    "ECS::Cluster",
    "ECS::TaskDef",
    "IAM::",
    "EC2::",
)
# What comes along with an imported resource, since it refers to that and not the other way round.
_COMPANIONS = {
    "ECS::Cluster": ("ECS::ClusterCapacity",),
    "IAM::Role": ("IAM::Policy", "IAM::Managed", "IAM::RolePolicy"),
}
_CDK_HASH = re.compile(r"(?<=.)[0-9A-F]{8}$")


@dataclass(frozen=True, slots=True)
class Resource:
    id: str  # of another template's, `FILE/ID`
    kind: str  # its type, without `AWS::`
    node: Node

    def __getitem__(self, key: str) -> Node:
        return self.properties[key]

    @property
    def properties(self) -> Node:
        return self.node["Properties"]


class Stack:
    def __init__(
        self, imported: Imported, document: Document, region: str, resolve: Callable[[Any], Any] | None = None
    ) -> None:
        """`resolve` is for a document that has no intrinsic functions."""
        self.imported, self.region = imported, region
        self._declared: dict[str, Resource] = {}  # in any template
        self._nested: dict[str, Node] = {}
        self._names: dict[str, str] = {}
        self._indexes: dict[str, dict[str, Resource]] = {}
        self._referred: list[Resource] = []
        self._short_ids = Counter[str]()
        self.root = Node(document, (), document.data, resolve) if resolve else self._open(document, "")
        self.resources = self._declare(self.root, "")
        self._follow_imports()
        imported.put(("region",), region, self.root)

    def all(self, *kinds: str) -> list[Resource]:
        return [resource for resource in self.resources.values() if resource.kind in kinds]

    def find(self, kind: str, text: str) -> Resource | None:
        """By its name, its ARN in any account, or what `Ref` gives."""
        if kind not in self._indexes:
            # Terraform knows a resource by names of its own.
            aliases = ((str(alias.raw), resource) for resource in self.all(kind) for alias in resource.node["Aliases"])
            self._indexes[kind] = {_without_account(alias): resource for alias, resource in aliases}
            for resource in self.all(kind):
                for name in (self.name(resource), self.arn(resource), self._attribute(resource.id, "Ref")):
                    self._indexes[kind].setdefault(_without_account(name), resource)
        return self._indexes[kind].get(_without_account(text))

    def name(self, resource: Resource) -> str:
        """Where CloudFormation would make one up, it is the logical id without CDK's hash."""
        if resource.id not in self._names:
            self._names[resource.id] = self._made_up_name(resource)  # first, in case the name refers to itself
            stated = (key := _KINDS[resource.kind][0]) and resource[key].known_text()
            if stated and resource.kind == "S3::Bucket":
                stated = stated.replace(ACCOUNT, "0" * 12)
            if stated and not has_variable(stated):
                self._names[resource.id] = stated
        return self._names[resource.id]

    def arn(self, resource: Resource) -> str:
        _, service, pattern, _ = _KINDS[resource.kind]
        place = {"s3": ":", "iam": f":{ACCOUNT}"}.get(service, f"{self.region}:{ACCOUNT}")
        name = self.name(resource).lstrip("/")
        return f"arn:aws:{service}:{place}:{pattern.format(name, cluster=self.cluster if '{c' in pattern else '')}"

    @property
    def cluster(self) -> str:
        """A testbed has one."""
        if "" not in self._names:
            self._names[""] = "spotdrill"
            chosen = self.imported.source.services
            services = sorted(self.all("ECS::Service"), key=lambda service: self.name(service) not in chosen)
            self._names[""] = next(filter(None, map(cluster_of, services)), "spotdrill")
        return self._names[""]

    def _open(self, document: Document, prefix: str, parameters: Mapping[str, str | Node] | None = None) -> Node:
        document = without_sam(document)
        stated = self.imported.source.parameters if parameters is None else parameters
        named = {"AWS::StackName": Path(document.origins[()].file).name.partition(".")[0]}
        intrinsics = Intrinsics(
            document.data,
            {**stated, **named} if prefix else {**named, **stated},
            self.region,
            lambda id, attribute: self._attribute(prefix + id, attribute),
            self._export,
        )
        return Node(document, (), document.data, intrinsics.resolve)

    def _declare(self, root: Node, prefix: str) -> dict[str, Resource]:
        found: dict[str, Resource] = {}
        for id, node in root["Resources"].entries().items():
            if not (isinstance(node.raw, dict) and "Type" in node.raw):
                self.imported.note(node, "is left out, since it has no Type")
            elif _is_created(resource := Resource(prefix + id, node["Type"].text().removeprefix("AWS::"), node)):
                self._short_ids[_short_id(resource).lower()] += 1
                self._declared[resource.id] = resource
                nested = self._nest(resource) if resource.kind == "CloudFormation::Stack" else None
                found |= self._declare(nested, f"{resource.id}/") if nested else {resource.id: resource}
        return found

    def _nest(self, stack: Resource) -> Node | None:
        name = stack.node["Metadata"]["aws:asset:path"].known_text() or stack["TemplateURL"].known_text()
        if not (path := local_path(stack.node.folder, name)).is_file():
            return None
        if len(self._nested) >= MAX_NESTED_STACKS:
            raise stack.node.error(f"passes the limit of {MAX_NESTED_STACKS} nested stacks. Does one hold itself?")
        self._nested[stack.id] = self._open(read_document(path), f"{stack.id}/", stack["Parameters"].entries())
        return self._nested[stack.id]

    @cached_property
    def _neighbours(self) -> list[Node]:
        """The templates in the same folder that export something."""
        found = []
        for path in sorted(self.imported.base.iterdir()):
            if path.suffix in (".json", ".yaml", ".yml", ".template") and path.name != self.imported.file.name:
                with suppress(SpecError):  # most files there are not templates
                    if "Export" in read_text(path):
                        self._declare(root := self._open(read_document(path), f"{path.name}/"), f"{path.name}/")
                        found.append(root)
        return found

    def _export(self, name: str) -> str:
        if name in self.imported.source.parameters:
            return self.imported.source.parameters[name]
        outputs = (output for root in self._neighbours for output in root["Outputs"].entries().values())
        found = [output for output in outputs if output["Export"]["Name"].known_text() == name and _holds(output)]
        if len(found) != 1:
            raise UnknownError(f"is the export {name} of {'more than one' if found else 'another'} stack")
        return found[0]["Value"].text()

    def _follow_imports(self) -> None:
        """Takes in the resources that imported values refer to, and those that these refer to in turn."""
        for resource in self.resources.values():
            _work_out(resource.node, ("Fn::ImportValue", "!ImportValue"))
        for resource in self._referred:  # which grows
            if resource.id not in self.resources and resource.kind.startswith(_IMPORTABLE):
                self.resources[resource.id] = resource
                _work_out(resource.node, ("Ref", "Fn::", "!"))
                file, kinds = resource.id.rpartition("/")[0] + "/", _COMPANIONS.get(resource.kind, ())
                self._referred += (
                    other
                    for id, other in self._declared.items()
                    if id.startswith(file) and other.kind.startswith(kinds)
                )

    def _made_up_name(self, resource: Resource) -> str:
        short = _short_id(resource)
        name = (short if self._short_ids[short.lower()] == 1 else re.sub(r"\.[\w.]+/|[^\w-]", "", resource.id))[-60:]
        if resource.kind == "S3::Bucket":
            return name.lower().ljust(3, "0")
        is_fifo = any(str(resource[key].raw).lower() == "true" for key in ("FifoQueue", "FifoTopic"))
        return name + ".fifo" * is_fifo

    def _attribute(self, id: str, attribute: str) -> str:
        if (resource := self._declared.get(id)) is None:
            raise UnknownError(f"refers to {id}, which the template does not create")
        if id in self._nested and (output := self._nested[id]["Outputs"][attribute.removeprefix("Outputs.")]):
            return output["Value"].text()
        self._referred.append(resource)
        if resource.kind in _KINDS:
            if resource.kind == "SQS::Queue" and attribute in ("Ref", "QueueUrl"):
                return f"https://sqs.{self.region}.amazonaws.com/{ACCOUNT}/{self.name(resource)}"
            if resource.kind == "SSM::Parameter" and attribute == "Value":
                return resource["Value"].text()
            if attribute in ("Name", _KINDS[resource.kind][0]) or (attribute == "Ref" and _KINDS[resource.kind][3]):
                return self.name(resource)
            if attribute in ("Ref", "Arn", "TopicArn", "ServiceArn", "TaskDefinitionArn"):
                return self.arn(resource)
        raise UnknownError(f"refers to {id}, which exists only in AWS")


def cluster_of(resource: Resource) -> str:
    """Its name, or nothing where that is not known."""
    return resource["Cluster"].known_text().rpartition("/")[2]


def _short_id(resource: Resource) -> str:
    return _CDK_HASH.sub("", resource.id.rpartition("/")[2])


def _without_account(text: str) -> str:
    return re.sub(r"^(arn:[^:]*:[^:]*):[^:]*:[^:]*:", r"\1:::", text)


def _work_out(node: Node, functions: tuple[str, ...]) -> None:
    """Each call of these functions within it, for the sake of the resources that it refers to."""

    def calls(raw: Any) -> Iterator[Any]:
        if isinstance(raw, dict) and any(key.startswith(functions) for key in raw):
            yield raw
        elif isinstance(raw, dict | list):
            for inner in raw.values() if isinstance(raw, dict) else raw:
                yield from calls(inner)

    for call in calls(node.raw):
        with suppress(UnresolvedError):
            node.holding(call).data()


def _holds(node: Node) -> bool:
    condition = node["Condition"]
    return not condition or condition.holding({"Fn::Condition": condition.raw}).is_true()


def _is_created(resource: Resource) -> bool:
    try:
        return _holds(resource.node)
    except UnresolvedError:
        if resource.kind in _KINDS and not resource.kind.startswith(("IAM::", "EC2::", "Logs::")):
            raise
        return False
