"""It marks a job as seen before the work, so a job whose first task died is skipped as a duplicate."""

import boto3
from common import delete, job_id, receive, stop_flag, work
from twin import FIXED

dynamodb = boto3.client("dynamodb")
stopping = stop_flag()


def handle(message):
    key = {"id": {"S": job_id(message)}}
    if not FIXED:
        try:
            dynamodb.put_item(TableName="seen", Item=key, ConditionExpression="attribute_not_exists(id)")
        except dynamodb.exceptions.ConditionalCheckFailedException:
            return
        work(message)
    elif "Item" not in dynamodb.get_item(TableName="seen", Key=key):
        work(message)
        dynamodb.put_item(TableName="seen", Item=key)


while not stopping:
    for message in receive():
        try:
            handle(message)
        except dynamodb.exceptions.ClientError as error:
            print("leaving it to come back:", error)
        else:
            delete(message)
