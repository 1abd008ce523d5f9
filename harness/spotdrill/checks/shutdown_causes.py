"""Why a task that had notice did not stop cleanly, from its processes and what it did next."""

import math
import re
from collections.abc import Sequence

from spotdrill.checks.problem import Cause, Record
from spotdrill.checks.review import LONGEST_USEFUL_STOP
from spotdrill.history.events import NODE_LAUNCHERS, Process
from spotdrill.history.ledger import Lease, Task
from spotdrill.spec.values import format_duration
from spotdrill.spec.worker import MAIN_CONTAINER

# A poll that opens within this of the notice was already on its way.
RACE_SECONDS = 0.25
_TELLING_LEASES = 50  # of each task, to show how the worker deletes
_EXIT_SECONDS = 5  # ample for a process that is on its way out
_BUFFERED_SECONDS = 0.15  # longer than a delete that is sent at once takes
_STACK_TRACE = re.compile(r'\s+(File ".*", line \d+|at .*:\d+)|panic: ')  # of Python, of Node or Java, and of Go

_SHELLS = {"sh", "bash", "dash", "ash", "zsh", "busybox"}
_INITS = {"init", "tini", "docker-init", "dumb-init", "catatonit"}
_WAIT_FOR_THEIR_CHILD = {"npm", "uv"}
_WRAPPERS = _SHELLS | _INITS | _WAIT_FOR_THEIR_CHILD | NODE_LAUNCHERS | {"supervisord", "poetry", "make"}


def why_killed(task: Task) -> Cause:
    assert task.signalled
    assert task.started
    if sidecar := _sidecar_that_outstayed(task):
        text = f"the worker had exited, but the sidecar {sidecar} ran on until stopTimeout"
        return Cause("sidecar-outstays", text, f"Have {sidecar} exit on its stop signal, or give it `init: true`.")
    chain, signal = _chain(task.signalled.processes), task.signalled.signal
    kept_polling = _last_poll(task) > task.signalled.t + RACE_SECONDS
    if len(chain) > 1 and chain[0].handles_signal is False:
        return _swallowed(f"PID 1 is `{_name(chain[0])}`, which ignored {signal}", chain)
    if chain and chain[-1].handles_signal is False and len(chain) == 1:
        return _no_handler(f"PID 1 (`{_name(chain[0])}`) has no {signal} handler, so the kernel dropped the signal")
    if chain and chain[-1].handles_signal is False:
        return _swallowed(f"PID 1 (`{_name(chain[0])}`) did not pass {signal} on to `{_name(chain[-1])}`", chain)
    if kept_polling and (shell := next((it for it in chain[:-1] if _name(it) in _SHELLS), None)):
        return _swallowed(f"PID 1 is `{_name(chain[0])}`, and `{_name(shell)}` did not pass {signal} on", chain)
    if kept_polling:
        return works_on(task)
    limit = format_duration(task.started.stop_timeout)
    if _had_nothing_left(task):
        text = f"it had no job in hand and no poll open, yet had not exited when stopTimeout ({limit}) ran out"
        fix = "Exit as soon as the work is done. Look for a fixed wait, or a timer, thread or pool that keeps it alive."
        return Cause("drain-overruns", text, fix)
    return Cause(
        "drain-overruns",
        f"it stopped taking work, but was still waiting for a job or a poll when stopTimeout ({limit}) ran out",
        "Put a deadline on the drain and release what is unfinished. Keep it, and the poll's wait, under stopTimeout"
        + ("." if task.started.stop_timeout >= LONGEST_USEFUL_STOP else ", which Fargate lets you raise to 120s."),
    )


def works_on(task: Task) -> Cause:
    chain = _chain(task.signalled.processes) if task.signalled else []
    parents = [_name(it) for it in chain[:-1] if _name(it) not in _INITS]
    return Cause(
        "works-on-after-stop",
        f"{task.name} went on polling after it was told to stop",
        "Have the signal handler set a flag, and check it before every receive."
        + (f" A child of `{parents[-1]}` does the polling, so check that the signal is passed on." if parents else ""),
    )


def went_unheard(lease: Lease) -> bool:
    """Its task had hung up, or stopped listening in its drain. A reset alone is no proof: some clients always reset."""
    if lease.delivered_at is None:
        return True
    task = lease.task
    if not (lease.unread and task.noticed_at is not None and lease.delivered_at > task.noticed_at):
        return False
    return not any(it.acts or any(_done_by(task, it)) for it in task.leases if it.reply is lease.reply)


