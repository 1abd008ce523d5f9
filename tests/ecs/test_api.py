import functools

import botocore.session
import pytest
from botocore.validate import validate_parameters

from spotdrill.aws import ApiError
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import MIXED, Rig

ON_DEMAND = [{"capacityProvider": "FARGATE", "weight": 1}]
BOTH = ["FARGATE", "FARGATE_SPOT"]


@functools.cache
def model():
    return botocore.session.get_session().get_service_model("ecs")


def test_every_reply_fits_botocores_model():
    sidecars = {"proxy": {"image": "proxy", "depends_on": "worker"}}
    rig = Rig({"desired_count": 4, "capacity_providers": MIXED, "secrets": {"KEY": "hunter2"}, "sidecars": sidecars}, 5)
    arn = rig.running[0].arn
    for action, params in {
        "ListClusters": {},
        "DescribeClusters": {"clusters": ["spotdrill", "other"]},
        "PutClusterCapacityProviders": {"capacityProviders": BOTH, "defaultCapacityProviderStrategy": ON_DEMAND},
        "ListServices": {},
        "UpdateTaskProtection": {"tasks": [arn], "protectionEnabled": True},
        "GetTaskProtection": {"tasks": [arn, "other"]},
        "UpdateService": {"service": "worker", "forceNewDeployment": True},
        "DescribeServices": {"services": ["worker", "other"]},
        "ListTasks": {},
        "StopTask": {"task": arn},
        "DescribeTasks": {"tasks": [arn, "other"]},
        "DescribeTaskDefinition": {"taskDefinition": "worker"},
    }.items():
        reply = rig.call(action, **params)
        validate_parameters(reply, model().operation_model(action).output_shape)
        assert next(iter(reply.values())), action
        assert [it["reason"] for it in reply.get("failures", ())] == ["MISSING"] * str(params).count("other")
        assert "hunter2" not in str(reply)


def test_paging_gives_each_task_once_while_the_list_changes():
    rig = Rig({"desired_count": 130})
    first = rig.call("ListTasks")
    rig.call("StopTask", task=first["taskArns"][0])
    second = rig.call("ListTasks", nextToken=first["nextToken"])
    listed = first["taskArns"] + second["taskArns"]
    assert (len(first["taskArns"]), "nextToken" in second, len(set(listed))) == (100, False, len(listed))
    assert {task.arn for task in rig.running} <= set(listed)


def test_services_come_ten_to_a_page():
    rig = Rig(services={f"app{number}": {"command": "serve"} for number in range(11)})
    first = rig.call("ListServices")
    assert len(first["serviceArns"]) == 10
    assert len(rig.call("ListServices", nextToken=first["nextToken"])["serviceArns"]) == 2


def test_list_tasks_filters():
    rig = Rig(services={"app": {"command": "serve"}})
    worker, app = rig.cluster.tasks
    assert rig.call("ListTasks", serviceName="app")["taskArns"] == [app.arn]
    assert rig.call("ListTasks", family="worker")["taskArns"] == [worker.arn]
    assert rig.call("ListTasks", startedBy=app.deployment.id)["taskArns"] == [app.arn]
    rig.interrupt([worker])
    assert rig.call("ListTasks", desiredStatus="STOPPED")["taskArns"] == [worker.arn]
    rig.advance(3700)
    assert rig.call("DescribeTasks", tasks=[worker.id])["failures"] == [{"arn": worker.arn, "reason": "MISSING"}]


def test_describe_services_follows_a_rollout():
    rig = Rig({"desired_count": 2})
    rig.call("UpdateService", service="worker", forceNewDeployment=True, capacityProviderStrategy=ON_DEMAND)

    def deployments():
        (service,) = rig.call("DescribeServices", services=[rig.cluster.names.service_arn("worker")])["services"]
        shown = ("status", "rolloutState", "runningCount", "pendingCount")
        return [tuple(it[key] for key in shown) for it in service["deployments"]], service["events"][0]["message"]

    assert deployments()[0] == [("PRIMARY", "IN_PROGRESS", 0, 2), ("ACTIVE", "COMPLETED", 2, 0)]
    rig.advance(70)
    assert deployments() == ([("PRIMARY", "COMPLETED", 2, 0)], "(service worker) has reached a steady state.")
    assert rig.split == (2, 0)


