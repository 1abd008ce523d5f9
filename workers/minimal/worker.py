"""The smallest worker that is right: it lets its poll return, finishes its job, and deletes last."""

import json
import os
import signal
import time

import boto3

stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
sqs, url = boto3.client("sqs"), os.environ["QUEUE_URL"]

while not stopping:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=5).get("Messages", []):
        time.sleep(0.3)
        print("stored", json.loads(message["Body"])["id"])
        sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
