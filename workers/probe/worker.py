"""The probe worker, corrected for Fargate Spot.

Each message is a batch of endpoint slugs. The worker probes them, writes every result, and only then deletes the
message: a duplicate is accepted, a gap is not.
"""

import json
import logging
import os
import signal
import threading
import time
import urllib.request
from multiprocessing.pool import ThreadPool

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from probe import probe
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

CONCURRENCY = 20
POLL_SECONDS = 5
METADATA_SECONDS = 5
WINDOW_SECONDS = 60
# Longer than a healthy batch, and far short of the visibility timeout, which began before the signal did.
DRAIN_SECONDS = float(os.environ.get("DRAIN_SECONDS", 20))

log = logging.getLogger("probe")


class Worker:
    def __init__(self, queue_url: str, bucket: str, endpoints_url: str) -> None:
        self.queue_url, self.bucket, self.endpoints_url = queue_url, bucket, endpoints_url
        self.drain_ends: float | None = None
        self.sqs = boto3.client("sqs")
        self.s3 = boto3.client("s3", config=Config(max_pool_connections=CONCURRENCY))
        self.pool = ThreadPool(CONCURRENCY)  # its threads do not delay the exit, as an executor's would

    def stop(self, *_: object) -> None:
        """The signal and the metadata both lead here, and only the first counts."""
        self.drain_ends = self.drain_ends or time.monotonic() + DRAIN_SECONDS

    def watch_metadata(self, uri: str) -> None:
        while self.drain_ends is None:
            try:
                with urllib.request.urlopen(f"{uri}/task", timeout=2) as reply:
                    if json.load(reply)["DesiredStatus"] == "STOPPED":
                        self.stop()
            except (OSError, ValueError) as error:
                log.warning("the task metadata cannot be read: %s", error)
            time.sleep(METADATA_SECONDS)

    def run(self) -> None:
        # A poll is never cut short: SQS would keep it open, and hide the next message for nobody.
        while self.drain_ends is None:
            try:
                reply = self.sqs.receive_message(QueueUrl=self.queue_url, WaitTimeSeconds=POLL_SECONDS)
                for message in reply.get("Messages", []):
                    self.handle(message)
            except (BotoCoreError, ClientError) as error:
                log.warning("SQS failed: %s", error)
                time.sleep(1)
        log.info("drained")

    def handle(self, message: dict[str, str]) -> None:
        receipt = {"QueueUrl": self.queue_url, "ReceiptHandle": message["ReceiptHandle"]}
        try:
            finished = self.probe_batch(json.loads(message["Body"])["items"])
        except Exception as error:  # one bad message or write must not end the task
            log.error("leaving %s to be received again: %r", message["MessageId"], error)
            return
        if finished:
            self.sqs.delete_message(**receipt)
        else:
            log.warning("releasing %s, which outlasted the drain", message["MessageId"])
            self.sqs.change_message_visibility(**receipt, VisibilityTimeout=0)

    def probe_batch(self, slugs: list[str]) -> bool:
        batch = self.pool.map_async(lambda slug: self.store(slug, probe(f"{self.endpoints_url}/{slug}")), slugs, 1)
        while not batch.ready():
            if self.drain_ends is not None and time.monotonic() > self.drain_ends:
                return False
            batch.wait(0.1)
        batch.get()
        log.info("probed %d endpoints", len(slugs))
        return True

    @retry(
        retry=retry_if_exception_type((BotoCoreError, ClientError)),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.2),
        reraise=True,
    )
    def store(self, slug: str, result: dict[str, object]) -> None:
        """A second result for one endpoint and window replaces the first."""
        window = int(time.time()) // WINDOW_SECONDS
        self.s3.put_object(Bucket=self.bucket, Key=f"{slug}/{window}.json", Body=json.dumps(result))


def main() -> None:
    logging.basicConfig(format="%(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    if not (endpoints_url := os.environ.get("ENDPOINTS_URL")):
        from mcp_stub import serve

        endpoints_url = serve()
    worker = Worker(os.environ["QUEUE_URL"], os.environ["RESULTS_BUCKET"], endpoints_url)
    signal.signal(signal.SIGTERM, worker.stop)
    if uri := os.environ.get("ECS_CONTAINER_METADATA_URI_V4"):
        threading.Thread(target=worker.watch_metadata, args=[uri], daemon=True).start()
    worker.run()


if __name__ == "__main__":
    main()
