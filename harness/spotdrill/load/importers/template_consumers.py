"""Which of a template's services take jobs from a queue, and which only send them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase

from spotdrill.load.importers.imported import lookup
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.load.importers.template_stores import json_in

_WORKER = re.compile("worker|consumer|listener|processor", re.IGNORECASE)
_PRODUCER = re.compile(r"(?i:(?<![a-z])(api|web|http|frontend|producer|publisher))(?![a-z])|Api|Web(?![a-z])|Producer")
_MAY_GRANT_SQS = re.compile("SQS|Administrator|PowerUser|^(?!arn:aws[\\w-]*:iam::aws:)")


@dataclass(frozen=True)
class Candidate:
    name: str
    service: Resource
    task: Resource | None
    granted: list[str] | None  # the queues that its role may receive from, if the template says

    @property
    def role(self) -> str:
        return self.task["TaskRoleArn"].known_text() if self.task else ""

    @property
    def seems_to_send(self) -> bool:
        containers = self.task["ContainerDefinitions"].raw if self.task else None
        has_port = re.search("(?i)containerPort", str(containers)) is not None
        is_balanced = bool(self.service.properties.peek("LoadBalancers").raw)
        return is_balanced or (not _WORKER.search(self.name) and (has_port or bool(_PRODUCER.search(self.name))))


def queue_grants(stack: Stack) -> dict[str, list[str]]:
    """The queues that each role may receive from, by its id. A role is missing where its policies do not say."""
    documents: dict[str, list[Node]] = defaultdict(list)
    vague = set()
    for role in stack.all("IAM::Role"):
        try:
            documents[role.id] += (policy["PolicyDocument"] for policy in role["Policies"])
            for arn in (node.known_text() for node in role["ManagedPolicyArns"]):
                if policy := stack.find("IAM::ManagedPolicy", arn):
                    documents[role.id].append(policy["PolicyDocument"])
                elif _MAY_GRANT_SQS.search(arn):
                    vague.add(role.id)
        except UnresolvedError:
            vague.add(role.id)
    for policy in stack.all("IAM::Policy", "IAM::ManagedPolicy", "IAM::RolePolicy"):
        names = (*(policy["Roles"] if isinstance(policy["Roles"].raw, list) else ()), policy["RoleName"])
        for role in filter(None, (stack.find("IAM::Role", name.known_text()) for name in names)):
            documents[role.id].append(policy["PolicyDocument"])
    grants: dict[str, list[str]] = {}
    for id, document in [(key, node) for key, nodes in documents.items() for node in nodes]:
        try:
            for statement in json_in(document)["Statement"].one_or_many():
                actions = [action.text().lower() for action in statement["Action"].one_or_many()]
                if statement["Effect"].text() == "Allow" and any(
                    action.startswith(("sqs:", "*")) for action in actions
                ):
                    readable = grants.setdefault(id, [])
                    if any(fnmatchcase("sqs:receivemessage", action) for action in actions):
                        queues = [
                            stack.find("SQS::Queue", arn.known_text()) for arn in statement["Resource"].one_or_many()
                        ]
                        readable += [stack.name(queue) for queue in queues if queue]
                        vague |= set() if all(queues) else {id}
        except UnresolvedError:
            vague.add(id)
    # What is surely granted still says more than a variable's name does.
    return {id: queues for id, queues in grants.items() if id not in vague or queues}


def settle_consumers(stack: Stack, candidates: list[Candidate], has_grants: bool) -> None:
    imported, services = stack.imported, stack.imported.data["services"]
    _tell_producers(stack, candidates)
    consumers = {name: settings["queue"] for name, settings in services.items() if _consumes(settings)}
    queues, at = imported.work_queues, stack.root["Resources"]
    if queues and not consumers:  # as for a worker that looks its queue up
        if len(services) == len(queues) == 1 and not has_grants:
            _tie(stack, next(iter(services)), queues[0], at)
        else:
            text = "tie no service to a queue. Set `jobs.queue` and a service's `consumer: true`, or else `queues: {}`"
            imported.note(at, text, ("jobs", "queue"))
    for name, queue in consumers.items():
        if not stack.find("SQS::Queue", queue):
            _ask_about(stack, name, queue)
        providers = [provider["name"] for provider in services[name].get("capacity_providers", ())]
        is_idle = str(services[name].get("desired_count")) == "0" and providers == ["FARGATE"]
        if is_idle and list(consumers.values()).count(queue) > 1:  # a standby goes last, so that `worker:` is not it
            services[name] = services.pop(name)


def _consumes(settings: dict[str, object]) -> bool:
    return "queue" in settings and settings.get("consumer") is not False


def _tie(stack: Stack, name: str, queue: str, at: Node) -> None:
    stack.imported.data["services"][name].pop("consumer", None)
    stack.imported.put(("services", name, "queue"), queue, at)


def _tell_producers(stack: Stack, candidates: list[Candidate]) -> None:
    """A variable that names a queue does not say which way the messages go, and nor does a shared role."""
    imported, services = stack.imported, stack.imported.data["services"]
    tied = [candidate for candidate in candidates if _consumes(services[candidate.name])]
    untied = [
        other for other in candidates if other not in tied and other.granted is None and _WORKER.search(other.name)
    ]
    for candidate in tied:
        queue, setting = services[candidate.name]["queue"], ("services", candidate.name, "consumer")
        rivals = [
            other for other in tied if other.task is not candidate.task and services[other.name]["queue"] == queue
        ]
        workers = [other for other in rivals or untied if not other.seems_to_send]
        is_granted = bool(candidate.granted) and all(other.role != candidate.role for other in rivals)
        if candidate.seems_to_send and workers and not is_granted:
            _tie(stack, workers[0].name, queue, workers[0].service.node)
            imported.put(setting, False, candidate.service.node)
            text = f"is taken only to send to {queue}, and {workers[0].name} to read it. If it reads too, set"
            imported.note(candidate.service.node, f"{text} `{'.'.join(setting)}: true`", setting)
        elif (candidate.seems_to_send and (workers or not is_granted)) or (
            not is_granted and workers and not _WORKER.search(candidate.name)
        ):
            text = f"is taken to read {queue}. If it only sends, set `{'.'.join(setting)}: false`"
            imported.note(candidate.service.node, text, setting)


def _ask_about(stack: Stack, service: str, queue: str) -> None:
    """A queue that is made elsewhere has figures of its own, and SQS's defaults would hide what they do."""
    imported, at = stack.imported, stack.imported.places["queues", queue]
    is_overruled = (
        lookup(imported.stated, ("jobs", "queue")) not in (None, queue) or imported.stated.get("queues") == {}
    )
    if is_overruled or lookup(imported.stated, ("services", service, "consumer")) is False:
        return
    try:
        cause = "names a queue that is made elsewhere" if at.value else "is empty"
    except UnresolvedError as error:
        cause = error.reason
    reason = f"{cause}, so the visibility timeout and max_receive_count of `{queue}` are not known"
    imported.need(("queues", queue, "visibility_timeout"), at, reason)
