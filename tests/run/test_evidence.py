"""The three kinds of evidence, batches, and the team's own producer."""

import pytest

from spotdrill.evidence.lines import LineReader
from spotdrill.history.ids import IdFinder
from spotdrill.history.ledger import Ledger
from tests.run.workers import PRELUDE, SHARES_ITS_FOLDER, run_steps, write_testbed
from tests.support import WORKERS

STORES_IN_A_FILE = """
def store(message):
    time.sleep(0.2)
    with open("results.txt", "a") as file:
        print(job(message), file=file)
serve(lambda message: [%s])
"""
BATCH = """
def act(message):
    for number, item in enumerate(json.loads(message["Body"])["items"]):
        print("stored", item)
        if number == %d:
            delete(message)
serve(act)
"""


@pytest.mark.parametrize(
    ("order", "findings"),
    [
        ("store(message), delete(message)", {("duplicate", "at-least-once")}),
        ("delete(message), store(message)", {("lost", "delete-before-work")}),
    ],
)
def test_check_command_with_a_store_that_scenarios_share(spotdrill, order, findings):
    write_testbed(spotdrill, STORES_IN_A_FILE % order, SHARES_ITS_FOLDER, done={"check": "cat results.txt"})
    outcome = spotdrill("run", "clean", "kill-working", "kill-deleting", "kill-deleted")
    assert (outcome.findings(), outcome.verdicts["clean"]) == (findings, "pass")
    assert "inconclusive" not in outcome.verdicts.values()


def test_check_command_that_fails_is_inconclusive(spotdrill):
    write_testbed(spotdrill, done={"check": "cat nowhere.txt"}, jobs={"max_duration": 1})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, "`done.check` exited with status 1" in outcome.output) == (3, True)


def test_each_item_of_a_batch_counts(spotdrill):
    write_testbed(spotdrill, BATCH % 1, jobs={"count": 2, "items": 5})
    outcome = spotdrill("run", "kill-deleted")
    [finding] = outcome.scenario("kill-deleted")["findings"]
    assert (finding["kind"], finding["code"]) == ("lost", "batch-deleted-early")
    assert finding["what"].startswith("3 of the 5 items")


def test_max_duplicates_bounds_repeated_items(spotdrill):
    write_testbed(spotdrill, BATCH % 4, jobs={"count": 1, "items": 5})
    for most, status in ((5, 0), (4, 1)):
        outcome = run_steps(spotdrill, {"at": "deleting", "do": "kill"}, expect={"max_duplicates": most})
        assert outcome.status == status


def test_only_job_lost_is_told_from_evidence_that_matches_nothing(spotdrill):
    write_testbed(spotdrill, 'serve(lambda it: [delete(it), print("stored", job(it))])', jobs={"count": 1})
    assert spotdrill("run", "kill-deleted").findings() == {("lost", "delete-before-work")}


def test_colours_and_carriage_returns_do_not_hide_evidence(spotdrill):
    code = r"""
    def act(message):
        print(f"working 50%\r\x1b[2K\x1b[32mstored\x1b[0m job\x1b[1m{job(message)[3:]}\x1b[0m\r")
        delete(message)
    serve(act)
    """
    write_testbed(spotdrill, code, done={"log": r"^stored job-\w+$"})
    assert spotdrill("run", "clean").status == 0


def interleavings(first, second):
    if not (first and second):
        yield "".join(first + second)
        return
    yield from (first[0] + rest for rest in interleavings(first[1:], second))
    yield from (second[0] + rest for rest in interleavings(first, second[1:]))


def done_in(text, pattern):
    reader = LineReader(pattern, IdFinder(Ledger()))
    return sorted(id for line in text.splitlines() for id, is_evidence in reader.read(line) if is_evidence)


