"""The fleet's worker: the corrected probe worker of ../probe, writing one object for each batch."""

import json
import logging
import os
import signal
import threading
import time
import uuid

import mcp_stub
from botocore.exceptions import BotoCoreError, ClientError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential
from worker import Worker, log


class FleetWorker(Worker):
    def stop(self, *signal_arguments: object) -> None:
        is_first = self.drain_ends is None
        super().stop()  # before the log, which fails if the signal interrupted another line
        if is_first:
            log.info("shutdown started by %s", "SIGTERM" if signal_arguments else "the metadata")

    def probe_batch(self, slugs: list[str]) -> bool:
        self.results: list[dict[str, object]] = []
        self.expected, self.lock = len(slugs), threading.Lock()
        return super().probe_batch(slugs)

    def store(self, slug: str, result: dict[str, object]) -> None:
        """The last probe to finish writes for all, so that the drain's deadline covers the write too."""
        with self.lock:
            self.results.append({"slug": slug, "at": time.time(), **result})
            is_last = len(self.results) == self.expected
        if is_last:
            self.write_with_retries(self.results)

    @retry(
        retry=retry_if_exception_type((BotoCoreError, ClientError)),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.2),
        reraise=True,
    )
    def write_with_retries(self, results: list[dict[str, object]]) -> None:
        self.write(results)

    def write(self, results: list[dict[str, object]]) -> None:
        """Keys sort by time, and none is ever replaced: dropping duplicates is the reader's job."""
        key = f"{int(time.time())}-{uuid.uuid4()}.json"
        self.s3.put_object(Bucket=self.bucket, Key=key, Body=json.dumps(results))


def serve(kind: type[FleetWorker]) -> None:
    logging.basicConfig(format="%(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    mcp_stub.LATENCY_SECONDS = float(os.environ.get("PROBE_SECONDS", mcp_stub.LATENCY_SECONDS))
    worker = kind(os.environ["QUEUE_URL"], os.environ["RESULTS_BUCKET"], mcp_stub.serve())
    signal.signal(signal.SIGTERM, worker.stop)
    metadata = os.environ["ECS_CONTAINER_METADATA_URI_V4"]
    threading.Thread(target=worker.watch_metadata, args=[metadata], daemon=True).start()
    worker.run()


if __name__ == "__main__":
    serve(FleetWorker)
