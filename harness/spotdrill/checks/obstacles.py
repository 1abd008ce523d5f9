"""Why a worker gets no job done in its testbed, and the settings that would let it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from spotdrill.checks.problem import Record
from spotdrill.history import events
from spotdrill.history.job_events import Lacked
from spotdrill.spec.testbed import Testbed

_HOST = re.compile(r"HTTPS? to (?![\d.]+(?::|$))([A-Za-z0-9.-]+)")  # an address cannot have a stub
_AWS_HOST = re.compile(r"\.(amazonaws\.com(\.cn)?|api\.aws)$")
_UNSET = re.compile(
    r"(?i)KeyError|missing|required|not (set|found|defined|present)|must be|undefined|unbound|unset|empty|NotPresent"
)
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z][A-Z0-9]+(?=')")
_GIVEN_TO_ALL = re.compile(r"AWS_|ECS_|ERR_|QUEUE_URL$|MODULE_NOT_FOUND$")
# How Python, Node, Go, Java, Ruby and PostgreSQL turn down an id.
_WANTS = {
    "uuid": re.compile(r"(?i)(badly formed|valid|must be an?|parse)\b.{0,40}\buuid|uuid.{0,30}invalid"),
    "integer": re.compile(
        r"invalid literal for int|for type (integer|bigint)|cannot unmarshal string into .* of type u?int"
        r"|NumberFormatException|strconv\.(Atoi|ParseU?[Ii]nt)|valid integer|invalid value for Integer"
    ),
}
_UNREACHED = re.compile(r"(?i)refused|could not (connect|translate)|unreachable|ENOTFOUND|no such host|getaddrinfo")
_SERVERS = {
    ("db", "postgres"): re.compile(r"(?i)\b5432\b|postgres"),
    ("cache", "redis"): re.compile(r"(?i)\b6379\b|redis"),
}
_FIELD = re.compile(r"""KeyError:? ?\(?['"](\w+)['"]|key not found: [:"](\w+)|missing field `(\w+)`""")
_COMPLAINT = re.compile(r"(?i)error|exception|invalid|panic|fail|cannot|unexpected|malformed|reject|missing|required")
_WRAPPERS: dict[str, dict[str, Any]] = {"Records": {"envelope": {"s3": "uploads"}}, "Message": {"envelope": "sns"}}


@dataclass(frozen=True)
class Obstacle:
    text: str
    settings: dict[str, Any] = field(default_factory=dict)  # as in a testbed file
    is_whole: bool = True  # or else the user must fill in a value


def refused_host(refusal: events.Refused) -> str | None:
    found = _HOST.match(refusal.action) if refusal.error.startswith("NetworkClosed") else None
    return found[1] if found and not _AWS_HOST.search(found[1]) else None


def obstacles(record: Record) -> list[Obstacle]:
    """None once a job has been done. What was refused comes first, as surer than what is read from the output."""
    ledger = record.ledger
    if ledger.evidence_count:
        return []
    has_deleted = any(lease.deleted for lease in ledger.leases.values())
    refused = list(_refused(record, with_probes=not has_deleted))
    has_failed = not has_deleted or record.testbed.done is not None
    found = [*refused, *(_complaints(record, may_be_the_body=not refused) if has_failed else ())]
    return list({obstacle.text: obstacle for obstacle in found}.values())


def _refused(record: Record, with_probes: bool) -> Iterator[Obstacle]:
    results = {store.s3 for store in record.testbed.stores}
    for event in record.events:
        if isinstance(event, events.Refused) and (host := refused_host(event)):
            name = host.split(".")[-2:][0] or "vendor"
            stub = {name if name[0].isalpha() else "vendor": {"host": host, "reply": {"json": {}}}}
            yield Obstacle(f"The worker calls {host}, and a task has no route out. Stand in for it:", {"stubs": stub})
        elif isinstance(event, Lacked) and not (event.lack == "object" and event.target in results):
            is_telling = with_probes or not event.is_a_probe or (event.action == "GetObject" and record.testbed.done)
            if is_telling:
                yield _lacking(event, record.testbed, has_received=bool(record.ledger.leases))


def _lacking(lacked: Lacked, testbed: Testbed, has_received: bool) -> Obstacle:
    name = f"{lacked.target}/{lacked.text}" if lacked.lack == "object" else lacked.target
    text = f"The worker needs the {lacked.lack} {name}, which the testbed lacks. Add it:"
    match lacked.lack:
        case "object":
            return Obstacle(text, {"jobs": {"objects": {name: {"file": "FILE"}}}}, is_whole=False)
        case "table":
            table: dict[str, str] = {}
            for role, (key, kind) in zip(("key", "sort_key"), (lacked.keys or {"id": "S"}).items(), strict=False):
                table |= {role: key} | ({} if kind == "S" else {f"{role}_type": kind})
            return Obstacle(text, {"resources": {"tables": {name: table}}}, is_whole=bool(lacked.keys))
        case "queue" if not has_received:
            return Obstacle(text, {"queue": {"name": name}})
        case "queue":
            return Obstacle(text, {"queues": {key: {"name": key} for key in (*testbed.queues, name)}})
        case "bucket" | "topic":
            return Obstacle(text, {"resources": {f"{lacked.lack}s": [name]}})
    return Obstacle(text, {"resources": {f"{lacked.lack}s": {name: "VALUE"}}}, is_whole=False)


def _complaints(record: Record, may_be_the_body: bool) -> Iterator[Obstacle]:
    """From the worker's last lines."""
    testbed, output = record.testbed, record.ended.output if record.ended else ()
    given = {name for service in testbed.services.values() for name in (*service.env, *service.secrets)}
    # Some libraries print the name on one line and the complaint on the next.
    pairs = (f"{line} {after}" if _VARIABLE.fullmatch(line) else line for line, after in pairwise((*output, "")))
    names = (name for line in pairs if _UNSET.search(line) for name in _VARIABLE.findall(line))
    if unset := dict.fromkeys((name for name in names if name not in given and not _GIVEN_TO_ALL.match(name)), "VALUE"):
        text = f"The worker seems to need {', '.join(unset)}. A task gets nothing from your shell, so state it:"
        yield Obstacle(text, {"worker": {"env": unset}}, is_whole=False)
    elif servers := _unreached_servers(testbed, output):
        urls = " and ".join(f"${{dependencies.{name}.url}}" for name in servers)
        text = f"The worker seems to need a server that it cannot reach. Add it, and put {urls} in its `env`:"
        yield Obstacle(text, {"dependencies": servers}, is_whole=False)
    elif may_be_the_body and any(lease.delivered_at is not None for lease in record.ledger.leases.values()):
        yield from _rejected_data(testbed, output, _stub_last_called(record))


def _unreached_servers(testbed: Testbed, output: tuple[str, ...]) -> dict[str, str]:
    lines = [] if testbed.dependencies or testbed.compose else list(filter(_UNREACHED.search, output))
    return {name: server for (name, server), pattern in _SERVERS.items() if any(map(pattern.search, lines))}


def _stub_last_called(record: Record) -> str | None:
    calls = (event.call for event in reversed(record.events) if isinstance(event, events.Called))
    last = next((call for call in calls if not call.startswith("sqs:")), "")
    return last.partition("/")[2] if last.startswith("stub:") else None


def _rejected_data(testbed: Testbed, output: tuple[str, ...], stub: str | None) -> Iterator[Obstacle]:
    """A job that got as far as a stub had a body that would do, so a field that it then lacks is the reply's."""
    jobs, text = testbed.jobs, "\n".join(output)
    name = next((found[found.lastindex or 0] for found in _FIELD.finditer(text)), None)
    has_own_ids = jobs.id.form or jobs.id.printed
    if form := next((form for form, pattern in _WANTS.items() if pattern.search(text) and not has_own_ids), None):
        yield Obstacle(
            "The worker rejects an id like job-1a2b3c4d. Give it one of its own kind:", {"jobs": {"id": form}}
        )
    elif name == "Item":
        row = {"rows": {next(iter(testbed.resources.tables), "TABLE"): {"id": "${job.id}"}}}
        yield Obstacle("The worker reads a row that is not there. Give each job one:", {"jobs": row}, is_whole=False)
    elif name and stub:
        reply = {"stubs": {stub: {"reply": {"json": {name: "example"}}}}}
        yield Obstacle(f"The worker looks for `{name}` in the reply of {stub}. Add it:", reply)
    elif jobs.send or jobs.samples:
        return
    elif name in _WRAPPERS and not jobs.envelope:
        yield Obstacle(
            f"The worker looks for `{name}`, as in a notification. Wrap each job:", {"jobs": _WRAPPERS[name]}
        )
    elif name and f'"{name}"' not in jobs.body:
        body = {"body": {"id": "${job.id}", name: "VALUE"}}
        text = f"The worker seems to reject {jobs.body}, which has no `{name}`. Set `jobs.body` or `jobs.samples`:"
        yield Obstacle(text, {"jobs": body}, is_whole=False)
    elif complaint := next((line for line in reversed(output) if _COMPLAINT.search(line)), None):
        yield Obstacle(f"The worker fails on each job, saying: {complaint.strip()}")
