"""A container's variables, with whatever points at AWS or at an emulator pointed at the testbed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from spotdrill.load.importers.imported import ACCOUNT, Imported, Setting, variable
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.spec.given import LOOKS_SECRET, TRIVIAL
from spotdrill.spec.queue import QUEUE_NAME
from spotdrill.spec.resources import BUCKET_NAME
from spotdrill.spec.variables import CREDENTIALS

UNSET = "unset"

_NAME = r"[A-Za-z0-9_-]{1,80}(?:\.fifo)?(?![\w$<{.-])"
_AWS_HOST = r"(?:[\w.-]{1,80}\.)?(?:sqs(?:-fips)?\.[^/,]{1,80}?|queue)\.(?:amazonaws\.com(?:\.cn)?|api\.aws)"
_LOCAL_HOST = r"[\w.-]{1,80}:(?:4566|9324)\b|[\w.-]{1,80}\.localstack\.cloud"
_UNFINISHED_URL = re.compile(rf"https?://{_AWS_HOST}/[^/]*/.")  # with a placeholder in its name
_ARN = re.compile(rf"arn:aws[\w-]*:(sqs|sns):[^:,]*:[^:,]*:({_NAME})")
_REGION = re.compile(r"(?:sqs\.|arn:aws:(?:sqs|sns|ecs):|^)([a-z]{2}(?:-gov)?-[a-z]+-\d)(?:[.:]|$)")
_NOT_A_QUEUE = re.compile("REDIS|RABBIT|AMQP|KAFKA|ENDPOINT|POLICY|ROLE|^USE_|ENABLE")
_NOT_AN_INPUT = re.compile(
    r"(?<![a-z])(dlq|dead|out(put|bound|going)?(?![a-z])|result|response|reply|dest|target|fail|error)", re.IGNORECASE
)
_LOOKS_PLAIN = re.compile(r"(^|_)(TABLE|BUCKET|TOPIC|QUEUE|REGION|LEVEL|NAME|ENV|HOST|PORT|MODE)$", re.IGNORECASE)
_HOLDS_PASSWORD = re.compile(r"://[^/@\s:]*:[^/@\s]+@")


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    value: str | None
    at: Node
    why_unknown: str = ""
    is_private: bool = False  # it came from the shell, an env file or a secret

    @classmethod
    def read(cls, name: str, node: Node) -> "Variable":
        try:
            return cls(name, node.text(), node)
        except UnresolvedError as error:
            return cls(name, None, node, error.reason)


class Environment:
    """Of one service. It learns the service's queues as it goes."""

    def __init__(self, imported: Imported, emulators: Collection[str] = (), has_secrets: bool = True) -> None:
        self._has_secrets = has_secrets
        self._imported = imported
        self._queues: dict[str, str] = {}  # by the variable that names each
        local = "|".join([_LOCAL_HOST, *(rf"{re.escape(host)}(?![\w.-])" for host in emulators)])
        self._queue_url = re.compile(rf"https?://(?:{_AWS_HOST}|{local})(?::\d+)?/[^/,]{{1,80}}/({_NAME})")
        self._endpoint = re.compile(rf"(https?|sqs)://(?:[^/@\s]*@)?(?:{_AWS_HOST}|{local})(?::\d+)?")

    @property
    def inputs(self) -> list[str]:
        """The queues that it may consume, to judge by their names."""
        named = self._queues.items()
        outputs = {queue for name, queue in named if _NOT_AN_INPUT.search(f"{name} {queue}")}
        return list(dict.fromkeys(queue for _, queue in named if queue not in outputs))

    def put(self, container: Setting, variables: list[Variable], consumed: str | None = None) -> None:
        """`consumed` is the queue that the service is known to read, for a variable whose value is unknown."""
        latest = {it.name: it for it in variables if not CREDENTIALS.fullmatch(it.name)}
        # A URL says more than a bare name does, and either says more than a variable with no value.
        for it in sorted(latest.values(), key=lambda it: (it.value is None, ":" not in (it.value or ""))):
            value = self._stand_in(it, container, consumed) if it.value is None else self._known(it, it.value)
            is_secret = self._has_secrets and value == it.value and _is_secret(it, value)
            self._imported.put((*container, "secrets" if is_secret else "env", it.name), value, it.at)

    def choose_queue(
        self, service: str, at: Node, granted: list[str] | None = None, may_lack_one: bool = False
    ) -> None:
        """`granted` is what its role may receive from, where the file says."""
        setting, named = ("services", service), self.inputs
        choices = named if granted is None else sorted(dict.fromkeys(granted), key=lambda it: it not in named)
        if not choices and may_lack_one:
            return self._imported.put((*setting, "consumer"), False, at)
        if not choices:
            self._queue("", "jobs", "url", at)
        if len(choices) > 1:
            text = f"may read {' and '.join(choices)}. It is taken to read {choices[0]}; for more, set `jobs.queues`"
            self._imported.note(at, text, ("jobs", "queues"))
        return self._imported.put((*setting, "queue"), choices[0] if choices else "jobs", at)

    def localized(self, name: str, text: str, at: Node) -> str:
        def arn(found: re.Match[str]) -> str:
            if found[1] == "sqs":
                return self._queue(name, found[2], "arn", at)
            self._imported.add(("resources", "topics"), found[2], at)
            return f"arn:aws:sns:{variable('region')}:{ACCOUNT}:{found[2]}"

        def endpoint(found: re.Match[str]) -> str:
            address = f"{variable('endpoint.host')}:{variable('endpoint.port')}"
            return f"sqs://{address}" if found[1] == "sqs" else variable("endpoint")

        text = self._queue_url.sub(lambda found: self._queue(name, found[1], "url", at), text)
        return _ARN.sub(arn, self._endpoint.sub(endpoint, text))

    def _known(self, it: Variable, text: str) -> str:
        if not _REGION.fullmatch(text) or it.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            note_region(self._imported, text, it.at)
        if it.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            return variable("region")
        part = queue_part(it.name, "name")
        if part == "name" and QUEUE_NAME.fullmatch(text) and not TRIVIAL.fullmatch(text):
            return self._queue(it.name, text, part, it.at)
        if part == "url" and not self._queue_url.search(text) and (not text or _UNFINISHED_URL.match(text)):
            return self._unnamed_queue(it, part, None)
        if re.search("BUCKET(_?NAME)?$", it.name, re.IGNORECASE) and BUCKET_NAME.fullmatch(text):
            self._imported.add(("resources", "buckets"), text, it.at)
        return self.localized(it.name, text, it.at)

    def _stand_in(self, it: Variable, container: Setting, consumed: str | None) -> str:
        """Many programs will not start without the variable, though they never use it."""
        if it.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            return variable("region")
        if part := queue_part(it.name, "url"):
            return self._unnamed_queue(it, part, consumed)
        if re.search("(AWS|SQS)_ENDPOINT", it.name):
            return variable("endpoint")
        text = f"{it.why_unknown}, so {it.name} is `{UNSET}`. If the worker needs it, set it under `env` or `secrets`"
        self._imported.note(it.at, text, (*container, "env", it.name))
        return UNSET

    def _unnamed_queue(self, it: Variable, part: str, consumed: str | None) -> str:
        stem = _stem(it.name)
        queue = next((queue for name, queue in self._queues.items() if _stem(name) == stem), None)
        if not (queue or _NOT_AN_INPUT.search(it.name)):
            queue = consumed if not self.inputs else None if stem else self.inputs[0]
        return self._queue(it.name, queue or stem or "jobs", part, it.at)

    def _queue(self, name: str, queue: str, part: str, at: Node) -> str:
        self._queues[name if self._queues.get(name, queue) == queue else f"{name} {queue}"] = queue
        if self._imported.get(("queues", queue)) is None:
            self._imported.put(("queues", queue), {}, at)
            if not _NOT_AN_INPUT.search(f"{name} {queue}"):
                text = f"says nothing of the queue `{queue}`. Give the testbed file production's `visibility_timeout`"
                self._imported.note(at, text, ("queues", queue, "visibility_timeout"))
        return variable(f"queues.{queue}.{part}")


