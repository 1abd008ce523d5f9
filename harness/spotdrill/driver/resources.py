"""Creates in the backend what must exist before a worker starts."""

import json
import mimetypes
import uuid
from collections.abc import Callable, Sequence
from decimal import Decimal
from urllib.parse import quote, urlencode

from spotdrill.aws import Json
from spotdrill.errors import TestbedError
from spotdrill.gateway.buckets import buckets_of
from spotdrill.gateway.upstream import Reply, Upstream
from spotdrill.spec.resources import Keys, KeyType, Table
from spotdrill.spec.testbed import Testbed

_ITEMS_IN_A_BATCH = 25
_BUCKET_LOCATION = "<CreateBucketConfiguration><LocationConstraint>{}</LocationConstraint></CreateBucketConfiguration>"


async def create_resources(testbed: Testbed, upstream: Upstream, expand: Callable[[str], str]) -> None:
    """With plain requests, which spare every run boto3's 25 MB and its start-up."""
    stated = testbed.resources
    users = [user for user in (*testbed.stores, testbed.jobs.envelope) if user]
    if any(store.dynamodb for store in testbed.stores):
        await upstream.call("dynamodb", "ListTables", {})  # or the first job would wait for the backend to start
    location = "" if testbed.region == "us-east-1" else _BUCKET_LOCATION.format(testbed.region)
    for name in buckets_of(testbed):
        reply = await upstream.forward("s3", "PUT", upstream.account.bucket(name), {}, location.encode())
        _check(reply, f"the bucket {name}")
    for path, content in stated.objects.items():
        bucket, key = path.split("/", 1)
        await put_object(upstream, bucket, key, expand(content).encode())
    for name, table in ({name: table_of_rows(testbed, name) for name in testbed.jobs.rows} | stated.tables).items():
        await upstream.call("dynamodb", "CreateTable", _table_definition(name, table))
        await put_items(upstream, name, table.items)
    for name in dict.fromkeys(filter(None, (*stated.topics, *(user.sns for user in users)))):
        await _create_topic(upstream, name)
    for name, value in stated.parameters.items():
        await upstream.call("ssm", "PutParameter", {"Name": name, "Value": expand(value), "Type": "String"})
    for name, value in stated.secrets.items():
        secret = {"Name": name, "SecretString": expand(value), "ClientRequestToken": str(uuid.uuid4())}
        await upstream.call("secretsmanager", "CreateSecret", secret)


async def put_object(upstream: Upstream, bucket: str, key: str, content: bytes) -> None:
    kind = mimetypes.guess_type(key)[0] or "binary/octet-stream"
    path, headers = f"{upstream.account.bucket(bucket)}/{quote(key)}", {"Content-Type": kind}
    _check(await upstream.forward("s3", "PUT", path, headers, content), f"the object {bucket}/{key}")


async def put_items(upstream: Upstream, table: str, items: Sequence[Json]) -> None:
    for start in range(0, len(items), _ITEMS_IN_A_BATCH):
        from boto3.dynamodb.types import TypeSerializer  # slow to import

        # The serializer refuses floats, and YAML's dates.
        exact = json.loads(json.dumps(items[start : start + _ITEMS_IN_A_BATCH], default=str), parse_float=Decimal)
        puts = [{"PutRequest": {"Item": TypeSerializer().serialize(item)["M"]}} for item in exact]
        await upstream.call("dynamodb", "BatchWriteItem", {"RequestItems": {table: puts}})


def table_of_rows(testbed: Testbed, name: str) -> Table:
    """Unless `resources` declares it, its key is the first field of `jobs.rows` that differs from job to job."""
    if name in testbed.resources.tables:
        return testbed.resources.tables[name]
    row = testbed.jobs.rows[name]
    key = next(key for variable in ("${job.id}", "${job.number}") for key in row if variable in str(row[key]))
    return Table(key=key, key_type="N" if testbed.jobs.is_a_number(row[key]) else "S")


async def _create_topic(upstream: Upstream, name: str) -> None:
    form = {"Action": "CreateTopic", "Version": "2010-03-31", "Name": name}
    for number, key in enumerate(("FifoTopic", "ContentBasedDeduplication") if name.endswith(".fifo") else (), 1):
        form |= {f"Attributes.entry.{number}.key": key, f"Attributes.entry.{number}.value": "true"}
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    _check(await upstream.forward("sns", "POST", "/", headers, urlencode(form).encode()), f"the topic {name}")


def _check(reply: Reply, what: str) -> None:
    if reply.status != 200:
        raise TestbedError(f"The backend could not create {what}: {reply.body[:300]!r}")


def _table_definition(name: str, table: Table) -> Json:
    types = {key: kind for keys in (table, *table.indexes.values()) for key, kind, _ in _keys(keys)}
    indexes = [
        {"IndexName": index, "KeySchema": _key_schema(keys), "Projection": {"ProjectionType": "ALL"}}
        for index, keys in table.indexes.items()
    ]
    return {
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": _key_schema(table),
        "AttributeDefinitions": [{"AttributeName": key, "AttributeType": kind} for key, kind in types.items()],
        **({"GlobalSecondaryIndexes": indexes} if indexes else {}),
    }


def _keys(keys: Keys) -> list[tuple[str, KeyType, str]]:
    return [(keys.key, keys.key_type, "HASH")] + (
        [(keys.sort_key, keys.sort_key_type, "RANGE")] if keys.sort_key else []
    )


def _key_schema(keys: Keys) -> list[dict[str, str]]:
    return [{"AttributeName": name, "KeyType": role} for name, _, role in _keys(keys)]
