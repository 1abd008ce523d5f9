"""What a refused call asked for that does not exist, so that the user can be told what to declare."""

from contextlib import suppress
from functools import partial

from spotdrill.gateway import dynamodb
from spotdrill.gateway.intent import FindIds, intent_of
from spotdrill.gateway.s3_request import S3Request
from spotdrill.gateway.wire import Exchange
from spotdrill.history.job_events import Lack, Lacked

# By service and error code: what is missing, and the parameters that may name it.
_MISSING: dict[tuple[str, str], tuple[Lack, tuple[str, ...]]] = {
    ("dynamodb", "ResourceNotFoundException"): ("table", ("TableName",)),
    ("sns", "NotFound"): ("topic", ("TopicArn", "TargetArn")),
    ("sqs", "AWS.SimpleQueueService.NonExistentQueue"): ("queue", ("QueueName", "QueueUrl")),
    ("ssm", "ParameterNotFound"): ("parameter", ("Name",)),
    ("secretsmanager", "ResourceNotFoundException"): ("secret", ("SecretId",)),
}


def lack_behind(error: str, exchange: Exchange, body: bytes, ids_in: FindIds, t: float, task: str) -> Lacked | None:
    code, service = error.partition(":")[0], exchange.service
    if service == "s3":
        sent = S3Request.of(exchange.request, body)
        lacked = partial(Lacked, t, task, intent_of(service, exchange.request, body, ids_in).action)
        if code == "NoSuchBucket" or (code == "status 404" and not sent.key):
            return lacked("bucket", sent.bucket)
        if code in ("NoSuchKey", "status 404"):
            key = next((sent.key.replace(id, "${job.id}") for id in ids_in(sent.key)), sent.key)
            return lacked("object", sent.bucket, key)
    if missing := _MISSING.get((service, code)):
        lack, fields = missing
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a call of a rare shape is not explained
            params = exchange.parse(body)
            if lack == "table" and (table := next(dynamodb.implied_tables(exchange.action, params, ids_in), None)):
                keys = {key["AttributeName"]: key["AttributeType"] for key in table["AttributeDefinitions"]}
                return Lacked(t, task, exchange.action, lack, table["TableName"], keys=keys)
            name = str(params.get(fields[0]) or params[fields[-1]])
            bare = name if lack in ("parameter", "secret") else name.rpartition(":")[2].rpartition("/")[2]
            return Lacked(t, task, exchange.action, lack, bare)
    return None
