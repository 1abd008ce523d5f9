"""Creates in the backend what must exist before a worker starts."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from spotdrill.aws import Account
from spotdrill.backend.contract import Backend
from spotdrill.errors import TestbedError
from spotdrill.spec.resources import Resources, Table
from spotdrill.spec.testbed import Testbed

_CLIENTS = threading.Lock()  # a boto3 session is not safe to share between threads


async def create_resources(testbed: Testbed, account: Account, backend: Backend, expand: Callable[[str], str]) -> None:
    wanted = testbed.resources
    if writes := testbed.done and testbed.done.writes:
        implied = {"buckets": (*wanted.buckets, writes.s3), "topics": (*wanted.topics, writes.sns)}
        wanted = wanted.model_copy(update={key: tuple(filter(None, names)) for key, names in implied.items()})
    if any(value for _, value in wanted):
        await asyncio.to_thread(_create, wanted, account, await backend.url(), expand)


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


def _create(wanted: Resources, account: Account, url: str, expand: Callable[[str], str]) -> None:
    from botocore.exceptions import BotoCoreError, ClientError

    client = cache(lambda service: backend_client(service, account, url))
    try:
        for name, table in wanted.tables.items():
            client("dynamodb").create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **_keys(table))
        for name in wanted.buckets:
            _create_bucket(client("s3"), name, account.region)
        for name in wanted.topics:
            fifo = {"FifoTopic": "true", "ContentBasedDeduplication": "true"} if name.endswith(".fifo") else {}
            client("sns").create_topic(Name=name, Attributes=fifo)
        for name, value in wanted.parameters.items():
            client("ssm").put_parameter(Name=name, Value=expand(value), Type="String")
        for name, value in wanted.secrets.items():
            client("secretsmanager").create_secret(Name=name, SecretString=expand(value))
    except (BotoCoreError, ClientError) as error:
        raise TestbedError(f"The backend could not create what `resources` or `done.writes` names: {error}") from None


def _create_bucket(s3: Any, name: str, region: str) -> None:
    place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
    # Bucket names are not separated by account, so another scenario may have made it.
    with suppress(s3.exceptions.BucketAlreadyExists, s3.exceptions.BucketAlreadyOwnedByYou):
        s3.create_bucket(Bucket=name, **place)


def _keys(table: Table) -> dict[str, object]:
    keys = [(table.key, table.key_type, "HASH"), (table.sort_key, table.sort_key_type, "RANGE")]
    return {
        "KeySchema": [{"AttributeName": name, "KeyType": role} for name, _, role in keys if name],
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": kind} for name, kind, _ in keys if name],
    }
