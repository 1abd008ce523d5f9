"""What a task is told about the testbed, and what it is never told."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from spotdrill.aws import Account
from spotdrill.gateway import credentials, stubs
from spotdrill.runtime.contract import Address
from spotdrill.spec.dependencies import URLS
from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import CREDENTIALS, expand

_AWS_QUEUE = re.compile(
    r"https?://(?:[\w.-]+\.)?(?:sqs(?:-fips)?\.[\w.-]+?|queue)\.(?:amazonaws\.com(?:\.cn)?|api\.aws)(?::\d+)?"
    r"(?:/[^/\s]+/([\w-]+(?:\.fifo)?))?"
)
_PYTHON = re.compile(r"python[\d.}]*$")
_JAVA = "JAVA_TOOL_OPTIONS"
_ALWAYS_OURS = {"AWS_ENDPOINT_URL_SQS", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}


class Environment:
    """As seen through one endpoint."""

    def __init__(
        self,
        testbed: Testbed,
        account: Account,
        gateway: Address,
        service: Service | None = None,
        scratch: Path | None = None,
    ) -> None:
        self._testbed = testbed
        self._account = account
        self.gateway = gateway
        self.aliases: dict[int, int] = {}  # as in a `Launch`
        self.trust: Mapping[str, str] = {}  # the variables by which a client trusts the run's authority
        self._is_task = service is not None
        queue = testbed.queue_of(service) if service else testbed.jobs_queue
        self._queue = queue.sqs_name if queue else None
        # A supervisor's child writes to a pipe, where evidence would sit in a buffer. Python on the terminal itself
        # writes whole lines, which unbuffered it would not.
        self._is_python = bool(service and service.command and _PYTHON.search(service.command[0]))
        self.variables = {
            "endpoint": gateway.url,
            "endpoint.host": gateway.host,
            "endpoint.port": str(gateway.port),
            "python": sys.executable,
            "scratch": str(scratch or ""),
            "account": account.id,
            "region": account.region,
            "webhook.url": f"{gateway.url}/webhook",
            **{f"stubs.{name}.url": f"{gateway.url}{stubs.PATH}{name}" for name in testbed.stubs},
            **self._results(),
            **(self._of_queue("queue", self._queue) if self._queue else {}),
        }
        for key, other in testbed.queues.items():
            self.variables |= self._of_queue(f"queues.{key}", other.sqs_name)

    def expand(self, text: str, **job: str) -> str:
        """Fill in `${...}`, and turn a queue URL on AWS into the testbed's."""
        values = self.variables | {f"job.{name}": value for name, value in job.items()}
        return _AWS_QUEUE.sub(self._local_queue, expand(text, values))

    def around(self, own: Mapping[str, str]) -> dict[str, str]:
        """The file's variables may replace the defaults, but not the keys or the endpoint."""
        defaults = {
            "AWS_REGION": self._account.region,
            "AWS_DEFAULT_REGION": self._account.region,
            **({"AWS_EXECUTION_ENV": "AWS_ECS_FARGATE"} if self._is_task else {}),
            **({} if self._is_python else {"PYTHONUNBUFFERED": "1"}),
            **({"QUEUE_URL": self.variables["queue.url"]} if self._queue else {}),
        }
        given = {name: self.expand(value) for name, value in own.items() if not _is_ours(name, value)}
        ours = {
            "AWS_ENDPOINT_URL": self.gateway.url,
            "AWS_ACCESS_KEY_ID": credentials.KEY,
            "AWS_SECRET_ACCESS_KEY": credentials.KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if self._is_task:
            # ECS sets ..._RELATIVE_URI, which an SDK would resolve against the real agent's address.
            ours["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = self.gateway.url + credentials.PATH
        # The file's own list of authorities gives way only where a stub needs it to.
        has_hosts = any(stub.host for stub in self._testbed.stubs.values())
        trust = {name: value for name, value in self.trust.items() if has_hosts or name not in given or name == _JAVA}
        if _JAVA in given and _JAVA in trust:
            trust[_JAVA] = f"{given[_JAVA]} {trust[_JAVA]}"
        return defaults | given | trust | ours

    def add_dependency(self, name: str, address: Address) -> None:
        parts = {"host": address.host, "port": str(address.port)}
        if (spec := self._testbed.dependencies.get(name)) and spec.server:
            parts["url"] = URLS[spec.server].format(**parts)
        self.variables |= {f"dependencies.{name}.{part}": value for part, value in parts.items()}

    def _of_queue(self, prefix: str, name: str) -> dict[str, str]:
        return _named(prefix, name, self._queue_url(name), self._account.arn("sqs", name))

    def _queue_url(self, name: str) -> str:
        return f"{self.gateway.url}/{self._account.id}/{name}"

    def _local_queue(self, found: re.Match[str]) -> str:
        if not found[1]:
            return self.gateway.url
        if queue := self._testbed.find_queue(found[1]):
            return self._queue_url(queue.sqs_name)
        implied = [self.variables.get("results.name"), *(it.dead_letter_name for it in self._testbed.queues.values())]
        return self._queue_url(found[1] if found[1] in implied else self._queue or found[1])

    def _results(self) -> dict[str, str]:
        if not (writes := next(iter(self._testbed.stores), None)):
            return {}
        name = writes.target
        if writes.sqs:
            queue = self._testbed.find_queue(name)
            return self._of_queue("results", queue.sqs_name if queue else name)
        arns = {"dynamodb": self._account.arn("dynamodb", f"table/{name}"), "s3": f"arn:aws:s3:::{name}"}
        arn = arns.get(writes.service, self._account.arn(writes.service, name))
        return _named("results", name, f"{self.gateway.url}/{name}", arn)


def _named(prefix: str, name: str, url: str, arn: str) -> dict[str, str]:
    return {f"{prefix}.name": name, f"{prefix}.url": url, f"{prefix}.arn": arn}


def _is_ours(name: str, value: str) -> bool:
    leads_to_aws = name.startswith("AWS_ENDPOINT_URL") and ("amazonaws.com" in value or ".api.aws" in value)
    return leads_to_aws or name in _ALWAYS_OURS or CREDENTIALS.fullmatch(name) is not None
