"""The standard suite learns the worker's calls, and tries each."""

import json
import signal

import pytest

from spotdrill.load.suite import STANDARD
from tests.run.workers import run_steps, write_testbed
from tests.support import WORKERS, wait_until

STORES = """
def db(action, **params):
    headers = {"X-Amz-Target": f"DynamoDB_20120810.{action}", "Authorization": "a/b/c/dynamodb/aws4_request"}
    headers["Content-Type"] = "application/x-amz-json-1.0"
    request = urllib.request.Request(os.environ["AWS_ENDPOINT_URL"], json.dumps(params).encode(), headers)
    return json.load(urllib.request.urlopen(request))

def put(message, **params):
    db("PutItem", TableName="rows", Item={"id": {"S": job(message)}}, **params)
"""
TABLE = {"resources": {"tables": {"rows": "id"}}}


def test_shards_learn_each_call_once_between_them(spotdrill):
    code = """
def act(message):
    put(message, ConditionExpression="attribute_not_exists(done)")
    for _ in range(3):
        put(message)
    handle(message, 0.05)
serve(act, wait=20)
"""
    write_testbed(spotdrill, STORES + code, jobs={"count": 2, "max_duration": 1}, allow=["crashed"], **TABLE)
    assert [spotdrill("run", "--shard", f"{shard}/2", "--out", shard).status for shard in (1, 2)] == [0, 0]
    whole = spotdrill("check", 1, 2, "--out", "spotdrill-out")
    learned = {name: verdict for name, verdict in whole.verdicts.items() if name.split()[0] not in STANDARD}
    puts = ("PutItem-rows", "PutItem-rows-2", "PutItem-rows-4")  # the claim, then the first and last of the others
    expected = [f"{verb}-{put}" for put in puts for verb in ("kill", "interrupt", "refuse", "late", "lose")]
    expected += [f"{verb}-DeleteMessage" for verb in ("refuse", "late", "lose")]
    expected += ["refuse-ReceiveMessage", "interrupt-received-2"]
    expected += ["kill-PutItem-rows-draining", "kill-DeleteMessage-draining"]
    assert learned == dict.fromkeys(expected, "pass")
    assert (whole.status, {kind for kind, _ in whole.findings("warn")}) == (0, {"crashed"})  # it has no retries


def test_worker_that_dies_of_a_refused_call_and_loses_nothing_gets_a_warning(spotdrill):
    write_testbed(spotdrill)
    outcome = spotdrill("run", "refuse-DeleteMessage")
    assert (outcome.status, outcome.findings("warn")) == (0, {("crashed", "call-error-unhandled")})


def test_run_that_is_killed_before_it_has_learned_is_no_pass(spotdrill):
    write_testbed(spotdrill)
    assert spotdrill("run", "refuse-DeleteMessage").status == 0
    manifest = json.loads((spotdrill.out / "run.json").read_text())
    with spotdrill.start("run", "refuse-DeleteMessage", "--out", "cut") as process:
        wait_until((spotdrill.folder / "cut/clean/history.jsonl").exists)
        process.send_signal(signal.SIGKILL)
    early = json.loads((spotdrill.folder / "cut/run.json").read_text())
    assert (early["scenarios"], manifest["scenarios"]) == (["clean"], ["clean", "refuse-DeleteMessage"])
    spotdrill.write("spotdrill-out/run.json", json.dumps(early))  # as if `clean` had just passed
    checked = spotdrill("check")
    assert (checked.status, "cut short before it had tried the calls" in checked.output) == (3, True)


def test_learned_name_that_matches_no_call_is_refused(spotdrill):
    write_testbed(spotdrill)
    outcome = spotdrill("run", "refuse-DeleteMessages")
    assert (outcome.status, "Use `refuse-DeleteMessage`" in outcome.output) == (2, True)


def test_quick_pass_says_what_it_did_not_try(spotdrill):
    write_testbed(spotdrill)
    outcome = spotdrill("run", "--quick")
    assert (outcome.status, len(outcome.verdicts), "Not tried by --quick" in outcome.output) == (0, 9, True)


