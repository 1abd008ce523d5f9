"""Each fault lands where it is aimed, and one that does not land proves nothing."""

import pytest

from tests.run.workers import run_steps, write_testbed

POSTS_RESULTS = """
def post(message):
    urllib.request.urlopen(os.environ["RESULTS"], message["Body"].encode(), float(os.environ.get("TIMEOUT", 600)))

def careful(message):
    try:
        post(message)
    except OSError:
        return set_visibility(message, 0)
    delete(message)

def careless(message):
    try:
        post(message)
    except OSError:
        pass
    delete(message)
"""
HTTP = {"worker": {"env": {"RESULTS": "${results.url}"}}, "done": {"writes": {"http": "results"}}}


def kinds(outcome, scenario="steps"):
    return [event["event"] for event in outcome.events(scenario)]


def test_nth_arrival_is_the_one_hit_and_its_message_is_requeued(spotdrill):
    write_testbed(spotdrill, jobs={"count": 4})
    outcome = run_steps(spotdrill, {"at": "deleting", "nth": 3, "do": "kill"})
    deletes = [(it["task"], it["outcome"]) for it in outcome.events("steps", "deleted")]
    assert deletes[:3] == [("worker-1", "applied"), ("worker-1", "applied"), ("worker-1", "dropped")]
    assert outcome.events("steps", "task-ended")[0]["exit_code"] == 137
    result = outcome.scenario("steps")
    [requeue], [duplicate] = result["requeues"], result["findings"]
    assert (requeue["next_task"], requeue["released"], requeue["jobs"]) == ("worker-2", False, duplicate["jobs"])
    assert 60 < requeue["seconds"] < 120
    assert (outcome.status, duplicate["kind"], duplicate["severity"]) == (0, "duplicate", "note")


@pytest.mark.parametrize(("point", "duplicates"), [("writing", set()), ("written", {("duplicate", "at-least-once")})])
def test_kill_before_and_after_a_write(spotdrill, point, duplicates):
    write_testbed(spotdrill, POSTS_RESULTS + "serve(careful)", **HTTP)
    outcome = run_steps(spotdrill, {"at": point, "do": "kill"})
    assert (outcome.status, outcome.findings()) == (0, duplicates)


@pytest.mark.parametrize(("handler", "failures"), [("careful", set()), ("careless", {("lost", "error-acknowledged")})])
def test_write_error(spotdrill, handler, failures):
    write_testbed(spotdrill, POSTS_RESULTS + f"serve({handler})", jobs={"count": 2, "max_duration": 1}, **HTTP)
    outcome = run_steps(spotdrill, {"do": "write-error"})
    assert (outcome.status, outcome.findings("fail")) == (len(failures), failures)


@pytest.mark.parametrize("items", [None, 3])
@pytest.mark.parametrize(("waits", "failures"), [(True, set()), (False, {"lost"})])
def test_delete_that_does_not_wait_for_its_write_gets_there_first(spotdrill, items, waits, failures):
    code = f"""
def act(message):
    body = json.loads(message["Body"])
    *firsts, last = body.get("items") or [body["id"]]
    for id in firsts:
        post({{"Body": id}})
    (write := threading.Thread(target=post, args=[{{"Body": last}}])).start()
    if {waits}:
        write.join()
    delete(message)
serve(act)
"""
    write_testbed(spotdrill, POSTS_RESULTS + code, jobs={"count": 2, "items": items}, **HTTP)
    outcome = spotdrill("run", "kill-deleted")
    assert (outcome.status, {kind for kind, _ in outcome.findings("fail")}) == (len(failures), failures)


def test_stuck_job_finds_a_worker_with_no_release_code(spotdrill):
    write_testbed(
        spotdrill, POSTS_RESULTS + "serve(careful)", **HTTP | {"worker": HTTP["worker"] | {"stop_timeout": 2}}
    )
    assert ("killed", "drain-overruns") in spotdrill("run", "interrupt-stuck").findings("fail")


def test_a_delete_after_a_write_timed_out_is_blamed_on_that_write(spotdrill):
    worker = {"env": HTTP["worker"]["env"] | {"TIMEOUT": 3}}
    write_testbed(spotdrill, POSTS_RESULTS + "serve(careless)", **HTTP | {"worker": worker})
    outcome = spotdrill("run", "interrupt-stuck")
    assert outcome.findings("fail") == {("lost", "error-acknowledged")}
    assert "the store never answers" in outcome.output


