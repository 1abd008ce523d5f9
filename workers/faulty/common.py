"""What the faulty workers share, so that each shows only its mistake."""

import json
import os
import signal
import time

import boto3

sqs, url = boto3.client("sqs"), os.environ["QUEUE_URL"]


def on_sigterm(act):
    signal.signal(signal.SIGTERM, lambda *_: act())


def stop_flag():
    """A list that stops being empty at SIGTERM."""
    stopping = []
    on_sigterm(lambda: stopping.append(True))
    return stopping


def receive(count=1, wait=5):
    reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=count, WaitTimeSeconds=wait, AttributeNames=["All"])
    return reply.get("Messages", [])


def job_id(message):
    return json.loads(message["Body"])["id"]


def work(message, seconds=0.3):
    time.sleep(seconds)
    print("stored", job_id(message))


def delete(message):
    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])


def set_visibility(message, seconds):
    sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds)


def release(message):
    set_visibility(message, 0)
