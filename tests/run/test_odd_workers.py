"""Workers that would keep a run busy for minutes, or be given a misleading cause."""

from tests.run.workers import write_testbed


def test_receive_that_sqs_always_refuses_stops_the_run_and_is_named(spotdrill):
    code = """
    while True:
        try:
            receive(wait=50)
        except OSError:
            pass
    """
    write_testbed(spotdrill, code)
    outcome = spotdrill("run", "clean")
    [reason] = outcome.scenario("clean")["reasons"]
    assert (outcome.status, "WaitTimeSeconds" in reason) == (3, True)


def test_loop_of_short_polls_makes_few_calls_while_a_lease_runs_out(spotdrill):
    code = """
    polls = 0
    while not stopping:
        polls += 1
        for message in receive(wait=0):
            print("polls", polls)
            handle(message)
    """
    write_testbed(spotdrill, code, jobs={"count": 1})
    outcome = spotdrill("run", "kill-received")
    polls = int((outcome.out / "kill-received/logs/worker-2.log").read_text().split()[1])
    assert (outcome.status, polls < 900) == (0, True)


def test_hundreds_of_threads_on_short_timers_do_not_starve_the_oldest(spotdrill):
    code = """
    go = threading.Event()
    def act(message):
        for _ in range(400):
            threading.Thread(target=go.wait, daemon=True).start()
        go.set()  # each now asks for Python's lock every 5 ms, and starting a thread stops its holder for the tracer
        for _ in range(20):
            threading.Thread(daemon=True).start()
        handle(message)
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"count": 1})
    assert spotdrill("run", "clean").status == 0


def test_worker_that_hangs_after_its_job_under_a_heartbeat_is_hung(spotdrill):
    code = """
    def act(message):
        print("stored", job(message))
        while True:
            time.sleep(30)
            set_visibility(message, 90)
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"count": 2, "max_duration": 1})
    assert spotdrill("run", "clean").findings("fail") == {("unfinished", "hung")}


def test_error_in_the_drain_is_the_cause_of_what_it_strands(spotdrill):
    write_testbed(spotdrill, "serve(lambda message: [time.sleep(1), stopping and 1 / 0, handle(message)])")
    outcome = spotdrill("run", "interrupt-working")
    assert outcome.findings("fail") == {("stranded", "drain-crashed")}
    assert "ZeroDivisionError" in outcome.output


def test_worker_that_drains_and_then_lives_on_is_told_to_exit(spotdrill):
    write_testbed(spotdrill, "threading.Thread(target=time.sleep, args=[9999]).start()\nserve()")
    [finding] = spotdrill("run", "interrupt-working").scenario("interrupt-working")["findings"]
    assert (finding["code"], "no job in hand and no poll open" in finding["cause"]) == ("drain-overruns", True)
