"""Reads results, and keeps one for each endpoint and time window."""

import json
import os
import time
from collections import defaultdict

import boto3
from stopping import stop_on_sigterm

WINDOW_SECONDS = float(os.environ.get("WINDOW_SECONDS", 60))
READ_SECONDS = float(os.environ.get("READ_SECONDS", 15))
LOOK_BACK_SECONDS = 300  # a write that was retried can land well after the time in its key


class Reader:
    def __init__(self, bucket: str) -> None:
        self.s3, self.bucket = boto3.client("s3"), bucket
        self.read: set[str] = set()
        self.windows: defaultdict[int, set[str]] = defaultdict(set)

    def catch_up(self) -> tuple[int, int]:
        """Returns how many new results it kept, and how many it dropped."""
        since = time.time() - LOOK_BACK_SECONDS
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, StartAfter=str(int(since)))
        keys = {entry["Key"] for page in pages for entry in page.get("Contents", [])}
        bodies = (self.s3.get_object(Bucket=self.bucket, Key=key)["Body"] for key in sorted(keys - self.read))
        verdicts = [self.is_first(result) for body in bodies for result in json.load(body)]
        self.read = keys
        for window in [window for window in self.windows if (window + 2) * WINDOW_SECONDS < since]:
            del self.windows[window]
        return sum(verdicts), len(verdicts) - sum(verdicts)

    def is_first(self, result: dict) -> bool:
        endpoint, seen = result["slug"].partition("/")[0], self.windows[int(result["at"] // WINDOW_SECONDS)]
        is_first = endpoint not in seen
        seen.add(endpoint)
        return is_first


def main() -> None:
    stopping, reader = stop_on_sigterm(), Reader(os.environ["RESULTS_BUCKET"])
    is_last = False
    while not is_last:
        is_last = stopping.wait(READ_SECONDS)
        kept, dropped = reader.catch_up()
        if kept or dropped:
            print(f"kept {kept} results, dropped {dropped} duplicates")


if __name__ == "__main__":
    main()
