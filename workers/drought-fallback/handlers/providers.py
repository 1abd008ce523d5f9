"""Moving a service from one capacity provider to the other, and saying so in chat."""

import json
import os
import time
import urllib.request

import boto3

POLL_SECONDS = 30

ecs = boto3.client("ecs")


def move(cluster, service, provider):
    strategy = [{"capacityProvider": provider, "weight": 1}]
    ecs.update_service(cluster=cluster, service=service, capacityProviderStrategy=strategy, forceNewDeployment=True)


def runs_on(cluster, service, provider):
    arns = ecs.list_tasks(cluster=cluster, serviceName=service)["taskArns"]
    tasks = ecs.describe_tasks(cluster=cluster, tasks=arns)["tasks"] if arns else []
    return any((task["capacityProviderName"], task["lastStatus"]) == (provider, "RUNNING") for task in tasks)


def wait_for(cluster, services, provider, polls):
    """Returns the services that never got a task there."""
    for _ in range(polls):
        time.sleep(POLL_SECONDS)
        if not (services := [it for it in services if not runs_on(cluster, it, provider)]):
            break
    return services


def tell(text):
    body = json.dumps({"text": text}).encode()
    request = urllib.request.Request(os.environ["WEBHOOK_URL"], body, {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=10).close()
