"""A batch worker on boto3. On SIGTERM it lets its poll return, finishes the job in hand and releases the rest."""

import json
import os
import signal
import time
import traceback

import boto3

QUEUE_URL = os.environ["QUEUE_URL"]
sqs = boto3.client("sqs")
stopping = False


def stop(*_):
    global stopping
    stopping = True  # only a flag: raising here would abandon the open poll


def store(job):
    time.sleep(0.3)
    print("stored", job["id"], flush=True)


signal.signal(signal.SIGTERM, stop)
while not stopping:
    reply = sqs.receive_message(QueueUrl=QUEUE_URL, MaxNumberOfMessages=10, WaitTimeSeconds=5)
    for message in reply.get("Messages", []):
        handle = {"QueueUrl": QUEUE_URL, "ReceiptHandle": message["ReceiptHandle"]}
        if stopping:
            sqs.change_message_visibility(**handle, VisibilityTimeout=0)
            continue
        try:
            store(json.loads(message["Body"]))
        except Exception:
            traceback.print_exc()  # it comes back after the visibility timeout, and ends in the dead-letter queue
        else:
            sqs.delete_message(**handle)
