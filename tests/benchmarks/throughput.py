"""The gateway, with its history on, against LocalStack called directly: `python -m tests.benchmarks.throughput`.

With an empty queue a message is gone before the backend is told of it. With a backlog each one goes through it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.measure import scratch
from tests.gateway.rig import open_engine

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


def direct(url, clients, depth):
    env = {"PATH": os.environ["PATH"], "AWS_ENDPOINT_URL": url}
    return rate_in(subprocess.check_output([sys.executable, CLIENT, str(clients), str(depth)], env=env, text=True))


def main():
    with open_engine("localstack") as engine:
        url = engine.run(engine.backend.url())
        for clients, depth in ((1, 0), (8, 0), (1, 1000), (8, 1000)):
            theirs, ours = direct(url, clients, depth), through_the_gateway(clients, depth)
            print(
                f"{clients} clients, backlog {depth}: the gateway {ours:.0f} cycles/s, "
                f"LocalStack {theirs:.0f}: {ours / theirs:.1f} times",
                flush=True,
            )


if __name__ == "__main__":
    main()
