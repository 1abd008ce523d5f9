"""Cycles of send, receive and delete through the gateway: `python -m tests.benchmarks.throughput`."""

import re
from pathlib import Path

from tests.benchmarks.measure import scratch

CLIENT = Path(__file__).with_name("light_client.py")


def rate_in(output):
    return float(re.search(r"^rate (.*)", output, re.MULTILINE)[1])


def through_the_gateway(clients, depth):
    with scratch() as command:
        worker = {"command": ["${python}", str(CLIENT), clients, depth]}
        testbed = {"worker": worker, "jobs": {"count": 0}, "done": {"log": "^stored "}}
        command.write("spotdrill.yaml", testbed)
        scenario = {"steps": [{"at": "polling", "do": {"send": 1}}]}  # the queue is first found empty after the cycles
        with command.start("run", command.write("cycles.yaml", scenario)) as process:
            output, _ = process.communicate()
        assert process.returncode == 0, output
        return rate_in((command.out / "cycles/logs/worker-1.log").read_text())


def main():
    for clients, depth in ((1, 0), (8, 0), (1, 1000), (8, 1000)):
        print(f"{clients} clients, backlog {depth}: {through_the_gateway(clients, depth):.0f} cycles/s", flush=True)


if __name__ == "__main__":
    main()
