"""What a state machine's Task, or a universal target, can call."""

import json
from collections.abc import Callable
from typing import Any

from spotdrill.automation import flows
from spotdrill.automation.flows import Failure, Flow
from spotdrill.automation.functions import Functions
from spotdrill.automation.loops import Origin
from spotdrill.aws import ApiError, Json
from spotdrill.awslang.states import INTEGRATION, INVOKE
from spotdrill.clock import Clock
from spotdrill.spec.automation import name_in

_ERROR_PREFIXES = {"ecs": "Ecs", "cloudwatch": "CloudWatch", "sns": "SNS"}

# (service, action, parameters, who calls) -> the reply
CallAws = Callable[[str, str, Json, Origin], Json]


class Integrations:
    def __init__(self, clock: Clock, functions: Functions, call_aws: CallAws) -> None:
        self._clock, self._functions, self._call_aws = clock, functions, call_aws

    def run_task(self, origin: Origin, resource: str, arguments: Any, request: str) -> Flow[Any]:
        if resource.startswith("arn:aws:states:") and not isinstance(arguments, dict):
            raise Failure("States.Runtime", f"The parameters of {resource} must be an object")
        if integration := INTEGRATION.fullmatch(resource):
            return self.call_sdk(integration[1], integration[2], arguments, origin)
        name = name_in(str(arguments.get("FunctionName")) if resource == INVOKE else resource)
        if name not in self._functions.specs:
            raise Failure("Lambda.ResourceNotFoundException", f"Function not found: {name}")
        event = arguments.get("Payload", {}) if resource == INVOKE else arguments
        if resource == INVOKE and arguments.get("InvocationType") == "Event":
            flows.start(self._clock, self._functions.deliver(name, event, origin), lambda _: None)
            return {"Payload": "", "StatusCode": 202}
        result = yield flows.detached(self._clock, self._functions.invoke(name, event, origin, request, True))
        return {"ExecutedVersion": "$LATEST", "Payload": result, "StatusCode": 200} if resource == INVOKE else result

    def call_sdk(self, service: str, action: str, params: Json, origin: Origin) -> Json:
        if service == "sns" and not isinstance(params.get("Message", ""), str):
            params = params | {"Message": json.dumps(params["Message"])}
        params = _recased(params, str.lower) if service == "ecs" else params
        try:
            reply = self._call_aws(service, action[0].upper() + action[1:], params, origin)
        except ApiError as error:
            raise Failure(f"{_ERROR_PREFIXES[service]}.{error.code}", error.message) from None
        return dict(_recased(reply, str.upper))


def _recased(value: Any, change: Callable[[str], str]) -> Any:
    """Step Functions and Scheduler start each of ECS's member names with a capital."""
    if isinstance(value, dict):
        return {change(key[:1]) + key[1:]: _recased(inner, change) for key, inner in value.items()}
    return [_recased(inner, change) for inner in value] if isinstance(value, list) else value
