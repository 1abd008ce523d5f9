"""Creates in the backend what must exist before a worker starts."""

import asyncio
import json
import threading
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any

from spotdrill.aws import Account, Json
from spotdrill.errors import TestbedError
from spotdrill.gateway.buckets import buckets_of
from spotdrill.gateway.upstream import Upstream
from spotdrill.spec.resources import Keys, KeyType, Resources, Table
from spotdrill.spec.testbed import Testbed

_CLIENTS = threading.Lock()  # a boto3 session is not safe to share between threads
_BUCKET_LOCATION = "<CreateBucketConfiguration><LocationConstraint>{}</LocationConstraint></CreateBucketConfiguration>"


async def create_resources(testbed: Testbed, upstream: Upstream, expand: Callable[[str], str]) -> None:
    """Empty buckets and tables are all that most testbeds need, and they do not need boto3's 25 MB and start-up."""
    stated = testbed.resources
    users = [it for it in (testbed.done and testbed.done.writes, testbed.jobs.envelope) if it]
    if testbed.done and testbed.done.writes and testbed.done.writes.dynamodb:
        await upstream.call("dynamodb", "ListTables", {})  # or the first job would wait for the backend to start
    for name in buckets_of(testbed):
        await _create_bucket(upstream, name)
    for name, table in stated.tables.items():
        await upstream.call("dynamodb", "CreateTable", _table_definition(name, table))
    topics = tuple(dict.fromkeys(filter(None, (*stated.topics, *(it.sns for it in users)))))
    has_items = any(table.items for table in stated.tables.values())
    if topics or has_items or stated.objects or stated.parameters or stated.secrets:
        wanted = stated.model_copy(update={"topics": topics})
        await asyncio.to_thread(_create_the_rest, wanted, upstream.account, await upstream.url(), expand)


async def _create_bucket(upstream: Upstream, name: str) -> None:
    account = upstream.account
    body = "" if account.region == "us-east-1" else _BUCKET_LOCATION.format(account.region)
    reply = await upstream.forward("s3", "PUT", account.bucket(name), {}, body.encode())
    if reply.status != 200:
        raise TestbedError(f"The backend could not create the bucket {name}: {reply.body[:300]!r}")


@cache
def _session() -> Any:
    import boto3  # slow to import, and most testbeds need none of this
    import botocore.session

    # The user's own profile and files are no business of the testbed's.
    unset = (None, None, None, None)
    own = {
        "profile": unset,
        "config_file": (None, None, "/dev/null", None),
        "credentials_file": (None, None, "/dev/null", None),
    }
    return boto3.Session(botocore_session=botocore.session.Session(own))


def backend_client(service: str, account: Account, url: str) -> Any:
    from botocore.config import Config

    config = Config(proxies={}, retries={"max_attempts": 1}, s3={"addressing_style": "path"})
    with _CLIENTS:
        return _session().client(
            service,
            account.region,
            endpoint_url=url,
            aws_access_key_id=account.id,
            aws_secret_access_key="spotdrill",
            config=config,
        )


def _create_the_rest(wanted: Resources, account: Account, url: str, expand: Callable[[str], str]) -> None:
    from boto3.dynamodb.types import TypeSerializer
    from botocore.exceptions import BotoCoreError, ClientError

    client = cache(lambda service: backend_client(service, account, url))
    try:
        for name, table in wanted.tables.items():
            for item in json.loads(json.dumps(table.items), parse_float=Decimal):  # the serializer refuses floats
                client("dynamodb").put_item(TableName=name, Item=TypeSerializer().serialize(item)["M"])
        for path, content in wanted.objects.items():
            bucket, key = path.split("/", 1)
            client("s3").put_object(Bucket=account.bucket(bucket), Key=key, Body=expand(content).encode())
        for name in wanted.topics:
            fifo = {"FifoTopic": "true", "ContentBasedDeduplication": "true"} if name.endswith(".fifo") else {}
            client("sns").create_topic(Name=name, Attributes=fifo)
        for name, value in wanted.parameters.items():
            client("ssm").put_parameter(Name=name, Value=expand(value), Type="String")
        for name, value in wanted.secrets.items():
            client("secretsmanager").create_secret(Name=name, SecretString=expand(value))
    except (BotoCoreError, ClientError) as error:
        raise TestbedError(f"The backend could not create what `resources` or `done.writes` names: {error}") from None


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
