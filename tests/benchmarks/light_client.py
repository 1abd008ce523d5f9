"""Cycles of send, receive and delete, as fast as a server answers. It runs as a task."""

import http.client
import json
import multiprocessing
import os
import secrets
import sys
import time
from urllib.parse import urlsplit

SECONDS = 4
SIGNED = "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/sqs/aws4_request, SignedHeaders=host, Signature=0"


class Client:
    def __init__(self, url):
        self.url, self.connection = url, http.client.HTTPConnection(urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc)

    def call(self, action, **params):
        headers = {"X-Amz-Target": f"AmazonSQS.{action}", "Content-Type": "application/x-amz-json-1.0"}
        body = json.dumps({"QueueUrl": self.url, **params}).encode()
        self.connection.request("POST", "/", body, headers | {"Authorization": SIGNED})
        reply = self.connection.getresponse()
        assert reply.status == 200, reply.read()
        return json.loads(reply.read() or "{}")

    def send(self):
        self.call("SendMessage", MessageBody=f"job-{secrets.token_hex(4)}")

    def finish_one(self, wait=5):
        for message in self.call("ReceiveMessage", WaitTimeSeconds=wait).get("Messages", []):
            os.write(1, f"stored {message['Body']}\n".encode())
            self.call("DeleteMessage", ReceiptHandle=message["ReceiptHandle"])
            return True
        return False


def cycle(url):
    client, count, ends = Client(url), 0, time.monotonic() + SECONDS
    while time.monotonic() < ends:
        client.send()
        count += client.finish_one()
    return count


def main(clients, depth):
    url = os.environ["QUEUE_URL"]
    client = Client(url)
    for _ in range(depth):
        client.send()
    with multiprocessing.get_context("fork").Pool(clients) as pool:
        began = time.monotonic()
        cycles = sum(pool.map(cycle, [url] * clients, 1))
        seconds = time.monotonic() - began
    print("rate", cycles / seconds)
    client = Client(url)
    while "QUEUE_URL" in os.environ:  # a task goes on until the scenario ends
        client.finish_one()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
