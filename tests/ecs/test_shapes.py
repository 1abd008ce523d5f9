"""Key names are those of payloads captured from Fargate, or shown in AWS's documentation. No live AWS was compared."""

import json
import re

import pytest

from spotdrill.ecs import metadata
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import CRASHES, NEVER_STARTS, Rig


def keys(text):
    return set(text.split())


TASK_KEYS = keys(
    "Cluster TaskARN Family Revision DesiredStatus KnownStatus Limits PullStartedAt PullStoppedAt AvailabilityZone "
    "LaunchType Containers ClockDrift EphemeralStorageMetrics ServiceName AvailabilityZoneID"
)
CONTAINER_KEYS = keys(
    "DockerId Name DockerName Image ImageID Labels DesiredStatus KnownStatus Limits CreatedAt StartedAt Type "
    "ContainerARN Networks Snapshotter LogDriver LogOptions"
)
NETWORK_KEYS = keys(
    "NetworkMode IPv4Addresses AttachmentIndex MACAddress IPv4SubnetCIDRBlock DomainNameServers DomainNameSearchList "
    "PrivateDNSName SubnetGatewayIpv4Address"
)
STATS_KEYS = keys(
    "read preread pids_stats blkio_stats num_procs storage_stats cpu_stats precpu_stats memory_stats name id networks "
    "network_rate_stats"
)
ENVELOPE_KEYS = keys("version id detail-type source account time region resources detail")
STOPPED_TASK_KEYS = keys(
    "attachments attributes availabilityZone capacityProviderName clusterArn connectivity connectivityAt containers "
    "cpu createdAt desiredStatus enableExecuteCommand ephemeralStorage executionStoppedAt group launchType lastStatus "
    "memory overrides platformVersion pullStartedAt pullStoppedAt startedAt startedBy stoppingAt stoppedAt "
    "stoppedReason stopCode taskArn taskDefinitionArn updatedAt version"
)
STOPPED_CONTAINER_KEYS = keys(
    "containerArn exitCode lastStatus name image imageDigest runtimeId taskArn networkInterfaces cpu"
)
V4, V3, AGENT = "ECS_CONTAINER_METADATA_URI_V4", "ECS_CONTAINER_METADATA_URI", "ECS_AGENT_URI"
PROTECTION = "/task-protection/v1/state"


def ask(rig, task, path="", root=V4, method="GET", body=b""):
    status, value = metadata.answer(rig.cluster, task, method, metadata.environment(task, "")[root] + path, body)
    return status, json.loads(json.dumps(value))


def details(rig, name):
    return [envelope["detail"] for envelope in rig.envelopes if envelope["detail"].get("eventName") == name]


def test_v4_metadata_has_fargates_keys():
    rig = Rig()
    (task,) = rig.running
    answers = {path: ask(rig, task, path)[1] for path in ("", "/task", "/stats", "/task/stats")}
    container = answers[""]
    assert (set(answers["/task"]), set(container), set(answers["/stats"])) == (TASK_KEYS, CONTAINER_KEYS, STATS_KEYS)
    assert set(container["Networks"][0]) == NETWORK_KEYS
    assert answers["/task"]["Containers"] == [container]
    assert answers["/task/stats"] == {container["DockerId"]: answers["/stats"]}
    assert (answers["/task"]["Revision"], answers["/task"]["Limits"]) == ("1", {"CPU": 0.25, "Memory": 512})
    assert "SPOT" not in json.dumps(answers), "no field gives the capacity provider away"


def test_v3_metadata_lacks_what_v4_added():
    rig = Rig()
    assert TASK_KEYS - set(ask(rig, rig.running[0], "/task", V3)[1]) == keys(
        "LaunchType ClockDrift EphemeralStorageMetrics ServiceName AvailabilityZoneID"
    )


def test_each_task_has_its_own_identity():
    rig = Rig({"desired_count": 3}, region="ap-northeast-1")
    answers = [ask(rig, task, "/task")[1] for task in rig.running]
    assert len({it["TaskARN"] for it in answers}) == len({it["AvailabilityZoneID"] for it in answers}) == 3
    others_path = metadata.environment(rig.running[1], "")[V4]
    assert metadata.answer(rig.cluster, rig.running[0], "GET", others_path, b"")[0] == 404


@pytest.mark.parametrize("root", [V4, V3])
def test_notice_flips_desired_status_and_known_status_never_reads_deactivating(root):
    rig = Rig(drain=10)
    (task,) = rig.running

    def statuses():
        return {(it["DesiredStatus"], it["KnownStatus"]) for it in (ask(rig, task, p, root)[1] for p in ("", "/task"))}

    assert statuses() == {("RUNNING", "RUNNING")}
    rig.interrupt([task])
    assert statuses() == {("STOPPED", "RUNNING")}
    rig.advance(10)
    assert statuses() == {("STOPPED", "STOPPED")}


@pytest.mark.parametrize(
    ("root", "method", "path", "status"),
    [(V4, "GET", "/tasks", 404), (V4, "POST", "/task", 405), (AGENT, "GET", "/task", 404), (V4, "GET", "/task/", 200)],
)
def test_other_paths_and_methods(root, method, path, status):
    rig = Rig()
    assert ask(rig, rig.running[0], path, root, method)[0] == status


