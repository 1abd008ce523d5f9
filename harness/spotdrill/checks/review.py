"""What a testbed's settings alone show to be risky. A point is advice: only a run gives a verdict."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from spotdrill.checks.scaling import INSIGHTS_OFF, OBSTACLES, lacks_insights
from spotdrill.spec.fleet import consumers_of
from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.values import format_duration

_SHELLS = {"sh", "bash", "dash", "ash", "zsh"}
_INITS = {"tini", "tini-static", "dumb-init", "docker-init", "catatonit", "env"}
FEWEST_RECEIVES = 5
LONGEST_USEFUL_STOP = 115  # of Spot's two minutes
_EXEC_ARGUMENTS = re.compile(r'\bexec\s+"?\$\{?@')
_EXEC = re.compile(r"(^|[;&|)]|\bthen|\belse)\s*exec\s+(?![\d<>])", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Point:
    code: str
    subjects: tuple[str, ...]  # services or queues
    text: str
    remedy: str
    explains: tuple[str, ...]  # kinds of finding, or the codes of their causes


@dataclass(frozen=True, slots=True)
class Start:
    """What a container runs, where its image or a script knows more than the testbed does."""

    words: Sequence[str]
    script: str | None = None  # the text of the shell script that the words run


def review(testbed: Testbed, starts: Mapping[str, Start] | None = None) -> list[Point]:
    points = []
    for name, service in testbed.services.items():
        start = (starts or {}).get(name) or Start(_stated_start(service))
        points += [*_shell(name, service, start), *_stop_timeout(name, service, testbed), *_capacity(name, testbed)]
        points += _singleton(name, service, testbed)
    subjects: dict[Point, tuple[str, ...]] = {}
    for point in (*points, *_queues(testbed), *_scaling(testbed)):
        alike = replace(point, subjects=())
        subjects[alike] = subjects.get(alike, ()) + point.subjects
    return [replace(point, subjects=names) for point, names in subjects.items()]


def advice(testbed: Testbed, kind: str, code: str) -> list[str]:
    """The points that explain a finding."""
    points = (it for it in review(testbed) if {kind, code}.intersection(it.explains))
    return [f"Doctor, on {', '.join(it.subjects)}: {it.text} {it.remedy}" for it in points]


def program_of(words: Sequence[str]) -> Sequence[str]:
    """Without an init or `env` in front."""
    if words and PurePosixPath(words[0]).name in _INITS:
        rest = next((n for n, word in enumerate(words) if n and not re.match(r"-|\w+=", word)), len(words))
        return program_of(words[rest:])
    return words


def is_shell(word: str) -> bool:
    return PurePosixPath(word).name in _SHELLS


def _stated_start(service: Service) -> tuple[str, ...]:
    return (*(service.entry_point or ()), *(service.command or ()))


def _shell(name: str, service: Service, start: Start) -> Iterator[Point]:
    words, script = program_of(start.words), start.script
    if script is not None and _EXEC_ARGUMENTS.search(script):
        yield from _shell(name, service, Start(words[1 + is_shell(words[0]) :]))
        return
    if script is None and words and is_shell(words[0]):
        flag = next((n for n, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
        script = None if flag is None else words[flag + 1]
        if script and PurePosixPath(words[0]).name in ("bash", "zsh") and not re.search(r"[;&|\n<>]", script):
            return  # these replace themselves with a lone command, and dash does not
    if script is None or _EXEC.search(script) or re.search(r"\btrap\b", script):
        return
    has_init = service.init or words is not start.words
    effect = "dies of SIGTERM, and takes the worker with it" if has_init else "is PID 1, and does not pass SIGTERM on"
    yield Point(
        "shell-as-pid-1",
        (name,),
        f"The task starts through a shell (`{shlex.join(words):.80}`), which {effect}.",
        "Put `exec` before the worker's command, or start it directly with the list form of CMD.",
        ("signal-swallowed", "wrapper-quits-first"),
    )


def _stop_timeout(name: str, service: Service, testbed: Testbed) -> Iterator[Point]:
    longest, explains = testbed.jobs.max_duration, ("drain-overruns",)
    if "stop_timeout" not in service.model_fields_set and (testbed.consumes(service) or _is_on_spot(service)):
        yield Point(
            "default-stop-timeout",
            (name,),
            "No stopTimeout is set, so SIGKILL comes 30s into Spot's two minutes.",
            "Set stopTimeout to 115 in the task definition.",
            explains,
        )
    elif testbed.consumes(service) and longest and longest > service.stop_timeout:
        yield Point(
            "job-outlasts-stop-timeout",
            (name,),
            f"A job can take {format_duration(longest)}, but the task has only "
            f"{format_duration(service.stop_timeout)} to stop.",
            ("Release" if service.stop_timeout >= LONGEST_USEFUL_STOP else "Raise stopTimeout, up to 120, and release")
            + " the messages that cannot be finished in it.",
            explains,
        )


def _capacity(name: str, testbed: Testbed) -> Iterator[Point]:
    service = testbed.services[name]
    has_base = any(provider.name == "FARGATE" and provider.base for provider in service.capacity_providers)
    peers = (testbed.services[peer] for peer in consumers_of(testbed, name))
    has_standby = any(not _is_on_spot(peer) and (peer.desired_count or peer.scaling) for peer in peers)
    if _is_on_spot(service) and not (has_base or has_standby):
        yield Point(
            "no-on-demand-base",
            (name,),
            "Spot is used with no On-Demand base. In a drought ECS does not fall back, so no task may run.",
            "Add FARGATE with `base: 1` to its capacity providers, unless the work can wait.",
            ("no-fallback",),
        )


def _scaling(testbed: Testbed) -> Iterator[Point]:
    """The findings that these cause name them already, so none of them explains one."""
    causes = [(name, INSIGHTS_OFF) for name, alarm in testbed.alarms.items() if lacks_insights(testbed, alarm)]
    for name, service in testbed.services.items():
        if scaling := service.scaling:
            causes += [(name, INSIGHTS_OFF) for policy in scaling.tracking if lacks_insights(testbed, policy)][:1]
            causes += [(name, OBSTACLES["scaling-suspended"])] if scaling.suspended else []
            for alarm in dict.fromkeys(policy.alarm for policy in scaling.policies if policy.state == "ALARM"):
                spec = testbed.alarms[alarm]
                causes += [] if spec.actions_enabled else [(alarm, OBSTACLES["actions-disabled"])]
                if spec.treat_missing_data == "breaching" and spec.metric and spec.metric.service:
                    causes.append((alarm, OBSTACLES["no-datapoints"]))
    for subject, cause in causes:
        text = cause.text.partition(". ")[0]
        yield Point(cause.code, (subject,), f"{text[0].upper()}{text[1:]}.", cause.fix, ())


def _singleton(name: str, service: Service, testbed: Testbed) -> Iterator[Point]:
    """A consumer's twin only shares the queue. Any other task's twin repeats its work."""
    is_single = service.desired_count == 1 and not (service.scaling and service.scaling.max_capacity > 1)
    if is_single and service.maximum_percent >= 200 and not testbed.consumes(service):
        yield Point(
            "singleton-runs-twice",
            (name,),
            f"One task is wanted, but maximumPercent {service.maximum_percent} lets its replacement start first.",
            "If two must never run, set maximumPercent to 100 and minimumHealthyPercent to 0, or hold a lease.",
            ("tasks-overlapped",),
        )


def _queues(testbed: Testbed) -> Iterator[Point]:
    consumed = [testbed.queue_of(it) for it in testbed.services.values() if testbed.consumes(it)]
    consumed += map(testbed.find_queue, testbed.jobs.queues)
    longest = testbed.jobs.max_duration
    for queue in (it for it in testbed.queues.values() if it in consumed):
        if longest and longest > queue.visibility_timeout:
            yield Point(
                "job-outlasts-visibility",
                (queue.name,),
                f"A job can take {format_duration(longest)}, but a message is hidden for only "
                f"{format_duration(queue.visibility_timeout)}, so a second task may start on it.",
                "Raise the visibility timeout above the longest job, or extend it while a job runs.",
                (),  # a finding knows which timeout ran out, and whether the worker extends it
            )
        if queue.max_receive_count and queue.max_receive_count < FEWEST_RECEIVES:
            yield Point(
                "low-max-receive-count",
                (queue.name,),
                f"maxReceiveCount is {queue.max_receive_count}, and each interruption or release uses up a receive.",
                f"Raise it to {FEWEST_RECEIVES} or more.",
                ("dead-lettered",),
            )


def _is_on_spot(service: Service) -> bool:
    return any(it.name == "FARGATE_SPOT" and (it.weight or it.base) for it in service.capacity_providers)