def queue_part(variable_name: str, if_unsaid: str) -> str | None:
    """`url`, `arn` or `name`, where a variable's name says that it holds that of a queue."""
    name = variable_name.upper()
    if not re.search("QUEUE|SQS|DLQ", name) or _NOT_A_QUEUE.search(name):
        return None
    if found := re.search(r"(?:QUEUE|SQS|DLQ|_)(URL|URI|ARN)(?:_|$)|(?:QUEUE|DLQ|SQS)_?(NAME)(?:_|$)", name):
        return (found[1] or found[2]).lower().replace("uri", "url")
    return if_unsaid if name.endswith(("QUEUE", "DLQ")) else None


def note_region(imported: Imported, text: str, at: Node) -> None:
    if not imported.region and imported.kind != "template" and (found := _REGION.search(text)):
        imported.put(("region",), found[1], at)


def _stem(name: str) -> str:
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(it for it in words if it not in ("aws", "sqs", "queue", "url", "uri", "arn", "name"))[:80]


def _is_secret(it: Variable, value: str) -> bool:
    if TRIVIAL.fullmatch(value):
        return False
    if LOOKS_SECRET.search(it.name) or _HOLDS_PASSWORD.search(value):
        return True
    return it.is_private and not _LOOKS_PLAIN.search(it.name)
