"""Terraform's instances as a CloudFormation template, in which each value remembers its file, line and name."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from spotdrill.load.document import Document, KeyPath, Origin
from spotdrill.load.terraform.instance import Instance, made_up_name
from spotdrill.load.terraform.shapes import RESHAPES
from spotdrill.load.terraform.values import InvalidError, decode_json, unknown, why_unknown
from spotdrill.load.text_files import local_path

# Each type's kind of resource, and the attributes whose names there are not just their own in Pascal case.
_KINDS: dict[str, tuple[str, dict[str, str]]] = {
    "aws_sqs_queue": ("SQS::Queue", {
        "name": "QueueName", "visibility_timeout_seconds": "VisibilityTimeout",
        "max_message_size": "MaximumMessageSize", "message_retention_seconds": "MessageRetentionPeriod",
        "receive_wait_time_seconds": "ReceiveMessageWaitTimeSeconds",
    }),
    "aws_ecs_cluster": ("ECS::Cluster", {"name": "ClusterName", "setting": "ClusterSettings"}),
    "aws_ecs_cluster_capacity_providers": ("ECS::ClusterCapacityProviderAssociations", {"cluster_name": "Cluster"}),
    "aws_ecs_capacity_provider": ("ECS::CapacityProvider", {}),
    "aws_ecs_task_definition": ("ECS::TaskDefinition", {"volume": "Volumes"}),
    "aws_ecs_service": ("ECS::Service", {"name": "ServiceName", "load_balancer": "LoadBalancers"}),
    "aws_appautoscaling_target": ("ApplicationAutoScaling::ScalableTarget", {}),
    "aws_appautoscaling_policy": ("ApplicationAutoScaling::ScalingPolicy", {"name": "PolicyName"}),
    "aws_cloudwatch_metric_alarm": ("CloudWatch::Alarm", {"metric_query": "Metrics"}),
    "aws_cloudwatch_event_rule": ("Events::Rule", {}),
    "aws_scheduler_schedule": ("Scheduler::Schedule", {}),
    "aws_lambda_function": ("Lambda::Function", {}),
    "aws_lambda_function_event_invoke_config": ("Lambda::EventInvokeConfig", {}),
    "aws_sfn_state_machine": ("StepFunctions::StateMachine", {
        "name": "StateMachineName", "definition": "DefinitionString",
    }),
    "aws_sns_topic": ("SNS::Topic", {"name": "TopicName"}),
    "aws_sns_topic_subscription": ("SNS::Subscription", {}),
    "aws_s3_bucket": ("S3::Bucket", {"bucket": "BucketName"}),
    "aws_dynamodb_table": ("DynamoDB::Table", {"name": "TableName", "attribute": "AttributeDefinitions"}),
    "aws_ssm_parameter": ("SSM::Parameter", {"insecure_value": "Value"}),
    "aws_secretsmanager_secret": ("SecretsManager::Secret", {}),
    "aws_iam_role": ("IAM::Role", {"inline_policy": "Policies"}),
    "aws_iam_role_policy": ("IAM::RolePolicy", {"role": "RoleName", "policy": "PolicyDocument"}),
    "aws_iam_policy": ("IAM::ManagedPolicy", {"policy": "PolicyDocument"}),
    "aws_subnet": ("EC2::Subnet", {}),
}  # fmt: skip
# What CloudFormation writes inside another resource: (the attribute that names it, its type, the attribute there).
PARTS = {
    "aws_sqs_queue_redrive_policy": ("queue_url", "aws_sqs_queue", "redrive_policy"),
    "aws_secretsmanager_secret_version": ("secret_id", "aws_secretsmanager_secret", "secret_string"),
    "aws_appautoscaling_scheduled_action": ("resource_id", "aws_appautoscaling_target", "scheduled_actions"),
    "aws_cloudwatch_event_target": ("rule", "aws_cloudwatch_event_rule", "targets"),
    "aws_iam_role_policy_attachment": ("role", "aws_iam_role", "managed_policy_arns"),
}
_INNER_NAMES = {
    "step_adjustment": "StepAdjustments",
    "input_paths": "InputPathsMap",
    "global_secondary_index": "GlobalSecondaryIndexes",
    "local_secondary_index": "LocalSecondaryIndexes",
}
_SINGLE_BLOCK = re.compile(
    r"\w+_(configuration|specification|breaker|platform|state|action)|metric(_stat)?|target|input_transformer|environment"
)
_JSON = {"container_definitions", "redrive_policy", "policy", "policy_document", "event_pattern"}
_AS_THEY_ARE = {"variables", "input_paths", "input", *_JSON}
_UNSET_IF_ZERO = {"datapoints_to_alarm", "min_adjustment_magnitude", "period", "evaluation_interval"}
# Terraform's own settings, and what a state tells of the deployment.
_BOOKKEEPING = re.compile(
    r"arn\w*|url|tags_all|region|\w+_prefix|force_\w+|skip_destroy|track_latest|wait_for_steady_state|timeouts|triggers"
    r"|sigint_rollback|alarm_arns|\w*(invoke|qualified|version|signing_job)_arn|version|last_modified|source_code_\w+"
    r"|code_sha256|publish|owner(_id)?|creation_date|revision_id|stream_label|\w*confirm\w*|\w+_sample_rate"
)
# Of these, a worker sees only the name and the value.
_STORES = {"aws_s3_bucket": {"bucket"}, "aws_ssm_parameter": {"name", "value", "insecure_value"}}
_STORES["aws_secretsmanager_secret"] = {"name", "secret_string"}


def is_translated(kind: str) -> bool:
    return kind in _KINDS or kind in PARTS or kind == "data.archive_file"


class Translation:
    def __init__(self, instances: list[Instance], source: Path, folder: Path) -> None:
        self._instances, self._folder = instances, folder
        self.document = Document({"Resources": {}}, {(): Origin(str(source), 1, ())})
        self.document.origins["Resources",] = Origin(str(source), 1, ("resources",))
        self.orphans: list[Instance] = []  # parts of a resource that is not here, or not known
        self._origins: dict[KeyPath, Origin] = {}
        owners = {(owner.type, alias): owner for owner in instances for alias in _aliases(owner)}
        for part in (part for part in instances if part.type in PARTS):
            key, kind, _ = PARTS[part.type]
            owner = owners.get((kind, _identity(part.values.get(key), key)))
            self._attach(part, owner) if owner else self.orphans.append(part)
        translated = [instance for instance in instances if instance.type in _KINDS]
        names = [made_up_name(instance.address) for instance in translated]
        counts = Counter(names)
        for position, (name, instance) in enumerate(zip(names, translated, strict=True)):
            self._add(name if counts[name] == 1 else f"{name}-{position}", instance)

    def _attach(self, part: Instance, owner: Instance) -> None:
        key, _, attribute = PARTS[part.type]
        if attribute in ("redrive_policy", "secret_string"):
            owner.values[attribute] = part.values.get(attribute)
            self._origins[owner.address, attribute] = Origin(
                *part.places.get(attribute, part.place), (part.address, attribute)
            )
        elif isinstance(listed := owner.values.get(attribute) or [], list):
            value = part.values.get("policy_arn") or {name: part.values[name] for name in part.values if name != key}
            owner.values[attribute] = [*listed, value]
            self._origins[owner.address, attribute, len(listed)] = Origin(*part.place, (part.address,))

    def _add(self, id: str, instance: Instance) -> None:
        kind, names = _KINDS[instance.type]
        kept = _STORES.get(instance.type)
        values = {
            key: value
            for key, value in instance.values.items()
            if (key in kept if kept else not _BOOKKEEPING.fullmatch(key))
        }
        if instance.type == "aws_lambda_function":
            values["code"] = self._code(values)
        if reshape := RESHAPES.get(instance.type):
            reshape(values)
        where: KeyPath = ("Resources", id, "Properties")
        self.document.origins[where[:2]] = self.document.origins[where] = Origin(*instance.place, (instance.address,))
        properties = {}
        for key, value in _set(values).items():
            name = names.get(key) or _pascal(key)
            origin = Origin(*instance.places.get(key, instance.place), (instance.address, key))
            properties[name] = self._converted(key, value, (*where, name), origin)
        self.document.data["Resources"][id] = {"Type": kind, "Properties": properties, "Aliases": _aliases(instance)}

    def _converted(self, key: str, value: Any, where: KeyPath, origin: Origin) -> Any:
        origin = self.document.origins[where] = self._origins.get(origin.path, origin)

        def inner(name: str, value: Any, ours: str | int, theirs: str | int) -> Any:
            return self._converted(name, value, (*where, ours), origin._replace(path=(*origin.path, theirs)))

        if key in _JSON and isinstance(value, str):
            try:
                return decode_json(value)
            except InvalidError:
                return unknown("is not valid JSON")
        if key in _AS_THEY_ARE:
            return value
        if isinstance(value, list) and len(value) == 1 and _SINGLE_BLOCK.fullmatch(key):
            value = value[0]
        if isinstance(value, list):
            return [inner("", item, position, position) for position, item in enumerate(value)]
        if isinstance(value, dict):
            return {_pascal(name): inner(name, item, _pascal(name), name) for name, item in _set(value).items()}
        return value

    def _code(self, function: dict[str, Any]) -> Any:
        """The folder that an `archive_file` zips."""
        package = function.pop("filename", None)
        for key in ("s3_bucket", "s3_key", "s3_object_version", "image_uri"):
            function.pop(key, None)
        for archive in (instance.values for instance in self._instances if instance.type == "data.archive_file"):
            folder = archive.get("source_dir") or os.path.dirname(str(archive.get("source_file") or ""))
            if package and archive.get("output_path") == package and isinstance(folder, str) and folder:
                return folder if why_unknown(folder) else str(local_path(self._folder.resolve(), folder))
        return {"S3Key": "elsewhere"}


def _identity(value: Any, key: str) -> str:
    """A scalable target is known by its service, since the cluster is often another module's."""
    return re.sub("(?s)^service/.*/", "service/", str(value)) if key == "resource_id" else str(value)


def _aliases(instance: Instance) -> list[str]:
    values = instance.values
    keys = ["arn", "id", "name", "arn_without_revision", "family"]
    found = [_identity(values[key], key) for key in (*keys, "resource_id") if values.get(key)]
    return [*found, f"{values['family']}:{values.get('revision', 1)}"] if "family" in values else found


def _pascal(name: str) -> str:
    return _INNER_NAMES.get(name) or "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _set(block: dict[str, Any]) -> dict[str, Any]:
    """A state has every attribute, with an empty value for one that is not set."""
    return {
        key: value
        for key, value in block.items()
        if value not in (None, "", [], {}) and not (value == 0 and key in _UNSET_IF_ZERO)
    }
