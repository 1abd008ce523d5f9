"""Both reference systems, from `cdk synth`, against testbeds written with the same settings."""

import pytest

from spotdrill.load.document import Document, read_document
from tests.onboarding.loading import FILES
from tests.support import WORKERS

FALLBACK = WORKERS / "drought-fallback"
IDLE = {"image": None, "command": ["${python}", str(FALLBACK / "service.py")]}
HANDLERS = {
    "ReDeployFargateTask": {"handler": "redeploy.published_handler"},
    "TaskPlacementFailureDetection": {"handler": "record.handler"},
    "SwitchToFargate": {"handler": "switch.handler", "env": {"WEBHOOK_URL": "${webhook.url}"}},
}
CODE = {
    "probe-fleet": {
        "services": {
            "WorkerService": {"image": None, "command": ["${python}", str(WORKERS / "minimal/worker.py")]},
            "CoordinatorService": IDLE,
        },
        "done": {"log": "^stored "},
    },
    "spot-fallback": {
        "services": dict.fromkeys(["dev-app-service", "dev-admin-service", "dev-cron-service"], IDLE),
        "automation": {
            "functions": {
                name: {"code": str(FALLBACK / "handlers"), "runtime": "python", **it} for name, it in HANDLERS.items()
            }
        },
    },
}


def both_testbeds(project, name):
    project.copy(f"{name}.template.json")
    written = read_document(FILES / f"{name}.yaml").overlaid(Document.of(CODE[name], "code"))
    return {"imported": {"from": f"{name}.template.json", **CODE[name]}, "written": written.data}


@pytest.mark.parametrize("name", CODE)
def test_every_setting_is_the_same(project, name):
    testbeds = both_testbeds(project, name)
    written = project.load(testbeds["written"])
    assert project.load(testbeds["imported"]).model_dump() == written.model_dump()
    assert project.notes == ""


@pytest.mark.parametrize(
    ("name", "service", "expect"),
    [
        ("probe-fleet", "WorkerService", {"alarms": {"mcp-probe-low-worker-count": "fires"}, "min_running": 3}),
        ("spot-fallback", "dev-app-service", {"alarms": {"AppDrought": "fires"}, "max_downtime": "1m"}),
    ],
)
def test_a_drought_has_the_same_result(project, spotdrill, name, service, expect):
    interrupt = {"after": "1s", "do": {"interrupt": {"service": service, "provider": "FARGATE_SPOT"}}}
    steps = [{"at": "steady", "do": {"drought": {"for": "8m"}}}, interrupt]
    project.write("dry.yaml", {"start": "2027-01-04T00:00:00Z", "steps": steps, "duration": "8m", "expect": expect})
    results = []
    for kind, testbed in both_testbeds(project, name).items():
        outcome = spotdrill("run", "dry.yaml", "--seed", 1, "-f", project.write(f"{kind}.yaml", testbed))
        alarms = [(it["alarm"], it["state"]) for it in outcome.events("dry", "alarm-changed")]
        results.append((outcome.status, outcome.findings("fail"), sorted(alarms)))
    assert results[0] == results[1]
    status, findings, alarms = results[0]
    assert status == 1
    assert "downtime" in {kind for kind, _ in findings}
    assert "ALARM" in {state for _, state in alarms}
