"""A worker with no imports to wait for. Its argument names its mistake."""

import json
import os
import signal
import socket
import sys
import time

MISTAKE, QUEUE = sys.argv[1], os.environ["QUEUE_URL"]
HOST, PORT = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://").split(":")
stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))


def call(action, **params):
    body = json.dumps({"QueueUrl": QUEUE, **params})
    head = f"POST / HTTP/1.0\r\nX-Amz-Target: AmazonSQS.{action}\r\nContent-Length: {len(body)}\r\n"
    for _ in range(3):
        with socket.create_connection((HOST, int(PORT))) as connection:
            connection.sendall(f"{head}Content-Type: application/x-amz-json-1.0\r\n\r\n{body}".encode())
            status, _, reply = connection.makefile("rb").read().partition(b"\r\n\r\n")
        if b" 200 " in status:
            return json.loads(reply)
    raise OSError(status)


def is_first_ever():
    try:
        os.mkdir("first")
    except FileExistsError:
        return False
    return True


if MISTAKE == "needs-secret" and os.environ["TOKEN"] != "hunter2-hunter2":
    sys.exit("the token is wrong")
while not stopping:
    for message in call("ReceiveMessage", WaitTimeSeconds=1, AttributeNames=["All"]).get("Messages", []):
        receives, handle = int(message["Attributes"]["ApproximateReceiveCount"]), message["ReceiptHandle"]
        if MISTAKE == "beats-once" and is_first_ever():
            call("ChangeMessageVisibility", ReceiptHandle=handle, VisibilityTimeout=90)
        time.sleep(0.1)
        drops = {
            "drops-third": receives == 3,
            "drops-second": receives == 2,
            "needs-secret": receives == 2,
            "drops-once": MISTAKE == "drops-once" and receives == 2 and is_first_ever(),
        }
        if not drops.get(MISTAKE):
            print("stored", json.loads(message["Body"])["id"], flush=True)
        call("DeleteMessage", ReceiptHandle=handle)
