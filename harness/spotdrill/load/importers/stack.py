"""The resources of a template, with the names and ARNs that they have in a testbed."""

import re
from collections import Counter
from dataclasses import dataclass

from spotdrill.load.document import Document
from spotdrill.load.importers.imported import ACCOUNT, Imported, has_variable
from spotdrill.load.importers.intrinsics import Intrinsics
from spotdrill.load.importers.node import Node, UnknownError, UnresolvedError
from spotdrill.load.references import texts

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
    "Logs::LogGroup": ("LogGroupName", "logs", "log-group:{}", True),
    "EC2::Subnet": ("", "ec2", "subnet/{}", True),
}
_CDK_HASH = re.compile(r"(?<=.)[0-9A-F]{8}$")


@dataclass(frozen=True, slots=True)
class Resource:
    id: str
    kind: str  # its type, without `AWS::`
    node: Node

    def __getitem__(self, key: str) -> Node:
        return self.properties[key]

    @property
    def properties(self) -> Node:
        return self.node["Properties"]


class Stack:
    def __init__(self, imported: Imported, document: Document) -> None:
        self.imported = imported
        self.region = imported.region or _stated_region(document) or "us-east-1"
        parameters = {"AWS::StackName": imported.file.name.partition(".")[0]} | imported.source.parameters
        intrinsics = Intrinsics(document.data, parameters, self.region, self._attribute)
        self.root = Node(document, (), document.data, intrinsics.resolve)
        self.resources: dict[str, Resource] = {}
        self._names: dict[str, str] = {}
        self._indexes: dict[str, dict[str, Resource]] = {}
        for id, node in self.root["Resources"].entries().items():
            if isinstance(node.raw, dict) and "Type" in node.raw:
                resource = Resource(id, node["Type"].text().removeprefix("AWS::"), node)
                self.resources |= {id: resource} if _is_created(resource) else {}
            else:
                imported.note(node, "is left out, since it has no Type")
        imported.put(("region",), self.region, self.root)
        self._short_ids = Counter(_CDK_HASH.sub("", id).lower() for id in self.resources)

    def all(self, *kinds: str) -> list[Resource]:
        return [it for it in self.resources.values() if it.kind in kinds]

    def find(self, kind: str, text: str) -> Resource | None:
        """By its name, its ARN or what `Ref` gives."""
        if kind not in self._indexes:
            known = ((it, (self.name(it), self.arn(it), self._attribute(it.id, "Ref"))) for it in self.all(kind))
            self._indexes[kind] = {text: it for it, texts in known for text in texts}
        return self._indexes[kind].get(text)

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
            named = (it["Cluster"].known_text().rpartition("/")[2] for it in self.all("ECS::Service"))
            self._names[""] = next(filter(None, named), "spotdrill")
        return self._names[""]

    def _made_up_name(self, resource: Resource) -> str:
        short = _CDK_HASH.sub("", resource.id)
        name = (short if self._short_ids[short.lower()] == 1 else resource.id)[-60:]
        if resource.kind == "S3::Bucket":
            return name.lower().ljust(3, "0")
        is_fifo = any(str(resource[key].raw).lower() == "true" for key in ("FifoQueue", "FifoTopic"))
        return name + ".fifo" * is_fifo

    def _attribute(self, id: str, attribute: str) -> str:
        if (resource := self.resources.get(id)) is None:
            raise UnknownError(f"refers to {id}, which the template does not create")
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


def _stated_region(document: Document) -> str | None:
    """A template that was made for one region has it in its log options."""
    stated = (text for path, text in texts(document.data) if path[-1] == "awslogs-region")
    return next((text for text in stated if re.fullmatch(r"[a-z-]+-\d", text)), None)


def _is_created(resource: Resource) -> bool:
    condition = resource.node["Condition"]
    try:
        return not condition or condition.holding({"Fn::Condition": condition.raw}).is_true()
    except UnresolvedError:
        if resource.kind in _KINDS and not resource.kind.startswith(("IAM::", "EC2::", "Logs::")):
            raise
        return False