@pytest.mark.parametrize("pattern", ["^stored ", "stored job-"])
def test_lines_that_threads_tear_are_still_read(pattern):
    a, b = "job-0000000a", "job-0000000b"
    for text in interleavings(["stored", " ", a, "\n"], ["stored", " ", b, "\n"]):
        assert done_in(text, pattern) == [a, b], text
    for text in interleavings([f"stored {a}", "\n"], [f"received {b}", "\n"]):
        assert done_in(text, pattern) == [a], text
    assert done_in(f"{b}\nstored {a}\n{b}\n", pattern) == [a]


@pytest.mark.parametrize("pattern", ["^stored ", "^stored result for job-"])
def test_torn_lines_of_several_words_are_still_read(pattern):
    a, b = "job-0000000a", "job-0000000b"
    for text in interleavings(["stored result for", " ", a, "\n"], ["stored result for", " ", b, "\n"]):
        assert done_in(text, pattern) == [a, b], text


@pytest.mark.parametrize(
    "text",
    [
        "stored nothing\n job-0000000b\n",
        "stored job-0000000a\nnot stored job-0000000b\n",
        "stored job-0000000a, not stored twice\nnot stored job-0000000b\n",
        "storedstored job-0000000a\nclaimed job-0000000b\n",
    ],
)
def test_whole_lines_are_not_taken_for_torn_ones(text):
    assert "job-0000000b" not in done_in(text, "^stored ")


@pytest.mark.parametrize("spinner", "\\|/-\u280b")
def test_a_wrappers_spinner_does_not_hide_evidence(spinner):
    assert done_in(f"{spinner}stored job-0000000a", "^stored ") == ["job-0000000a"]


def test_output_that_a_parent_relays_is_read_before_a_kill(spotdrill):
    command = ["sh", "-c", '"$0" worker.py | cat | cat', "${python}"]
    write_testbed(spotdrill, worker={"command": command})
    assert spotdrill("run", "kill-deleted").status == 0


def test_kill_does_not_wait_for_a_job_that_keeps_the_cpu_busy(spotdrill):
    code = """
    def act(message):
        threading.Thread(target=delete, args=[message]).start()
        until = time.process_time() + 0.8
        while time.process_time() < until:
            pass
        print("stored", job(message))
    serve(act)
    """
    write_testbed(spotdrill, code)
    assert spotdrill("run", "kill-deleted").findings() == {("lost", "delete-before-work")}


