"""Many jobs and many tasks: `python -m tests.benchmarks.scale`."""

from tests.benchmarks.measure import scratch, timed
from tests.run.workers import write_testbed
from tests.support import WORKERS

IN_TENS = """
while not stopping:
    if messages := receive(10):
        print("\\n".join(f"stored {job(message)}" for message in messages))
        entries = [{"Id": str(n), "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(messages)]
        sqs("DeleteMessageBatch", Entries=entries)
"""


def many_jobs(count):
    with scratch() as command:
        write_testbed(command, IN_TENS, jobs={"count": count})
        run = timed(command, "run", "kill-deleting", watches_memory=True)
        assert run.outcome.scenario("kill-deleting")["jobs_done"] == count, run.outcome.output
        check = timed(command, "check", command.out, "--out", "again", watches_memory=True)
        assert (run.outcome.status, check.outcome.status) == (0, 0)
    print(
        f"{count:,} jobs: run {run.seconds:.1f} s, {run.harness_megabytes:.0f} MB; "
        f"check with the report {check.seconds:.1f} s, {check.harness_megabytes:.0f} MB"
    )


def many_tasks(count):
    steps = [{"at": "steady", "do": {"send": 10 * count}}, {"at": "working", "nth": count, "do": {"interrupt": "all"}}]
    with scratch() as command:
        scenario = command.write("fleet.yaml", {"service": {"desired_count": count}, "steps": steps})
        run = timed(command, "run", scenario, "-f", WORKERS / "minimal/spotdrill.yaml", watches_memory=True)
        signalled = len(run.outcome.events("fleet", "signalled"))
        assert (run.outcome.status, signalled) == (0, count), run.outcome.output
    print(f"{count} boto3 tasks, all interrupted and replaced: {run.seconds:.1f} s, {run.harness_megabytes:.0f} MB")


def main():
    many_jobs(10_000)
    many_jobs(100_000)
    many_tasks(50)


if __name__ == "__main__":
    main()
