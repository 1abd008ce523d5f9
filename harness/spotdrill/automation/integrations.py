"""What a state machine's Task, or a universal target, can call."""

import json
from collections.abc import Callable
from typing import Any

from spotdrill.automation import flows
from spotdrill.automation.ecs_calls import recased
from spotdrill.automation.flows import Failure, Flow
from spotdrill.automation.functions import Functions
from spotdrill.automation.loops import Origin
from spotdrill.automation.site import Site
from spotdrill.aws import ApiError, Json
from spotdrill.awslang.states import INTEGRATION, INVOKE
from spotdrill.spec.automation import name_in

_ERROR_PREFIXES = {"ecs": "Ecs", "cloudwatch": "CloudWatch", "sns": "SNS"}

# (service, action, parameters, who calls) -> the reply
CallAws = Callable[[str, str, Json, Origin], Json]


class Integrations:
    def __init__(self, site: Site, functions: Functions, call_aws: CallAws) -> None:
        self._site = site
        self._functions = functions
        self._call_aws = call_aws

    def run_task(self, origin: Origin, resource: str, arguments: Any, request: str) -> Flow[Any]:
        if resource.startswith("arn:aws:states:") and not isinstance(arguments, dict):
            raise Failure("States.Runtime", f"The parameters of {resource} must be an object")
        if integration := INTEGRATION.fullmatch(resource):
            return self.call_sdk(integration[1], integration[2], arguments, origin)
        name = name_in(str(arguments.get("FunctionName")) if resource == INVOKE else resource)
        if name not in self._site.testbed.automation.functions:
            raise Failure("Lambda.ResourceNotFoundException", f"Function not found: {name}")
        event = arguments.get("Payload", {}) if resource == INVOKE else arguments
        if resource == INVOKE and arguments.get("InvocationType") == "Event":
            flows.start(self._site.clock, self._functions.deliver(name, event, origin), lambda _: None)
            return {"Payload": "", "StatusCode": 202}
        result = yield flows.detached(self._site.clock, self._functions.invoke(name, event, origin, request, True))
        return {"ExecutedVersion": "$LATEST", "Payload": result, "StatusCode": 200} if resource == INVOKE else result

    def call_sdk(self, service: str, action: str, params: Json, origin: Origin) -> Json:
        if service == "sns" and not isinstance(params.get("Message", ""), str):
            params = params | {"Message": json.dumps(params["Message"])}
        params = recased(params, str.lower) if service == "ecs" else params
        try:
            reply = self._call_aws(service, action[0].upper() + action[1:], params, origin)
        except ApiError as error:
            raise Failure(f"{_ERROR_PREFIXES[service]}.{error.code}", error.message) from None
        return dict(recased(reply, str.upper))