@pytest.mark.parametrize(
    "steps",
    [
        [{"at": "received", "do": "write-error"}],
        [{"do": {"send": {"count": 1, "kind": "stuck"}}}, {"at": "working", "do": "interrupt"}],
    ],
    ids=["failed", "stalled"],
)
def test_a_write_that_goes_wrong_after_the_delete_is_not_blamed_for_it(spotdrill, steps):
    code = """
def hasty(message):
    delete(message)
    try:
        post(message)
    except OSError:
        pass
serve(hasty)
"""
    worker = {"env": HTTP["worker"]["env"] | {"TIMEOUT": 3}}
    write_testbed(spotdrill, POSTS_RESULTS + code, jobs={"max_duration": 1}, **HTTP | {"worker": worker})
    assert run_steps(spotdrill, *steps).findings("fail") == {("lost", "delete-before-work")}


@pytest.mark.parametrize(("ending", "failures"), [("set_visibility(message, 0)", set()), ("delete(message)", {"lost"})])
def test_slow_body_tests_the_release(spotdrill, ending, failures):
    code = f"""
    def act(message):
        if "slow" not in message["Body"]:
            return handle(message)
        while not stopping:
            time.sleep(0.02)
        {ending}
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"slow": '{"id": "${job.id}", "slow": true}'})
    outcome = spotdrill("run", "interrupt-stuck")
    assert (outcome.status, {kind for kind, _ in outcome.findings("fail")}) == (len(failures), failures)


def test_extending_and_releasing_are_points(spotdrill):
    code = """
    def act(message):
        set_visibility(message, 100)
        set_visibility(message, 0) if stopping else handle(message)
    serve(act)
    """
    write_testbed(spotdrill, code)
    outcome = run_steps(spotdrill, {"at": "extending", "do": "interrupt"}, {"at": "releasing", "do": "kill"})
    assert [it["point"] for it in outcome.events("steps", "fault-fired")] == ["extending", "releasing"]
    assert [it["releasing"] for it in outcome.events("steps", "visibility-changed")] == [False] * 3
    assert outcome.status == 0


def test_poll_that_the_gateway_held_is_not_new_work_after_notice(spotdrill):
    write_testbed(spotdrill, jobs={"count": 1})
    delay = {"do": {"sqs-error": {"kind": "delay", "on": "receive"}}}
    outcome = run_steps(spotdrill, delay, {"at": "starting", "do": "interrupt"})
    assert (outcome.status, outcome.findings()) == (0, set())


def test_instant_job_is_still_caught_at_work(spotdrill):
    write_testbed(spotdrill, "serve(lambda message: handle(message, 0))", jobs={"count": 1})
    outcome = spotdrill("run", "kill-working", "interrupt-working")
    assert outcome.status == 0
    assert outcome.scenario("kill-working")["requeues"][0]["next_task"] == "worker-2"


def test_signal_that_a_stalled_harness_sends_in_a_jobs_last_moment_is_sent_again(spotdrill):
    code = """
    def act(message):
        if not os.path.exists("stalled") and not stopping:
            open("stalled", "w").close()
            harness = int(open("harness").read())
            os.kill(harness, signal.SIGSTOP)
            time.sleep(0.5)
            was_in_time = bool(stopping)
            os.kill(harness, signal.SIGCONT)
            while not stopping:
                pass
            return os._exit(0) if was_in_time else handle(message, 0)
        signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
        os._exit(0) if stopping else handle(message, 1)
    serve(act)
    """
    write_testbed(spotdrill, code)
    process = spotdrill.start("run", "interrupt-working", env={"SPOTDRILL_NO_NAMESPACES": "1"})
    spotdrill.write("harness", str(process.pid))
    assert spotdrill.finish(process).findings("fail") == {("stranded", "exit-before-drain")}


@pytest.mark.parametrize(("act", "failures"), [("stopping or handle(it)", {"stranded"}), ("handle(it)", set())])
def test_short_poll_is_answered_late_in_the_drain_of_a_worker_that_hears_late(spotdrill, act, failures):
    code = f"""
    signal.signal(signal.SIGTERM, lambda *_: threading.Timer(0.5, stopping.append, [True]).start())
    serve(lambda it: {act}, wait=3)
    """
    write_testbed(spotdrill, code)
    assert {kind for kind, _ in spotdrill("run", "interrupt-polling-late").findings("fail")} == failures


POISON = {"queue": {"visibility_timeout": 1}, "jobs": {"count": 1, "poison": "not JSON", "max_duration": 1}}
LOOP_DIES = """
threading.Thread(target=serve).start()
time.sleep(99)
"""
BEATS_FOR_EVER = """
def beat(message, over):
    while not over.is_set():
        set_visibility(message, 3)
        over.wait(0.3)

def act(message):
    threading.Thread(target=beat, args=[message, over := threading.Event()]).start()
    print("stored", job(message))
    over.set()
    delete(message)

