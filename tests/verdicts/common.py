"""What several of these workers share."""

import json
import os
import signal
import sys
import threading
import time

import boto3

FIXED = os.environ.get("FIXED") == "1"
URL = os.environ["QUEUE_URL"]
sqs = boto3.client("sqs")
stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())


def poll(n=1, **more):
    return sqs.receive_message(QueueUrl=URL, MaxNumberOfMessages=n, WaitTimeSeconds=1, **more).get("Messages", [])


def hide(m, seconds):
    sqs.change_message_visibility(QueueUrl=URL, ReceiptHandle=m["ReceiptHandle"], VisibilityTimeout=seconds)


def delete(m):
    sqs.delete_message(QueueUrl=URL, ReceiptHandle=m["ReceiptHandle"])


def work(m, seconds=0.2):
    job = json.loads(m["Body"])["id"]
    time.sleep(seconds)
    sys.stdout.write(f"stored {job}\n")
