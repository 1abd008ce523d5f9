"""The fleet's worker as it was published. The numbers are those of the faults in README.md."""

import json
import os
import time
import urllib.request

from fleet_worker import FleetWorker, serve
from worker import DRAIN_SECONDS, METADATA_SECONDS, POLL_SECONDS, log


class PublishedWorker(FleetWorker):
    is_busy = False

    def stop(self, *_: object) -> None:
        self.shut_down("SIGTERM")

    def watch_metadata(self, uri: str) -> None:
        while True:
            with urllib.request.urlopen(f"{uri}/task", timeout=2) as reply:
                task = json.load(reply)
            # Fault 6: the agent never reports DEACTIVATING.
            if task["DesiredStatus"] == "STOPPED" or task["KnownStatus"] == "DEACTIVATING":
                self.shut_down(f"the metadata (KnownStatus {task['KnownStatus']})")
                return
            time.sleep(METADATA_SECONDS)

    def shut_down(self, trigger: str) -> None:
        # Fault 6: nothing asks whether the other trigger came first.
        log.info("shutdown started by %s", trigger)
        if not self.is_busy:
            os._exit(0)  # Fault 1: the long poll is still open.
        # Fault 2: the drain is as long as the visibility timeout, which began earlier.
        self.drain_ends = self.drain_ends or time.monotonic() + DRAIN_SECONDS

    def run(self) -> None:
        # Fault 3: nothing catches what a bad message or a failed write raises.
        while self.drain_ends is None:
            reply = self.sqs.receive_message(QueueUrl=self.queue_url, WaitTimeSeconds=POLL_SECONDS)
            for message in reply.get("Messages", []):
                self.is_busy = True
                receipt = {"QueueUrl": self.queue_url, "ReceiptHandle": message["ReceiptHandle"]}
                if self.probe_batch(json.loads(message["Body"])["items"]):
                    self.sqs.delete_message(**receipt)
                else:
                    self.sqs.change_message_visibility(**receipt, VisibilityTimeout=0)
                self.is_busy = False

    def write_with_retries(self, results: list[dict[str, object]]) -> None:
        self.write(results)


if __name__ == "__main__":
    serve(PublishedWorker)
