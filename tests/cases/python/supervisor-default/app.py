import json
import os
import signal
import time

import boto3

stop = []
signal.signal(signal.SIGTERM, lambda *_: stop.append(1))
sqs, url = boto3.client("sqs", endpoint_url=os.environ["ENDPOINT"]), os.environ["QUEUE_URL"]
while not stop:
    for m in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=2).get("Messages", []):
        time.sleep(12)
        print("stored", json.loads(m["Body"])["id"])
        sqs.delete_message(QueueUrl=url, ReceiptHandle=m["ReceiptHandle"])
