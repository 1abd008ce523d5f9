"""Sends every endpoint to the queue once a cycle, in batches. A lease in DynamoDB keeps a second coordinator quiet."""

import json
import os
import time
import uuid

import boto3
from stopping import stop_on_sigterm

CYCLE_SECONDS = float(os.environ.get("CYCLE_SECONDS", 60))
LEASE_SECONDS = float(os.environ.get("LEASE_SECONDS", 70))
RENEW_SECONDS = float(os.environ.get("RENEW_SECONDS", 30))
BATCH_SIZE = 20
MESSAGES_PER_CALL = 10
EMPTY_REGISTRY_PAUSE = 0.5

dynamodb = boto3.client("dynamodb")
sqs = boto3.client("sqs")


class Lease:
    """One row: who holds it, until when, and the last cycle that was sent."""

    def __init__(self, table: str) -> None:
        self.row = {"TableName": table, "Key": {"id": {"S": "coordinator"}}}
        self.holder = str(uuid.uuid4())

    def hold(self, sent_cycle: int | None = None, seconds: float = LEASE_SECONDS) -> int | None:
        """Take or renew the lease. Returns the last cycle sent by anyone, or None if another holds it."""
        now = time.time()
        cycle = "if_not_exists(sent_cycle, :cycle)" if sent_cycle is None else ":cycle"
        try:
            reply = dynamodb.update_item(
                **self.row,
                UpdateExpression=f"SET holder = :holder, expires = :expires, sent_cycle = {cycle}",
                ConditionExpression="attribute_not_exists(holder) OR holder = :holder OR expires < :now",
                ExpressionAttributeValues={
                    ":holder": {"S": self.holder},
                    ":now": {"N": str(now)},
                    ":expires": {"N": str(now + seconds)},
                    ":cycle": {"N": str(sent_cycle or 0)},
                },
                ReturnValues="ALL_NEW",
            )
        except dynamodb.exceptions.ConditionalCheckFailedException:
            return None
        return int(reply["Attributes"]["sent_cycle"]["N"])


def dispatch(cycle: int) -> int:
    """Ids follow from the cycle, so a second dispatch of it shows as duplicates of the first."""
    pages = dynamodb.get_paginator("scan").paginate(TableName=os.environ["REGISTRY_TABLE"])
    endpoints = sorted(row["id"]["S"] for page in pages for row in page["Items"])
    ids = [f"{(cycle * 2**16 + index) % 2**32:08x}" for index in range(len(endpoints))]
    slugs = [f"{endpoint}/item-{id}" for endpoint, id in zip(endpoints, ids, strict=True)]
    bodies = [
        json.dumps({"id": f"job-{ids[first]}", "items": slugs[first : first + BATCH_SIZE]})
        for first in range(0, len(slugs), BATCH_SIZE)
    ]
    for first in range(0, len(bodies), MESSAGES_PER_CALL):
        entries = [{"Id": str(n), "MessageBody": it} for n, it in enumerate(bodies[first : first + MESSAGES_PER_CALL])]
        for failure in sqs.send_message_batch(QueueUrl=os.environ["QUEUE_URL"], Entries=entries).get("Failed", []):
            sqs.send_message(QueueUrl=os.environ["QUEUE_URL"], MessageBody=entries[int(failure["Id"])]["MessageBody"])
    return len(endpoints)


def main() -> None:
    stopping, lease = stop_on_sigterm(), Lease(os.environ["LEASE_TABLE"])
    while not stopping.is_set():
        sent_cycle, cycle = lease.hold(), int(time.time() // CYCLE_SECONDS)
        if sent_cycle is not None and sent_cycle < cycle:
            if not (count := dispatch(cycle)):
                stopping.wait(EMPTY_REGISTRY_PAUSE)
                continue
            # Noted only once it is sent: a crash in between repeats the cycle rather than skips it.
            lease.hold(sent_cycle=cycle)
            print(f"dispatched cycle {cycle}: {count} endpoints")
        stopping.wait(min(RENEW_SECONDS, (cycle + 1) * CYCLE_SECONDS - time.time()))
    if lease.hold(seconds=0) is not None:
        print("gave up the lease")


if __name__ == "__main__":
    main()
