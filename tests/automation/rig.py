"""Automation on inert tasks, in this process: real handlers and a real gateway, without the command's start-up."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml

from spotdrill.simulate.comparison import Comparison
from spotdrill.simulate.outcome import Outcome
from spotdrill.simulate.plans import read_plans
from tests.support import read_events

START = "2025-04-01T10:00:00+00:00"
EPOCH = 1743501600
ONCE = "at(2025-04-01T10:01:00)"  # so a target is reached at 60.5 s
SERVICES = {"cluster": {"name": "main"}, "queues": {}, "services": {"app": {}}}


@dataclass
class Simulated:
    outcome: Outcome
    folder: Path

    def events(self, kind=None):
        return read_events(self.folder / "events.jsonl", kind)

    @property
    def codes(self):
        return {finding.code for finding in self.outcome.findings}

    @property
    def posts(self):
        return [json.loads(event["text"]) for event in self.events("webhook-posted")]


def simulate(folder, testbed, files=None, seed=1, **scenario):
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    (folder / "spotdrill.yaml").write_text(yaml.safe_dump(SERVICES | testbed, sort_keys=False))
    (folder / "case.yaml").write_text(yaml.safe_dump({"start": START, "duration": "10m"} | scenario, sort_keys=False))
    plans = read_plans([folder / "spotdrill.yaml"], [str(folder / "case.yaml")])
    [outcome] = Comparison(plans, seed, tries_assumptions=False).run(folder / "out", lambda run: "").outcomes
    return Simulated(outcome, folder / "out" / "case" / "spotdrill.yaml")


def function(handler="index.handler", **settings):
    return {"handler": handler, "timeout": "5m", "env": {"WEBHOOK": "${webhook.url}"}} | settings


def invoked_once(settings=None, **automation):
    schedule = {"expression": ONCE, "target": {"function": "f", "input": {"n": 1}}}
    return {"automation": {"functions": {"f": function(**settings or {})}, "schedules": {"s": schedule}} | automation}


def python(body):
    """A handler's file, with `post` for what it wants to tell the test."""
    head = """
        import json, os, time, urllib.request

        def post(value):
            urllib.request.urlopen(os.environ["WEBHOOK"], json.dumps(value, default=str).encode()).close()
    """
    return {"index.py": textwrap.dedent(head) + textwrap.dedent(body)}


ECHO = python("def handler(event, context):\n    post(event)\n    return event")
