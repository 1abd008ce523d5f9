"""The same workers must get the same verdicts on every runtime and backend."""

import pytest

from spotdrill.backend.embedded import EmbeddedBackend
from tests.docker.hosting import in_loop
from tests.support import WORKERS

IN_DOCKER = {"marks": pytest.mark.docker}
STAGES = [
    pytest.param("process", "embedded"),
    pytest.param("process", "localstack", **IN_DOCKER),
    pytest.param("docker", "embedded", **IN_DOCKER),
    pytest.param("docker", "localstack", **IN_DOCKER),
]

# One run for each stage, since LocalStack takes seconds to start. Each case swaps in its own worker.
CASES = {
    "hands-back": ({"at": "received", "do": "interrupt"}, {}, set()),
    "is-killed": ({"at": "deleting", "do": "kill"}, {}, set()),
    "writes-to-s3": (
        {"at": "written", "do": "kill"},
        {"worker": {"env": {"BUCKET": "${results.name}"}}, "done": {"writes": {"s3": "results"}}},
        set(),
    ),
    "keeps-order": ({"at": "working", "do": "kill"}, {"queue": {"fifo": True}}, set()),
    "deletes-first": ({"at": "deleted", "do": "kill"}, {"worker": {"env": {"BUG": "deletes-first"}}}, {"lost"}),
    "quits": ({"at": "polling", "do": "interrupt"}, {"worker": {"env": {"BUG": "quits"}}}, {"abandoned-poll"}),
    "stops-listening": (
        {"at": "polling", "do": "interrupt"},
        {"worker": {"env": {"BUG": "stops-listening"}}},
        {"abandoned-poll"},
    ),
    "drops-the-reply": ({"at": "polling", "do": "interrupt"}, {"worker": {"env": {"BUG": "drops"}}}, {"stranded"}),
    "is-deaf": ({"at": "working", "do": "interrupt"}, {"worker": {"env": {"BUG": "deaf"}}}, {"killed"}),
}

WORKER = """
import json, os, select, signal, time
import boto3

bug, stopping = os.environ.get("BUG"), []
if bug != "deaf":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0) if bug == "quits" else stopping.append(True))
if bug == "stops-listening":  # its poll is answered while it is still on its way out
    sockets = lambda: [int(fd) for fd in os.listdir("/dev/fd") if "socket:" in os.path.realpath(f"/dev/fd/{fd}")]
    signal.signal(signal.SIGTERM, lambda *_: [select.select(sockets(), [], []), os._exit(0)])
sqs, url = boto3.client("sqs"), os.environ["QUEUE_URL"]
while not stopping:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=5).get("Messages", []):
        job, receipt = json.loads(message["Body"])["id"], {"QueueUrl": url, "ReceiptHandle": message["ReceiptHandle"]}
        if bug == "drops" and stopping:
            break
        if bug == "deletes-first":
            sqs.delete_message(**receipt)
        time.sleep(0.3)
        if "BUCKET" in os.environ:
            boto3.client("s3").put_object(Bucket=os.environ["BUCKET"], Key=job, Body=b"done")
        print("stored", job)
        sqs.delete_message(**receipt)
"""


def write_testbed(spotdrill):
    spotdrill.write("worker.py", WORKER)
    spotdrill.write("Dockerfile", (WORKERS / "minimal" / "Dockerfile").read_text())
    testbed = {"worker": {"command": "${python} worker.py"}, "jobs": {"count": 2, "max_duration": 5}}
    spotdrill.write("spotdrill.yaml", testbed | {"queue": {"visibility_timeout": 90}, "done": {"log": "^stored "}})
    for name, (step, overrides, _) in CASES.items():
        spotdrill.write(f"scenarios/{name}.yaml", {"steps": [step], **overrides})


@pytest.mark.parametrize(("runtime", "backend"), STAGES)
def test_verdicts_do_not_depend_on_the_stage(spotdrill, runtime, backend):
    write_testbed(spotdrill)
    outcome = spotdrill("run", *CASES, "--runtime", runtime, "--backend", backend)
    assert outcome.status == 1
    for name, (_, _, failures) in CASES.items():
        scenario = outcome.scenario(name)
        found = {it["kind"] for it in scenario["findings"] if it["severity"] == "fail"}
        assert (name, scenario["verdict"], found) == (name, "fail" if failures else "pass", failures)
    (began,) = outcome.events("quits", "began")
    assert (began["runtime"], began["backend"]) == (runtime, backend)


@in_loop
async def test_emulator_that_the_team_runs_is_used_and_left_running(spotdrill):
    write_testbed(spotdrill)
    with EmbeddedBackend() as theirs:
        outcome = spotdrill("run", "writes-to-s3", "--backend", await theirs.url())
        await theirs.check()
    assert outcome.verdicts == {"writes-to-s3": "pass"}
    assert outcome.events("writes-to-s3", "began")[0]["backend"] == "url"


@pytest.mark.parametrize(
    ("testbed", "flags", "message"),
    [
        ({"worker": {"image": "a"}}, ["--runtime", "process"], "worker has no `command`. Leave out --runtime"),
        ({"worker": {"command": "a", "entry_point": "b"}}, [], "Give the worker an `image` or a `build`"),
        ({"worker": {"command": "a"}}, ["--backend", "moto"], "Use embedded, localstack or a URL"),
    ],
)
def test_stage_that_cannot_run_the_testbed_is_refused(spotdrill, testbed, flags, message):
    spotdrill.write("spotdrill.yaml", testbed)
    outcome = spotdrill("run", "clean", *flags)
    assert outcome.status == 2
    assert message in outcome.output