def test_an_earlier_revision_can_be_deployed_again():
    rig = Rig()
    rig.cluster.deploy("worker", Deploy(command="new"))
    rig.advance(100)
    assert rig.call("DescribeTaskDefinition", taskDefinition="worker")["taskDefinition"]["revision"] == 2
    rig.call("UpdateService", service="worker", taskDefinition="worker:1", desiredCount=2)
    rig.advance(100)
    assert [task.spec.command for task in rig.running] == [("work",)] * 2


def test_a_deployment_configuration_applies_to_the_rollout_that_it_comes_with():
    rig = Rig()
    limits = {"minimumHealthyPercent": 0, "maximumPercent": 100}
    rig.call("UpdateService", service="worker", forceNewDeployment=True, deploymentConfiguration=limits)
    assert rig.running == []


def update(**params):
    return "UpdateService", {"service": "worker", "desiredCount": 5, "forceNewDeployment": True, **params}


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        (("ListTasks", {"cluster": None}), "ClusterNotFoundException", "Cluster not found"),
        (("ListTasks", {"serviceName": "other"}), "ServiceNotFoundException", "Service not found"),
        (("ListTasks", {"nextToken": "é"}), "InvalidParameterException", "Invalid token"),
        (("ListTasks", {"maxResults": 101}), "InvalidParameterException", "maxResults"),
        (("DescribeTasks", {"tasks": []}), "InvalidParameterException", "Tasks cannot be empty"),
        (("DescribeServices", {"services": ["worker"] * 11}), "InvalidParameterException", "at most 10"),
        (("StopTask", {"task": "other"}), "InvalidParameterException", "task was not found"),
        (("DescribeTaskDefinition", {"taskDefinition": "worker:2"}), "ClientException", "Unable to describe"),
        (("PutClusterCapacityProviders", {"capacityProviders": ["FARGATE"]}), "ResourceInUseException", "in use"),
        (("PutClusterCapacityProviders", {"capacityProviders": ["EC2"]}), "InvalidParameterException", "not found"),
        (
            ("UpdateTaskProtection", {"protectionEnabled": True, "expiresInMinutes": 0}),
            "InvalidParameterException",
            "2880",
        ),
        (("RunTask", {}), "UnknownOperationException", "does not emulate RunTask"),
        (update(service="other"), "ServiceNotFoundException", "Service not found"),
        (update(desiredCount=-1), "InvalidParameterException", "desiredCount"),
        (update(desiredCount="3"), "InvalidParameterException", "desiredCount"),
        (update(deploymentConfiguration={"maximumPercent": 100}), "InvalidParameterException", "block deployments"),
        (update(capacityProviderStrategy=[{"capacityProvider": "FARGATE"}]), "InvalidParameterException", "no weight"),
        (update(capacityProviderStrategy=[{"capacityProvider": "X"}]), "InvalidParameterException", "not associated"),
        (
            update(capacityProviderStrategy=[{"capacityProvider": it, "base": 1, "weight": 1} for it in BOTH]),
            "InvalidParameterException",
            "second base",
        ),
        (
            update(capacityProviderStrategy=ON_DEMAND, forceNewDeployment=False),
            "InvalidParameterException",
            "you must force a new deployment",
        ),
    ],
)
def test_a_refused_call_has_awss_error_and_changes_nothing(call, code, message):
    rig = Rig()
    rig.history.clear()
    with pytest.raises(ApiError, match=message) as refusal:
        rig.call(call[0], **call[1])
    assert (refusal.value.code, refusal.value.status, rig.history) == (code, 400, [])
