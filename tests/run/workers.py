"""Small workers for tests. They call SQS with the standard library, which starts ten times faster than boto3."""

import textwrap

PRELUDE = """
import json, os, signal, subprocess, sys, threading, time, urllib.request

def sqs(action, **params):
    request = urllib.request.Request(
        os.environ["AWS_ENDPOINT_URL"],
        json.dumps({"QueueUrl": os.environ["QUEUE_URL"], **params}).encode(),
        {"X-Amz-Target": f"AmazonSQS.{action}"},
    )
    return json.load(urllib.request.urlopen(request))

def receive(count=1, wait=2):
    return sqs("ReceiveMessage", MaxNumberOfMessages=count, WaitTimeSeconds=wait).get("Messages", [])

def job(message):
    return json.loads(message["Body"])["id"]

def delete(message):
    sqs("DeleteMessage", ReceiptHandle=message["ReceiptHandle"])

def set_visibility(message, seconds):
    sqs("ChangeMessageVisibility", ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds)

def handle(message, seconds=0.2):
    time.sleep(seconds)
    print("stored", job(message))
    delete(message)

stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))

def serve(act=handle, **poll):
    while not stopping:
        for message in receive(**poll):
            act(message)
"""
SHARES_ITS_FOLDER = {"volumes": ["./:/shared"]}  # for a worker and its test to leave files for each other


def write_testbed(spotdrill, code="serve()", worker=None, **settings):
    """`code` follows the prelude. A setting of None is left out."""
    spotdrill.write("worker.py", PRELUDE + textwrap.dedent(code))
    testbed = {
        "worker": {"command": ["${python}", "worker.py"], "stop_timeout": 115} | (worker or {}),
        "queue": {"visibility_timeout": 90, "max_receive_count": 5},
        "jobs": {"count": 2},
        "done": {"log": "^stored "},
    } | settings
    return spotdrill.write("spotdrill.yaml", {key: value for key, value in testbed.items() if value is not None})


def run_steps(spotdrill, *steps, **scenario):
    return spotdrill("run", spotdrill.write("steps.yaml", {"steps": list(steps), **scenario}))
