"""A template's queues, and the tables, buckets, topics, parameters and secrets that a worker expects."""

import json
from typing import Any

from spotdrill.load.importers.environment import UNSET, Environment
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack


def put_queues(stack: Stack) -> None:
    imported = stack.imported
    for queue in stack.all("SQS::Queue"):
        setting = ("queues", stack.name(queue))
        imported.put(setting, {}, queue.node)
        imported.emulated.append(queue.properties)
        imported.take_each(
            setting,
            queue.properties,
            visibility_timeout="VisibilityTimeout",
            fifo="FifoQueue",
            content_based_deduplication="ContentBasedDeduplication",
            delay="DelaySeconds",
            wait_time="ReceiveMessageWaitTimeSeconds",
            retention="MessageRetentionPeriod",
        )
        redrive = queue["RedrivePolicy"]
        redrive.settle()
        # SQS counts to 10 where a policy gives no count.
        imported.take(
            (*setting, "max_receive_count"), redrive, lambda policy: json_in(policy)["maxReceiveCount"].data() or 10
        )
        if imported.get((*setting, "max_receive_count")):
            target = json_in(redrive)["deadLetterTargetArn"]
            imported.put((*setting, "dead_letter_queue"), target.known_text().rpartition(":")[2] or None, target)


def put_stores(stack: Stack) -> None:
    imported, environment = stack.imported, Environment(stack.imported)
    for table in stack.all("DynamoDB::Table", "DynamoDB::GlobalTable"):
        with imported.if_possible(table.node):
            imported.put(("resources", "tables", stack.name(table)), _table(table), table.node)
            imported.emulated.append(table.properties)
    for key, kind in (("buckets", "S3::Bucket"), ("topics", "SNS::Topic")):
        for store in stack.all(kind):
            imported.add(("resources", key), stack.name(store), store.node)
            imported.emulated.append(store.properties)
    for key, kind in (("parameters", "SSM::Parameter"), ("secrets", "SecretsManager::Secret")):
        for store in stack.all(kind):
            setting = ("resources", key, stack.name(store))
            if (value := stored_value(store)) is None:
                imported.note(
                    store.node, f"has no value here, so it is `{UNSET}`. Set it under `resources.{key}`", setting
                )
            imported.put(setting, environment.localized(store.id, value or UNSET, store.node), store.node)


def stored_value(resource: Resource) -> str | None:
    return (resource["Value"] or resource["SecretString"]).known_text() or None


def json_in(node: Node) -> Node:
    """CloudFormation takes some properties as a mapping or as its JSON."""
    if not isinstance(text := node.value, str):
        return node
    try:
        return node.holding(json.loads(text))
    except (ValueError, RecursionError):
        raise UnresolvedError(node, "is not valid JSON") from None


def _table(table: Resource) -> dict[str, Any]:
    types = {
        attribute["AttributeName"].text(): attribute["AttributeType"].text()
        for attribute in table["AttributeDefinitions"]
    }

    def keys(schema: Node) -> dict[str, str]:
        names = {
            "sort_key" if key["KeyType"].text() == "RANGE" else "key": key["AttributeName"].text() for key in schema
        }
        return names | {f"{role}_type": types.get(name, "S") for role, name in names.items()}

    indexes = (*table["GlobalSecondaryIndexes"], *table["LocalSecondaryIndexes"])
    named = {index["IndexName"].text(): keys(index["KeySchema"]) for index in indexes}
    return {**keys(table["KeySchema"]), **({"indexes": named} if named else {})}