def test_the_agent_sets_and_shows_protection():
    rig = Rig()
    (task,) = rig.running
    protected = {"ExpirationDate": "2027-01-15T10:00:00Z", "ProtectionEnabled": True, "TaskArn": task.arn}
    assert ask(rig, task, PROTECTION, AGENT, "PUT", b'{"ProtectionEnabled": true}') == (200, {"protection": protected})
    assert ask(rig, task, PROTECTION, AGENT) == (200, {"protection": protected})
    rig.advance(7200)
    assert ask(rig, task, PROTECTION, AGENT)[1]["protection"]["ProtectionEnabled"] is False
    rig.cluster.reclaim(task)
    failure = {"Arn": task.arn, "Detail": None, "Reason": "TASK_STOPPING_OR_STOPPED"}
    assert ask(rig, task, PROTECTION, AGENT, "PUT", b'{"ProtectionEnabled": true}') == (200, {"failure": failure})


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda key: key[0].lower() + key[1:]])
def test_protection_keys_match_in_any_case(spell):
    rig = Rig()
    body = json.dumps({spell("ProtectionEnabled"): True, spell("ExpiresInMinutes"): 5}).encode()
    status, value = ask(rig, rig.running[0], PROTECTION, AGENT, "PUT", body)
    assert (status, value["protection"]["ExpirationDate"]) == (200, "2027-01-15T08:05:00Z")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{}",
        b"[]",
        b'{"protection_enabled": true}',
        b'{"ProtectionEnabled": true, "Minutes": 5}',
        b"\xff",
        b'{"ProtectionEnabled": "yes"}',
        b'{"ProtectionEnabled": true, "ExpiresInMinutes": 2881}',
    ],
)
def test_a_bad_protection_request_is_an_error(body):
    rig = Rig()
    status, value = ask(rig, rig.running[0], PROTECTION, AGENT, "PUT", body)
    assert (status, set(value), set(value["error"])) == (400, {"requestID", "error"}, {"Arn", "Code", "Message"})
    assert rig.running[0].protected_until is None


def test_task_events_have_the_captured_keys():
    rig = Rig()
    (task,) = rig.running
    rig.advance(14.98)
    rig.interrupt([task])
    rig.advance(25)
    envelopes = [envelope for envelope in rig.envelopes if envelope["resources"] == [task.arn]]
    warning, last = next(it["detail"] for it in envelopes if "stopCode" in it["detail"]), envelopes[-1]["detail"]
    assert {name: warning[name] for name in ("desiredStatus", "lastStatus", "stopCode", "stoppedReason")} == {
        "desiredStatus": "STOPPED",
        "lastStatus": "RUNNING",
        "stopCode": "SpotInterruption",
        "stoppedReason": "Your Spot Task was interrupted.",
    }
    assert (set(last), set(last["containers"][0])) == (STOPPED_TASK_KEYS, STOPPED_CONTAINER_KEYS)
    assert (last["group"], last["cpu"], last["launchType"]) == ("service:worker", "256", "FARGATE")
    assert (last["stoppingAt"], last["createdAt"]) == ("2027-01-15T08:00:14.98Z", "2027-01-15T08:00:00Z")
    assert [envelope["detail"]["version"] for envelope in envelopes] == list(range(1, len(envelopes) + 1))


def test_the_spot_stop_code_is_a_setting():
    rig = Rig(assume={"spot_stop_code": "TerminationNotice"})
    (task,) = rig.running
    rig.interrupt([task])
    assert task.stop_code == "TerminationNotice"


def test_service_and_deployment_events_have_the_documented_keys():
    rig = Rig({"circuit_breaker": {"rollback": True}})
    rig.cluster.deploy("worker", Deploy(command=CRASHES))
    rig.advance(600)
    rig.cluster.deploy("worker", Deploy(command=NEVER_STARTS))
    rig.advance(600)
    rig.cluster.begin_drought(None, None)
    rig.interrupt(rig.spot)
    rig.advance(15)
    action, deployment = (
        keys("eventType eventName clusterArn createdAt"),
        keys("eventType eventName deploymentId updatedAt reason"),
    )
    for name, event_type, expected in [
        ("SERVICE_STEADY_STATE", "INFO", action),
        ("SERVICE_TASK_START_IMPAIRED", "WARN", action),
        ("SERVICE_TASK_PLACEMENT_FAILURE", "ERROR", action | {"reason", "capacityProviderArns"}),
        ("SERVICE_DEPLOYMENT_IN_PROGRESS", "INFO", deployment),
        ("SERVICE_DEPLOYMENT_FAILED", "ERROR", deployment),
        ("SERVICE_DEPLOYMENT_COMPLETED", "INFO", deployment),
    ]:
        assert (details(rig, name)[0]["eventType"], set(details(rig, name)[0])) == (event_type, expected)
    assert details(rig, "SERVICE_TASK_PLACEMENT_FAILURE")[0]["reason"] == "RESOURCE:FARGATE"
    assert rig.envelopes[-1]["resources"] == ["arn:aws:ecs:us-east-1:111122223333:service/spotdrill/worker"]
    for envelope in rig.envelopes:
        assert set(envelope) == ENVELOPE_KEYS
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", envelope["time"])
