"""What marks a process as a Fargate task, and its container credentials."""

from botocore.credentials import ContainerProvider

from spotdrill.aws import Account
from spotdrill.driver.environment import Environment
from spotdrill.runtime.contract import Address
from spotdrill.spec import testbed as spec
from tests.gateway.rig import NO_RETRIES, session

FULL_URI = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
TESTBED = spec.Testbed.model_validate({"services": {"worker": {"command": "true"}}})


def variables(port, service=TESTBED.services["worker"], **own):
    return Environment(TESTBED, Account("1" * 12, "us-east-1"), Address("127.0.0.1", port), service).around(own)


def test_task_is_told_of_fargate_and_of_its_own_endpoint_alone():
    given = variables(1, AWS_CONTAINER_CREDENTIALS_RELATIVE_URI="/v2/theirs", **{FULL_URI: "http://localhost:2/theirs"})
    assert given["AWS_EXECUTION_ENV"] == "AWS_ECS_FARGATE"
    assert [name for name in given if name.startswith("AWS_CONTAINER_")] == [FULL_URI]
    assert given[FULL_URI].startswith("http://127.0.0.1:1/")


def test_sdk_gets_working_credentials_from_the_tasks_endpoint(embedded, make_rig):
    rig = make_rig(embedded)
    uri = variables(rig.caller.port)[FULL_URI]
    assert uri.startswith(f"{rig.caller.url}/")
    found = ContainerProvider(environ={FULL_URI: uri}).load()
    assert not found.refresh_needed()
    keys = found.get_frozen_credentials()
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    s3 = session("json").client(
        "s3", endpoint_url=rig.caller.url, config=NO_RETRIES, **dict(zip(names, keys, strict=False))
    )
    s3.create_bucket(Bucket="results")
    assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == ["results"]


def test_handler_or_shell_is_no_task():
    assert not variables(1, service=None).keys() & {"AWS_EXECUTION_ENV", FULL_URI}