serve(lambda message: threading.Thread(target=act, args=[message]).start())
"""


@pytest.mark.parametrize(("code", "cause"), [(LOOP_DIES, "loop-died"), (BEATS_FOR_EVER, "heartbeat-outlives-job")])
def test_worker_that_is_stuck_on_poison_fails(spotdrill, code, cause):
    write_testbed(spotdrill, code, **POISON)
    outcome = spotdrill("run", "poison")
    assert (outcome.status, ("unfinished", cause) in outcome.findings("fail")) == (1, True)


def test_frozen_task_loses_its_lease_and_is_not_blamed(spotdrill):
    write_testbed(spotdrill, jobs={"count": 1}, service={"desired_count": 2})
    outcome = run_steps(spotdrill, {"at": "received", "do": {"freeze": {"for": "5m"}}})
    assert (outcome.status, outcome.findings()) == (0, {("duplicate", "at-least-once")})
    assert len({it["task"] for it in outcome.events("steps", "evidence")}) == 2


def test_metadata_flips_before_the_signal(spotdrill):
    code = """
    def watch():
        uri = os.environ["ECS_CONTAINER_METADATA_URI_V4"] + "/task"
        while json.load(urllib.request.urlopen(uri))["DesiredStatus"] != "STOPPED":
            time.sleep(0.05)
        stopping.append(True)
    threading.Thread(target=watch).start()
    serve()
    """
    write_testbed(spotdrill, code)
    outcome = spotdrill("run", "desired-stopped")
    seen = kinds(outcome, "desired-stopped")
    assert (outcome.status, "saw-stopped" in seen, "signalled" in seen) == (0, True, False)


def test_no_spot_task_starts_in_a_drought(spotdrill):
    write_testbed(spotdrill)
    outcome = spotdrill("run", "drought")
    first, *later = (it["t"] for it in outcome.events("drought", "task-started"))
    assert (outcome.status, first < 60, min(later) > 900) == (0, True, True)


def test_drought_that_never_ends_proves_nothing(spotdrill):
    write_testbed(spotdrill)
    outcome = run_steps(spotdrill, {"do": "drought"}, {"at": "received", "do": "kill"})
    assert (outcome.status, outcome.findings()) == (3, set())
    assert "never drained" in outcome.output


def test_partial_batch_failure_leaves_one_message(spotdrill):
    code = """
    while not stopping:
        if messages := receive(10):
            for message in messages:
                print("stored", job(message))
            entries = [{"Id": str(n), "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(messages)]
            print("failed", len(sqs("DeleteMessageBatch", Entries=entries)["Failed"]))
    """
    write_testbed(spotdrill, code, jobs={"count": 3, "max_duration": 1})
    outcome = run_steps(spotdrill, {"do": {"sqs-error": "partial-batch"}})
    assert (outcome.status, len(outcome.events("steps", "evidence"))) == (0, 4)
    assert "failed 1" in (outcome.out / "steps/logs/worker-1.log").read_text()


def test_worker_with_no_retries_crashes_on_an_sqs_error(spotdrill):
    write_testbed(spotdrill)
    outcome = run_steps(spotdrill, {"do": {"sqs-error": 500}})
    assert outcome.findings("fail") == {("crashed", "sqs-error-unhandled")}


def test_crash_on_the_very_last_reply_is_seen(spotdrill):
    write_testbed(spotdrill, jobs={"count": 1})
    outcome = run_steps(spotdrill, {"do": {"sqs-error": {"kind": "reply-lost", "on": "delete"}}})
    assert outcome.findings("fail") == {("crashed", "sqs-error-unhandled")}


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"at": "extending", "do": "kill"}, "no task reached `extending`"),
        ({"do": "write-error"}, "no call came that it could spoil"),
        ({"at": "steady", "do": {"kill": {"provider": "FARGATE"}}}, "no running task matched it"),
    ],
)
def test_fault_that_never_lands_is_inconclusive(spotdrill, step, reason):
    write_testbed(spotdrill)
    outcome = run_steps(spotdrill, step)
    assert (outcome.status, reason in outcome.output) == (3, True)


def test_allowed_finding_is_shown_and_does_not_fail(spotdrill):
    write_testbed(
        spotdrill, "signal.signal(signal.SIGTERM, lambda *_: os._exit(0))\nserve(wait=20)", allow=["abandoned-poll"]
    )
    outcome = spotdrill("run", "interrupt-polling")
    assert (outcome.status, outcome.findings("warn")) == (0, {("abandoned-poll", "abandoned-poll")})
    assert "abandoned-poll (allowed)" in outcome.output