def test_kill_cuts_off_a_short_job_whose_delete_went_first(spotdrill):
    code = """
    def act(message):
        threading.Thread(target=delete, args=[message]).start()
        time.sleep(0.025)
        print("stored", job(message))
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"count": 1})
    # Not `--repeat`, whose runs go side by side and starve the harness.
    found = {it for _ in range(10) for it in spotdrill("run", "kill-deleted").findings("fail")}
    assert found == {("lost", "delete-before-work")}


def test_line_that_a_logging_thread_holds_is_read_before_a_kill(spotdrill):
    code = """
    import queue
    lines = queue.Queue()
    threading.Thread(target=lambda: [print(it) for it in iter(lines.get, None)], daemon=True).start()
    serve(lambda it: [lines.put(f"stored {job(it)}"), delete(it)])
    """
    write_testbed(spotdrill, code)
    assert spotdrill("run", "kill-deleted", "--repeat", 5).status == 0


def test_evidence_at_the_start_of_a_job_is_called_a_claim(spotdrill):
    write_testbed(
        spotdrill, 'serve(lambda it: [print("stored", job(it)), time.sleep(1.5), delete(it)])', jobs={"count": 1}
    )
    assert spotdrill("run", "clean").findings("warn") == {("early-evidence", "probably-a-claim")}


@pytest.mark.parametrize(("allow", "status"), [([], 3), (["early-evidence"], 0)])
def test_claim_that_hides_an_early_delete_is_no_pass(spotdrill, allow, status):
    code = 'serve(lambda it: [print("started", job(it)), delete(it), time.sleep(2), print("stored", job(it))])'
    write_testbed(spotdrill, code, done={"log": "^started "}, allow=allow)
    outcome = spotdrill("run", "clean")
    assert (outcome.status, outcome.findings("warn")) == (status, {("early-evidence", "probably-a-claim")})


def test_worker_that_finished_nothing_is_pointed_to_its_body_and_offered_no_claim(spotdrill):
    write_testbed(spotdrill, 'serve(lambda it: [print("started", job(it)), json.loads(it["Body"])["order"]])')
    output = spotdrill("run", "clean").output
    assert ("`jobs.body`" in output, "'^started '" in output) == (True, False)


def test_producer_runs_ahead_and_a_base64_copy_is_the_same_job(spotdrill):
    spotdrill.write("send.py", PRELUDE + 'sqs("SendMessage", MessageBody=json.dumps({"id": sys.argv[1]}))')
    code = """
    import base64
    def act(message):
        if message["Body"].startswith("{"):
            sqs("SendMessage", MessageBody=base64.b64encode(message["Body"].encode()).decode(), DelaySeconds=600)
            return delete(message)
        handle(message | {"Body": base64.b64decode(message["Body"])})
    serve(act)
    """
    write_testbed(spotdrill, code, jobs={"count": 2, "send": ["${python}", "send.py", "${job.id}"], "max_duration": 1})
    outcome = spotdrill("run", "clean")
    jobs = [[it["job"]] for it in outcome.events("clean", "job-sent")]
    assert [it["jobs"] for it in outcome.events("clean", "enqueued")] == jobs * 2
    assert outcome.status == 0


def test_done_that_matches_nothing_shows_the_output_and_cancels_the_rest(spotdrill):
    write_testbed(spotdrill, done={"log": "^saved "})
    outcome = spotdrill("run", "clean", spotdrill.write("long.yaml", {"duration": "1h"}), "--real-time")
    assert (outcome.status, outcome.verdicts) == (3, {"clean": "inconclusive", "long": "skipped"})
    assert "| stored job-" in outcome.output
    assert "done: {log: '^stored '}" in outcome.output


def test_with_no_file_the_best_is_inconclusive_and_a_done_line_is_offered(spotdrill):
    outcome = spotdrill("run", "clean", "kill-deleted", "--", "${python}", WORKERS / "minimal/worker.py")
    assert (outcome.status, set(outcome.verdicts.values())) == (3, {"inconclusive"})
    assert "done: {log: '^stored '}" in outcome.output


def test_with_no_done_the_other_findings_still_fail(spotdrill):
    outcome = spotdrill("run", "interrupt-working", "--", "${python}", WORKERS / "faulty/no_handler.py")
    assert (outcome.status, outcome.findings("fail")) == (1, {("killed", "no-handler")})


LATE_PRODUCER = """
if sys.argv[1] == "produce":
    sqs("SendMessage", MessageBody='{"id": "job-0000000a"}')
    while not os.path.exists("last-check"):
        time.sleep(0.01)
    sqs("SendMessage", MessageBody='{"id": "job-0000000b"}')
    open("sent", "w").close()
    time.sleep(99)
elif sys.argv[1] == "work":
    serve(lambda it: [delete(it), open(job(it), "w").close()])
elif os.path.exists("job-0000000a"):
    print(*(it for it in os.listdir() if it.startswith("job-")), sep="\\n")
    if os.path.exists("shown"):
        open("last-check", "w").close()
        while not os.path.exists("sent"):
            time.sleep(0.01)
    open("shown", "w").close()
"""


def test_job_that_a_service_sends_once_the_scenario_is_over_is_not_judged(spotdrill):
    command = ["${python}", "worker.py"]
    producer = {"command": [*command, "produce"], "clock": "real", "consumer": False, **SHARES_ITS_FOLDER}
    write_testbed(
        spotdrill,
        LATE_PRODUCER,
        worker={"command": [*command, "work"], **SHARES_ITS_FOLDER},
        services={"producer": producer},
        jobs={"count": 0},
        done={"check": [*command, "check"]},
    )
    outcome = run_steps(spotdrill, {"at": "deleted", "do": {"scale": {"to": 1}}})
    assert len(outcome.events("steps", "enqueued")) == 2
    assert (outcome.status, outcome.findings()) == (0, set())
