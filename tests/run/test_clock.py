"""Skipping idle time changes no verdict."""

import pytest

from spotdrill.clock import Clock
from spotdrill.load.suite import QUICK
from tests.run.workers import write_testbed

SHORT = {
    "worker": {"stop_timeout": 4},
    "service": {"launch_time": 1},
    "queue": {"visibility_timeout": 6, "max_receive_count": 5},
    "expect": {"max_hidden": 1},
}
WORKERS = {
    "correct": "serve(lambda it: handle(it, 0.5))",
    "deletes-first": 'serve(lambda it: [delete(it), time.sleep(0.5), print("stored", job(it))])',
    "exits-at-once": "signal.signal(signal.SIGTERM, lambda *_: os._exit(0))\nserve(lambda it: handle(it, 0.5), wait=5)",
    "no-handler": "signal.signal(signal.SIGTERM, signal.SIG_DFL)\nserve(lambda it: handle(it, 0.5))",
}


def summary(outcome):
    def findings(scenario):
        return {(it["kind"], it["code"]) for it in scenario["findings"] if it["severity"] != "warn"}

    return {it["name"]: (it["verdict"], findings(it)) for it in outcome.result["scenarios"]}


@pytest.mark.parametrize("name", WORKERS)
def test_real_time_gives_the_same_findings(spotdrill, name):
    write_testbed(spotdrill, WORKERS[name], **SHORT)
    skipping = summary(spotdrill("run", "--quick"))
    outcome = spotdrill("run", "--quick", "--real-time")
    assert summary(outcome) == skipping
    assert outcome.status == (name != "correct")
    assert not any(outcome.events(scenario, "jumped") for scenario in QUICK)


def test_no_jump_passes_a_job_that_was_deleted_first(spotdrill):
    code = """
    def later(message):
        time.sleep(1.5)
        print("stored", job(message))
    serve(lambda it: [delete(it), threading.Thread(target=later, args=[it]).start()])
    """
    write_testbed(spotdrill, code)
    assert spotdrill("run", "clean").status == 0


def test_no_jump_passes_a_message_that_a_sleeping_consumer_can_see(spotdrill):
    code = """
    while not stopping:
        for message in receive(wait=0):
            handle(message, 0)
        time.sleep(1)
    """
    write_testbed(spotdrill, code, jobs={"count": 2, "max_duration": 0.5})
    outcome = spotdrill("run", "kill-received")
    assert (outcome.status, bool(outcome.events("kill-received", "jumped"))) == (0, True)


def test_poll_that_blocks_a_task_with_work_in_hand_is_answered(spotdrill):
    code = """
    while not stopping:
        held = receive(wait=20)
        if held:
            held += receive(wait=20)
            for message in held:
                threading.Thread(target=handle, args=[message]).start()
    """
    write_testbed(spotdrill, code, jobs={"count": 1, "max_duration": 2})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, len(outcome.events("clean", "received"))) == (0, 1)


def test_pid_1_in_sigwait_is_not_taken_to_ignore_the_signal(spotdrill):
    code = """
    if (child := os.fork()) == 0:
        serve()
        time.sleep(0.5)
        os._exit(0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.kill(child, signal.sigwait([signal.SIGTERM]))
    os.wait()
    """
    write_testbed(spotdrill, code)
    assert spotdrill("run", "interrupt-working").status == 0


def test_timers_fire_in_order_each_at_its_own_time():
    clock, fired = Clock("virtual"), []
    for name, at in (("lease", 90), ("poll", 20), ("cancelled", 30), ("tie", 90)):
        timer = clock.call_at(at, lambda name=name: fired.append((name, clock.now())))
        if name == "cancelled":
            timer.cancel()
    clock.advance(100)
    assert (fired, clock.now()) == ([("poll", 20), ("lease", 90), ("tie", 90)], 100)


def test_job_that_still_wants_the_cpu_gets_longer_than_max_duration(spotdrill):
    code = """
    def act(message):
        delete(message)
        until = time.monotonic() + 2
        while time.monotonic() < until:
            pass
        print("stored", job(message))
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"count": 2, "max_duration": 1})
    assert spotdrill("run", "clean").status == 0


def test_time_is_skipped_once_a_task_that_makes_no_call_has_begun(spotdrill):
    spotdrill.write("spotdrill.yaml", {"queues": {}, "services": {"app": {"command": "sleep infinity"}}})
    outcome = spotdrill("run", spotdrill.write("wait.yaml", {"duration": "50s"}))
    assert sum(jump["seconds"] for jump in outcome.events("wait", "jumped")) > 25