def test_refusal_outlasts_the_workers_own_retries(spotdrill):
    code = """
def act(message):
    for _ in range(4):
        try:
            put(message)
            break
        except OSError:
            time.sleep(0.05)
    delete(message)
serve(act)
"""
    write_testbed(spotdrill, STORES + code, done={"writes": {"dynamodb": "rows"}}, jobs={"max_duration": 1})
    outcome = run_steps(spotdrill, {"do": {"call-error": "dynamodb"}})
    assert outcome.findings() == {("lost", "error-acknowledged")}
    assert len(outcome.events("steps", "fault-fired")) == 4


def test_lost_reply_shows_a_retry_that_meets_its_own_claim(spotdrill):
    code = """
def act(message):
    for _ in range(2):
        try:
            put(message, ConditionExpression="attribute_not_exists(id)")
            return handle(message)
        except urllib.error.HTTPError:
            return delete(message)
        except OSError:
            continue
serve(act)
"""
    write_testbed(spotdrill, STORES + code, jobs={"max_duration": 1}, **TABLE)
    outcome = spotdrill("run", "lose-PutItem-rows")
    assert outcome.findings() == {("lost", "own-claim")}
    assert "calls PutItem, and is refused: ConditionalCheckFailedException" in outcome.output


def test_loop_that_dies_of_a_refused_receive_is_named(spotdrill):
    code = "threading.Thread(target=serve).start(); threading.Event().wait()"
    write_testbed(spotdrill, code, queue={"visibility_timeout": 2}, jobs={"max_duration": 1})
    assert spotdrill("run", "refuse-ReceiveMessage").findings() == {("unfinished", "loop-died")}


PREFETCHES = """
buffer = []
def poll():
    while not stopping:
        buffer.extend(receive(wait=1))
poller = threading.Thread(target=poll)
poller.start()
stops_at = None
while not stops_at or time.monotonic() < stops_at:
    stops_at = stops_at or (bool(stopping) and time.monotonic() + 1.5)
    handle(buffer.pop(0), 0.05) if buffer else time.sleep(0.05)
poller.join()
"""


@pytest.mark.parametrize(
    ("ending", "findings"),
    [("", {("stranded", "prefetch-abandoned")}), ("[set_visibility(left, 0) for left in buffer]", set())],
)
def test_reply_comes_late_in_the_drain_even_with_short_polls(spotdrill, ending, findings):
    write_testbed(spotdrill, PREFETCHES + ending)
    assert spotdrill("run", "interrupt-polling-late").findings() == findings


def test_job_that_is_redone_after_a_kill_is_progress(spotdrill):
    code = """
def act(message):
    set_visibility(message, 1)
    for _ in range(5):
        time.sleep(0.4)
        set_visibility(message, 1)
    handle(message, 0)
serve(act)
"""
    write_testbed(spotdrill, code, queue={"visibility_timeout": 1}, jobs={"count": 2, "max_duration": 2.5})
    assert spotdrill("run", "kill-deleting").status == 0


def test_optional_step_that_never_lands_is_skipped(spotdrill):
    write_testbed(spotdrill)
    steps = spotdrill.write("steps.yaml", {"steps": [{"do": {"call-error": "s3"}, "optional": True}]})
    assert spotdrill("run", "clean", steps).verdicts == {"clean": "pass", "steps": "skipped"}


CATCHES = {
    "batch-deleted-early": "interrupt-POST-results",
    "deletes-unflushed": "interrupt-received-3",
    "error-acknowledged": "refuse-POST-results",
    "gives-up-early": "kill-twice",
    "heartbeat-stops-early": "interrupt-working",
    "requeue-by-copy": "kill-DeleteMessage-draining",
    "stale-claim": "kill-PutItem-seen",
}


@pytest.mark.parametrize("worker", CATCHES)
def test_a_scenario_of_the_standard_suite_catches_each_subtle_worker(spotdrill, worker):
    outcome = spotdrill("run", CATCHES[worker], "-f", WORKERS / f"subtle/{worker}.yaml")
    assert (outcome.status, {code for _, code in outcome.findings("fail")}) == (1, {worker})
