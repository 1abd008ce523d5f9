"""What tests share: the real command, and the machine's programs."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from tenacity import retry, retry_if_result, stop_after_delay, wait_fixed

ROOT = Path(__file__).resolve().parents[1]
WORKERS = ROOT / "workers"
SPOTDRILL = [sys.executable, "-m", "spotdrill"]


def require(condition, reason):
    """Skip on a laptop. In CI, where everything is installed, a skip would hide a broken set-up."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, seconds=120):
    waiting = retry(retry=retry_if_result(lambda it: not it), stop=stop_after_delay(seconds), wait=wait_fixed(0.02))
    return waiting(condition)()


def read_events(path, kind=None):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if kind in (None, event["event"])]


@dataclass
class Outcome:
    status: int
    output: str
    out: Path

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def verdicts(self):
        return {it["name"]: it["verdict"] for it in self.result["scenarios"]}

    def scenario(self, name):
        return next(it for it in self.result["scenarios"] if it["name"] == name)

    def findings(self, severity=None):
        """(kind, code) pairs, over all scenarios."""
        found = (finding for it in self.result["scenarios"] for finding in it["findings"])
        return {(it["kind"], it["code"]) for it in found if severity in (None, it["severity"])}

    def events(self, scenario, kind=None):
        return read_events(self.out / scenario / "history.jsonl", kind)


class Command:
    def __init__(self, folder, program=SPOTDRILL):
        self.program = program
        self.folder = folder
        self.out = folder / "spotdrill-out"

    def __call__(self, *args, env=None):
        with self.start(*args, env=env) as process:
            try:
                return self.finish(process)
            finally:
                process.kill()

    def start(self, *args, env=None):
        return subprocess.Popen(
            [*self.program, *map(str, args)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process):
        output, _ = process.communicate()
        print(output)  # pytest shows it if the test fails
        return Outcome(process.returncode, output, self.out)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path
