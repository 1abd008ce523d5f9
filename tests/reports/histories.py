"""Written histories, for sizes and shapes that would take too long to run."""

import msgspec

from spotdrill.history import ecs_events, events
from spotdrill.history.store import FORMAT_VERSION

TESTBED = {
    "services": {"worker": {"command": ["worker"], "desired_count": 2}},
    "queues": {"jobs": {"name": "jobs"}},
    "done": {"log": "^stored "},
}
TASKS = {"worker-1": "FARGATE", "worker-2": "FARGATE_SPOT"}


def job_id(number):
    return f"job-{number:08x}"


def write_fleet_history(folder, count, lost=(), noise=""):
    """Two tasks take turns at `count` jobs, one every 10 ms, while an alarm fires. `noise` follows each log line."""
    history = [events.Began(0, FORMAT_VERSION, "0", folder.name, TESTBED, {}, 1, 0, "process", "embedded", False)]
    history.append(ecs_events.ServiceCounted(0, "worker", 0, 2))
    for task, provider in TASKS.items():
        history.append(ecs_events.TaskChanged(0, task, "worker", "RUNNING", "RUNNING", provider, "us-east-1a"))
        history.append(events.TaskStarted(0, task, "worker", 30))
    for n in range(count):
        history += events.JobSent(0, job_id(n)), events.Enqueued(0, f"m{n}", "jobs", (job_id(n),))
    history.append(ecs_events.AlarmChanged(0.5, "backlog", "ALARM", "It is deep."))
    logs = {task: [] for task in TASKS}
    for n in range(count):
        t, task = 1 + n / 100, f"worker-{n % 2 + 1}"
        history += events.Received(t, task, f"m{n}", n, 1, t + 30, t), events.Replied(t, task, (n,), "delivered")
        if n not in lost:
            logs[task].append(f"stored {job_id(n)}{noise}\n")
            history.append(events.Evidence(t + 0.008, job_id(n), task, len(logs[task])))
        history.append(events.Deleted(t + 0.0081, task, f"m{n}", n, "applied"))
    history.append(events.Ended(2 + count / 100, "settled", 1))
    (folder / "logs").mkdir(parents=True)
    (folder / "history.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(history))
    for task, lines in logs.items():
        (folder / "logs" / f"{task}.log").write_text("".join(lines))
    return folder


def write_history(folder, happened, scenario=None, testbed=None):
    """`happened` stands between a beginning and an end."""
    began = events.Began(
        0, FORMAT_VERSION, "0", folder.name, testbed or TESTBED, scenario or {}, 1, 0, "process", "embedded", False
    )
    (folder / "logs").mkdir(parents=True)
    history = [began, *happened, events.Ended(happened[-1].t if happened else 0, "settled", 1)]
    (folder / "history.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(history))
    return folder


def one_job(heartbeats=0, taken_at=1):
    """worker-1 extends its lease each second, and then deletes it."""
    done_at = taken_at + heartbeats + 1
    return [
        events.TaskStarted(0, "worker-1", "worker", 30),
        events.JobSent(0, job_id(0)),
        events.Enqueued(0, "m", "jobs", (job_id(0),)),
        events.Received(taken_at, "worker-1", "m", 0, 1, taken_at + 30, taken_at),
        events.Replied(taken_at, "worker-1", (0,), "delivered"),
        *(
            events.VisibilityChanged(taken_at + n + 1, "worker-1", "m", 0, 30, False, "applied")
            for n in range(heartbeats)
        ),
        events.Evidence(done_at, job_id(0), "worker-1"),
        events.Deleted(done_at, "worker-1", "m", 0, "applied"),
    ]
