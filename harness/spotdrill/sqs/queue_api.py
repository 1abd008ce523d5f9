"""The SQS actions on queues themselves."""

from collections.abc import Callable

from spotdrill.aws import ApiError, Json
from spotdrill.spec.queue import QUEUE_NAME
from spotdrill.sqs import errors
from spotdrill.sqs.client import Client
from spotdrill.sqs.queue import Context, Queue
from spotdrill.sqs.settings import SETTABLE, Settings

_MAX_QUEUES = 1000


class QueueApi:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._queues = context.queues
        self.unconfigured: set[str] = set()  # the testbed gives only their names, so a CreateQueue settles the rest
        self.actions: dict[str, Callable[[Client, Json], Json | None]] = {
            "CreateQueue": self._create_queue,
            "GetQueueUrl": self._get_queue_url,
            "ListQueues": self._list_queues,
            "ListDeadLetterSourceQueues": self._list_sources,
            "GetQueueAttributes": self._get_attributes,
            "SetQueueAttributes": lambda _, params: self.find(params).settings.update(params.get("Attributes", {})),
            "PurgeQueue": lambda _, params: self.find(params).purge(),
            "DeleteQueue": self._delete_queue,
            "TagQueue": lambda _, params: self.find(params).tags.update(params.get("Tags", {})),
            "UntagQueue": self._untag,
            "ListQueueTags": lambda _, params: {"Tags": tags} if (tags := self.find(params).tags) else {},
        }

    def find(self, params: Json) -> Queue:
        """Only the name in a URL counts, since tasks know one queue under different hosts."""
        if not params.get("QueueUrl"):
            raise errors.missing("QueueUrl")
        if queue := self._queues.get(params["QueueUrl"].rstrip("/").rpartition("/")[2]):
            return queue
        raise errors.no_such_queue()

    def url(self, caller: Client, name: str) -> str:
        """It names the caller's own endpoint, because JavaScript SDKs send to the URL's host."""
        return f"{caller.url}/{self._context.account.id}/{name}"

    def create(self, name: str, attributes: dict[str, str]) -> Queue:
        if attributes and name in self.unconfigured and name in self._queues:
            self._queues[name].settings.update(attributes)
            self.unconfigured.remove(name)
        if name in self._queues:
            held = self._queues[name].settings.attributes
            if differing := [key for key, value in attributes.items() if held.get(key) != value]:
                message = (
                    f"A queue already exists with the same name and a different value for attribute {differing[0]}"
                )
                raise ApiError("QueueNameExists", message, query_code="QueueAlreadyExists")
            return self._queues[name]
        fifo = attributes.get("FifoQueue", "").lower() == "true"
        if not QUEUE_NAME.fullmatch(name) or name.endswith(".fifo") != fifo:
            raise errors.invalid("Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
        if len(self._queues) >= _MAX_QUEUES:
            raise ApiError("OverLimit", f"A testbed holds at most {_MAX_QUEUES} queues.", 403)
        settings = Settings(fifo)
        settings.update(attributes)
        return self._queues.setdefault(name, Queue(name, settings, self._context))

    def _create_queue(self, caller: Client, params: Json) -> Json:
        queue = self.create(params.get("QueueName", ""), params.get("Attributes", {}))
        queue.tags.update(params.get("tags", {}))
        return {"QueueUrl": self.url(caller, queue.name)}

    def _get_queue_url(self, caller: Client, params: Json) -> Json:
        if params.get("QueueName") not in self._queues:
            raise errors.no_such_queue()
        return {"QueueUrl": self.url(caller, params["QueueName"])}

    def _list_queues(self, caller: Client, params: Json) -> Json:
        prefix, after = params.get("QueueNamePrefix", ""), params.get("NextToken", "")
        names = sorted(name for name in self._queues if name.startswith(prefix) and name > after)
        page = names[: params.get("MaxResults") or None]
        found: Json = {"QueueUrls": [self.url(caller, name) for name in page]} if page else {}
        return found | {"NextToken": page[-1]} if len(page) < len(names) else found

    def _list_sources(self, caller: Client, params: Json) -> Json:
        target = self.find(params).name
        sources = (name for name, queue in self._queues.items() if queue.settings.dead_letter_name == target)
        return {"queueUrls": [self.url(caller, name) for name in sources]}

    def _get_attributes(self, caller: Client, params: Json) -> Json:
        queue, names = self.find(params), params.get("AttributeNames", ())
        attributes = queue.settings.attributes | {
            "QueueArn": queue.arn,
            "ApproximateNumberOfMessages": str(queue.visible),
            "ApproximateNumberOfMessagesNotVisible": str(queue.in_flight),
            "ApproximateNumberOfMessagesDelayed": str(queue.delayed),
            "CreatedTimestamp": f"{queue.created_at:.0f}",
            "LastModifiedTimestamp": f"{queue.created_at:.0f}",
        }
        if unknown := [name for name in names if name != "All" and name not in attributes and name not in SETTABLE]:
            raise ApiError("InvalidAttributeName", f"Unknown Attribute {unknown[0]}.")
        chosen = {name: value for name, value in attributes.items() if name in names or "All" in names}
        return {"Attributes": chosen} if chosen else {}

    def _delete_queue(self, caller: Client, params: Json) -> None:
        queue = self._queues.pop(self.find(params).name)
        queue.purge()
        queue.close()

    def _untag(self, caller: Client, params: Json) -> None:
        for key in params.get("TagKeys", ()):
            self.find(params).tags.pop(key, None)
