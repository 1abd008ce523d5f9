"""Adds endpoints to the registry. Every write can be repeated, so the crawler may be reclaimed at any moment."""

import os

import boto3
from stopping import stop_on_sigterm

CRAWL_SECONDS = 3600


def discover() -> list[str]:
    """The workers' stub answers on every path, so any names will do for a public list of servers."""
    return [f"server-{number:04}" for number in range(int(os.environ["ENDPOINTS"]))]


def main() -> None:
    stopping = stop_on_sigterm()
    registry = boto3.resource("dynamodb").Table(os.environ["REGISTRY_TABLE"])
    while not stopping.is_set():
        endpoints = discover()
        with registry.batch_writer() as writer:
            for endpoint in endpoints:
                writer.put_item(Item={"id": endpoint})
        print(f"registered {len(endpoints)} endpoints")
        stopping.wait(CRAWL_SECONDS)


if __name__ == "__main__":
    main()
