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