def why_left_behind(record: Record, lease: Lease) -> Cause:
    task = lease.task
    assert task.ended
    assert task.noticed_at is not None
    if task.ended.by == "stop-timeout" and not _sidecar_that_outstayed(task):
        return why_killed(task)
    if _is_recaptured(lease):
        return Cause(
            "release-recaptured",
            "the worker released the message while its own poll was open, and that poll took it back",
            "Let the open receive return before releasing anything.",
        )
    held = ", ".join(job.id for job in lease.message.jobs) or "a message"
    if cause := _process_fault(task, held):
        return cause
    if lease.delivered_at is None or went_unheard(lease):
        return Cause(
            "abandoned-poll",
            "the worker exited or aborted with a long poll open. SQS keeps the poll, and hid the next message for it",
            "On SIGTERM let the open receive return, then finish or release what it brought.",
        )
    if _has_crashed(task):
        text = f"the worker failed in its drain, with status {task.ended.exit_code}, while it held {held}"
        return Cause(
            "drain-crashed", text, "Read its output. Release what is held in a `finally`, whatever goes wrong."
        )
    if lease.message.jobs and all(_done_by(task, lease)):
        if any(
            _was_buffered(held) for other in record.ledger.tasks.values() for held in other.leases[:_TELLING_LEASES]
        ):
            return Cause(
                "deletes-unflushed",
                "the worker keeps the deletes of finished jobs for later, and exited without sending them",
                "Flush the buffer of deletes before exiting.",
            )
        return Cause(
            "done-not-deleted",
            "the job was finished, but the shutdown cancelled its delete",
            "Send deletes outside the shutdown's cancellation, and flush them before exiting.",
        )
    finished_others = any(
        it.deleted and it.deleted.t > task.noticed_at for it in task.leases if it.reply is lease.reply
    )
    if finished_others or lease.delivered_at > task.noticed_at:
        return Cause(
            "prefetch-abandoned",
            "the worker received a message ahead of time or in its drain, and neither did it nor handed it back",
            ("Let the open receive return first. Then" if lease.delivered_at > task.noticed_at else "Before exiting,")
            + " set visibility 0 on every message that was received and not finished.",
        )
    return Cause(
        "exit-before-drain",
        f"the worker exited on the signal while it held {held}",
        "Wait for jobs in progress, and set visibility 0 on any that cannot finish in time.",
    )


def _had_nothing_left(task: Task) -> bool:
    assert task.ended
    by = task.ended.t - _EXIT_SECONDS
    if any(max(poll.t, task.noticed_at or 0) + poll.wait > by for poll in task.polls):  # not all polls are recorded
        return False
    return all(
        (lease.released is not None and lease.released.t < by)
        or (lease.deleted is not None and lease.deleted.t < by and all(_done_by(task, lease)))
        for lease in task.leases
    )


def _has_crashed(task: Task) -> bool:
    """A status alone is no proof, since some workers exit with 1 on a signal."""
    ended = task.ended
    return bool(ended and 0 < ended.exit_code < 128 and any(map(_STACK_TRACE.match, ended.output)))


def _sidecar_that_outstayed(task: Task) -> str | None:
    container = task.ended.container if task.ended else None
    return None if container == MAIN_CONTAINER else container


def _process_fault(task: Task, held: str) -> Cause | None:
    assert task.ended
    if not task.signalled or not (chain := _chain(task.signalled.processes)):
        return None
    wrappers = [_name(it) for it in chain[:-1] if _name(it) not in _INITS]
    if task.ended.exit_code == 0:  # a library's own manager that ends well has most likely joined its children
        wrappers = [name for name in wrappers if name in _WRAPPERS - _WAIT_FOR_THEIR_CHILD]
    if wrappers:
        return Cause(
            "wrapper-quits-first",
            f"PID 1 (`{_name(chain[0])}`) exited while its child held {held}"
            + (f", because `{wrappers[0]}` did not wait for it" if wrappers[0] != _name(chain[0]) else ""),
            "Start the worker itself as PID 1, or with `exec`. A supervisor must wait for as long as a drain takes.",
        )
    if chain[-1].handles_signal is False or task.ended.exit_code == 143:
        return _no_handler(f"`{_name(chain[-1])}` has no {task.signalled.signal} handler, so it died at once")
    return None


def _swallowed(text: str, chain: Sequence[Process]) -> Cause:
    fix = f"Start `{_name(chain[-1])}` with `exec`, or make it PID 1 with the list form of CMD."
    return Cause("signal-swallowed", text, fix)


def _no_handler(text: str) -> Cause:
    return Cause("no-handler", text, "Handle SIGTERM: stop polling, finish or release what is held, and exit.")


def _chain(processes: Sequence[Process]) -> list[Process]:
    """PID 1 down to the worker: the first process that calls the gateway, or else the first that is no wrapper."""
    callers = (n for n, it in enumerate(processes) if it.calls_gateway)
    workers = (n for n, it in enumerate(processes) if _name(it) not in _WRAPPERS)
    chain: list[Process] = []
    for process in processes[: next(callers, next(workers, 0)) + 1]:
        chain[process.depth :] = [process]
    return chain


def _name(process: Process) -> str:
    return process.name.split(" ")[0]  # npm calls itself `npm start`


def _last_poll(task: Task) -> float:
    return max([0, *(poll.t for poll in task.polls), *(lease.received.asked_at for lease in task.leases)])


def _was_buffered(lease: Lease) -> bool:
    """Its job was done and its task went on to ask for more, with no delete yet and before any notice."""
    task, jobs = lease.task, lease.message.jobs
    if not jobs or not all(_done_by(task, lease)):
        return False
    done_at = max(lease.received.t, *(job.done_at or 0 for job in jobs))
    deleted_at = lease.deleted.t - _BUFFERED_SECONDS if lease.deleted else math.inf
    until = min(deleted_at, math.inf if task.noticed_at is None else task.noticed_at)
    asked = [*(poll.t for poll in task.polls), *(other.received.asked_at for other in task.leases)]
    return until < math.inf and any(done_at < t < until for t in asked)


def _is_recaptured(lease: Lease) -> bool:
    earlier = lease.message.leases[: lease.message.leases.index(lease)]
    return bool(earlier and earlier[-1].task is lease.task and earlier[-1].released)


def _done_by(task: Task, lease: Lease) -> list[bool]:
    return [
        {it.id for it in job.evidence if it.task == task.name or (it.task is None and it.t < lease.until)}
        >= set(job.units)
        for job in lease.message.jobs
    ]
