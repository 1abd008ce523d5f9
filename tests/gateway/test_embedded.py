"""What spotdrill adds to moto: a late start, each scenario's account and date, and PartiQL's writes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psutil
import pytest
from botocore.exceptions import ClientError

from tests.gateway.rig import Rig, open_engine


def backends():
    return {child.pid for child in psutil.Process().children() if "moto_server" in " ".join(child.cmdline())}


def test_it_starts_only_for_a_service_other_than_sqs():
    before = backends()
    with open_engine("embedded") as engine:
        rig = Rig(engine)
        url = rig.sqs.create_queue(QueueName="jobs")["QueueUrl"]
        rig.sqs.send_message(QueueUrl=url, MessageBody="a")
        assert backends() == before
        assert rig.client("sts").get_caller_identity()["Account"] == rig.account.id
        assert len(backends() - before) == 1
        rig.close()
    assert backends() == before


def test_each_scenario_sees_its_own_date(embedded, make_rig):
    early, late = make_rig(embedded), make_rig(embedded)
    late.advance(86_400)
    for rig in (late, early):
        rig.gateway.tasks_follow_clock = True
        s3 = rig.client("s3")
        s3.create_bucket(Bucket="locks")
        s3.put_object(Bucket="locks", Key="a", Metadata={"job_id": "7"})
        head = s3.head_object(Bucket="locks", Key="a")
        assert head["LastModified"] == datetime.fromtimestamp(rig.clock.timestamp(), UTC)
        assert head["Metadata"] == {"job_id": "7"}


@pytest.fixture
def dynamodb(embedded, make_rig):
    client = make_rig(embedded, done={"writes": {"dynamodb": "results"}}).client("dynamodb")
    client.put_item(TableName="results", Item={"id": {"S": "a"}, "tries": {"N": "1"}, "note": {"S": "x"}})
    return client


def test_one_of_many_claims_wins(dynamodb):
    def claim(_):
        try:
            return dynamodb.put_item(
                TableName="results", Item={"id": {"S": "b"}}, ConditionExpression="attribute_not_exists(id)"
            )
        except ClientError:
            return None

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(claim, range(16)))) == 1


def run(dynamodb, statement, *values):
    parameters = {"Parameters": [{"S": value} for value in values]} if values else {}
    return dynamodb.execute_statement(Statement=statement, **parameters).get("Items", [])


def test_statements_write_what_they_say(dynamodb):
    run(dynamodb, "INSERT INTO results VALUE {'id': ?, 'text': 'it''s ?', 'all': [-1.5, true, <<'s'>>, {}]}", "b")
    listed = {"L": [{"N": "-1.5"}, {"BOOL": True}, {"SS": ["s"]}, {"M": {}}]}
    assert run(dynamodb, "SELECT * FROM results WHERE id = ?", "b") == [
        {"id": {"S": "b"}, "text": {"S": "it's ?"}, "all": listed}
    ]
    update = """UPDATE "results" SET tries = tries + 1 SET "status" = ? REMOVE note
        WHERE id = ? AND owner IS MISSING RETURNING ALL NEW *"""
    assert run(dynamodb, update, "done", "a") == [{"id": {"S": "a"}, "tries": {"N": "2"}, "status": {"S": "done"}}]
    run(dynamodb, "DELETE FROM results WHERE id = ?", "b")
    assert dynamodb.scan(TableName="results")["Count"] == 1


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("INSERT INTO results VALUE {'id': 'a'}", "DuplicateItemException"),
        ("UPDATE results SET note = 'y' WHERE id = 'absent'", "ConditionalCheckFailedException"),
        ("UPDATE results SET note = 'y' WHERE id = 'a' AND tries > 1", "ConditionalCheckFailedException"),
        ("DELETE FROM results WHERE id = 'a' AND note = 'y'", "ConditionalCheckFailedException"),
        ("UPDATE results SET note = 'y' WHERE tries = 1", "ValidationException"),
        ("INSERT INTO results VALUE {'id': ", "ValidationException"),
    ],
)
def test_statement_that_dynamodb_refuses_changes_nothing(dynamodb, statement, code):
    with pytest.raises(ClientError, match=code):
        run(dynamodb, statement)
    assert [item["note"] for item in dynamodb.scan(TableName="results")["Items"]] == [{"S": "x"}]
