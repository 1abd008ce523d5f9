"""A container's variables, with whatever points at AWS or at an emulator pointed at the testbed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from spotdrill.load.importers.imported import ACCOUNT, Gap, Imported, Setting, variable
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
_A_QUEUES_URL = re.compile(r"(queue|sqs)\S*url", re.IGNORECASE)  # in the name of a parameter, export or output
_NOT_AN_INPUT = re.compile(
    r"(?<![a-z])(dlq|dead|out(put|bound|going)?(?![a-z])|result|response|reply|dest|target|fail|error)", re.IGNORECASE
)
_LOOKS_PLAIN = re.compile(r"(^|_)(TABLE|BUCKET|TOPIC|QUEUE|REGION|LEVEL|NAME|ENV|HOST|PORT|MODE)$", re.IGNORECASE)
# How Celery, Dramatiq, Laravel and Shoryuken are told which queues to read.
_QUEUE_OPTION = re.compile(r"(?:celery|dramatiq|queue:work|queue:listen|shoryuken)\b.*")
_QUEUES_NAMED = re.compile(r"\s(?:-Q[ =]?|(?:-q|--queues?)[ =])['\"]?([A-Za-z][\w.,-]*)")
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
        self._commanded: list[str] = []
        local = "|".join([_LOCAL_HOST, *(rf"{re.escape(host)}(?![\w.-])" for host in emulators)])
        self._queue_url = re.compile(rf"https?://(?:{_AWS_HOST}|{local})(?::\d+)?/[^/,]{{1,80}}/({_NAME})")
        self._endpoint = re.compile(rf"(https?|sqs)://(?:[^/@\s]*@)?(?:{_AWS_HOST}|{local})(?::\d+)?")

    @property
    def inputs(self) -> list[str]:
        """The queues that its command names, or else those that it may consume, to judge by their names."""
        if self._commanded:
            return self._commanded
        named = self._queues.items()
        outputs = {queue for name, queue in named if _NOT_AN_INPUT.search(f"{name} {queue}")}
        return list(dict.fromkeys(queue for _, queue in named if queue not in outputs))

    def put(self, container: Setting, variables: list[Variable], consumed: str | None = None) -> None:
        """`consumed` is the queue that the service is known to read, for a variable whose value is unknown."""
        latest = {entry.name: entry for entry in variables if not CREDENTIALS.fullmatch(entry.name)}
        # A URL says more than a bare name does, and either says more than a variable with no value.
        for entry in sorted(
            latest.values(), key=lambda entry: (entry.value == "", not entry.value, ":" not in (entry.value or ""))
        ):
            if entry.value is None:
                value = self._stand_in(entry, container, consumed)
            else:
                value = self._known(entry, entry.value) if entry.value else self._empty(entry, container, consumed)
            is_secret = self._has_secrets and value == entry.value and _is_secret(entry, value)
            self._imported.put((*container, "secrets" if is_secret else "env", entry.name), value, entry.at)

    def command(self, words: list[str], at: Node) -> list[str] | None:
        """A command, with its addresses pointed at the testbed. It may name the queues that the worker reads."""
        options = _QUEUE_OPTION.search(" ".join(words))
        listed = ",".join(_QUEUES_NAMED.findall(options[0])).split(",") if options else ()
        for name in (name for name in listed if QUEUE_NAME.fullmatch(name) and not name.isdigit()):
            # Celery may put a prefix before the name.
            known = [queue for queue in self._imported.work_queues if queue.endswith(name)]
            if name in known or len(known) == 1 or not self._imported.is_stack:
                self._commanded.append(known[0] if len(known) == 1 else name)
                self._queue("", self._commanded[-1], "name", at)
            else:
                self._imported.note(
                    at,
                    f"names the queue `{name}`, which is not made here. If jobs go there, set `jobs.queue`",
                    ("jobs", "queue"),
                )
        return [self.localized("command", word, at) for word in words] or None

    def choose_queue(
        self, service: str, at: Node, granted: list[str] | None = None, may_lack_one: bool = False
    ) -> None:
        """`granted` is what its role may receive from, where the file says."""
        setting, named = ("services", service), self.inputs
        choices = named if granted is None else sorted(dict.fromkeys(granted), key=lambda queue: queue not in named)
        choices = list(dict.fromkeys(self._commanded)) or choices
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

    def _known(self, entry: Variable, text: str) -> str:
        if not _REGION.fullmatch(text) or entry.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            note_region(self._imported, text, entry.at)
        if entry.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            return variable("region")
        part = queue_part(entry.name, "name")
        if part == "name" and QUEUE_NAME.fullmatch(text) and not TRIVIAL.fullmatch(text):
            return self._queue(entry.name, text, part, entry.at)
        if part == "url" and not self._queue_url.search(text) and _UNFINISHED_URL.match(text):
            return self._unnamed_queue(entry, part, None)
        if re.search("BUCKET(_?NAME)?$", entry.name, re.IGNORECASE) and BUCKET_NAME.fullmatch(text):
            self._imported.add(("resources", "buckets"), text, entry.at)
        return self.localized(entry.name, text, entry.at)

    def _empty(self, entry: Variable, container: Setting, consumed: str | None) -> str:
        """Deployment may fill in the worker's own queue. Any other empty variable may well mean that there is none."""
        if entry.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            return variable("region")
        if not (part := queue_part(entry.name, "name")):
            return ""
        stem, queues = _stem(entry.name), self._imported.work_queues
        queue = next((queue for name, queue in self._queues.items() if _stem(name) == stem), None)
        if not (queue or _NOT_AN_INPUT.search(entry.name)):
            usual = "jobs" if not self._imported.is_stack else queues[0] if len(queues) == 1 else None
            queue = (None if stem else self.inputs[0]) if self.inputs else consumed or usual
        outcome = f"holds the {part} of the queue `{queue}`" if queue else "stays so"
        text = f"is empty, and {entry.name} {outcome}. If deployment gives it another value, set that under `env`"
        self._imported.note(entry.at, text, (*container, "env", entry.name))
        return self._queue(entry.name, queue, part, entry.at) if queue else ""

    def _stand_in(self, entry: Variable, container: Setting, consumed: str | None) -> str:
        """Many programs will not start without the variable, though they never use it."""
        if entry.name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            return variable("region")
        is_url = _A_QUEUES_URL.search(entry.why_unknown) and not _NOT_AN_INPUT.search(entry.why_unknown)
        if part := queue_part(entry.name, "url") or ("url" if is_url else None):
            return self._unnamed_queue(entry, part, consumed)
        if re.search("(AWS|SQS)_ENDPOINT", entry.name):
            return variable("endpoint")
        remedy = "If the worker needs it, set it under `env` or `secrets`"
        text = f"{entry.why_unknown}, so {entry.name} is `{UNSET}`. {remedy}"
        self._imported.gaps.append(Gap(entry.at.about(text), (*container, "env", entry.name), is_unset=True))
        return UNSET

    def _unnamed_queue(self, entry: Variable, part: str, consumed: str | None) -> str:
        stem = _stem(entry.name)
        queue = next((queue for name, queue in self._queues.items() if _stem(name) == stem), None)
        if not (queue or _NOT_AN_INPUT.search(entry.name)):
            queue = consumed if not self.inputs else None if stem else self.inputs[0]
        return self._queue(entry.name, queue or stem or "jobs", part, entry.at)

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
    if not imported.region and not imported.is_stack and (found := _REGION.search(text)):
        imported.put(("region",), found[1], at)


def _stem(name: str) -> str:
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(word for word in words if word not in ("aws", "sqs", "queue", "url", "uri", "arn", "name"))[:80]


def _is_secret(entry: Variable, value: str) -> bool:
    if TRIVIAL.fullmatch(value):
        return False
    if LOOKS_SECRET.search(entry.name) or _HOLDS_PASSWORD.search(value):
        return True
    return entry.is_private and not _LOOKS_PLAIN.search(entry.name)
