"""The data sources whose results follow from their arguments. The rest are known only to AWS."""

from collections.abc import Callable
from typing import Any

from spotdrill.load.importers.imported import ACCOUNT
from spotdrill.load.terraform.expressions import Scope
from spotdrill.load.terraform.instance import computed
from spotdrill.load.terraform.text_functions import encode_json
from spotdrill.load.terraform.values import decode_json, first_unknown, is_unknown, items, mapping, text

# Those that look a thing up by name, each with the argument that holds the name.
_BY_NAME = {
    "aws_sqs_queue": "name",
    "aws_sns_topic": "name",
    "aws_iam_role": "name",
    "aws_s3_bucket": "bucket",
    "aws_dynamodb_table": "name",
    "aws_ecs_cluster": "cluster_name",
    "aws_ecs_service": "service_name",
    "aws_ecs_task_definition": "task_definition",
    "aws_lambda_function": "function_name",
}
_STATEMENT = {"Effect": "effect", "Action": "actions", "NotAction": "not_actions", "Resource": "resources"}


def results(kind: str, address: str, stated: Callable[[str], Any], region: str, scope: Scope) -> dict[str, Any]:
    match kind:
        case "aws_caller_identity":
            return {"account_id": ACCOUNT, "id": ACCOUNT}
        case "aws_region":
            return dict.fromkeys(("name", "id", "region"), region)
        case "aws_partition":
            return {"partition": "aws", "id": "aws", "dns_suffix": "amazonaws.com"}
        case "aws_iam_policy_document":
            return dict.fromkeys(("json", "minified_json"), _policy(stated))
        case "template_file":
            return {"rendered": scope.render(text(stated("template")), address, stated("vars") or {})}
        case "local_file":
            return {"content": scope.evaluate(("call", "file", [("value", stated("filename"))], False))}
    if kind in _BY_NAME and not first_unknown(name := text(stated(_BY_NAME[kind]))):
        name = name.rpartition("/")[2].partition(":")[0]
        return computed(kind, address, lambda _: name, region)
    return {"revision": 1} if kind == "aws_ecs_task_definition" else {}


def _policy(stated: Callable[[str], Any]) -> Any:
    """Only what tells who may receive from a queue."""
    blocks, sources, overrides = (
        stated(key) or [] for key in ("statement", "source_policy_documents", "override_policy_documents")
    )
    if doubt := next(filter(is_unknown, (blocks, sources, overrides)), None):
        return doubt
    statements = [
        {"Effect": "Allow"} | {ours: block[theirs] for ours, theirs in _STATEMENT.items() if mapping(block).get(theirs)}
        for block in items(blocks)
    ]
    for source in (*items(sources), *items(overrides)):
        if is_unknown(document := decode_json(text(source) or "{}")):
            return document
        listed = mapping(document).get("Statement", [])
        statements += listed if isinstance(listed, list) else [listed]
    return encode_json({"Version": "2012-10-17", "Statement": statements})
