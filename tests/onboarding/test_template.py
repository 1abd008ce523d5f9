import copy
import json
import re

import pytest

from spotdrill.errors import SpecError
from spotdrill.load.document import parse_document
from spotdrill.load.plan import load_testbed
from spotdrill.load.plan import testbed_document as expanded
from tests.onboarding.loading import FILES
from tests.support import ROOT


def source(**parameters):
    return {"from": {"file": "template.yaml", "parameters": {"Image": "orders:1", **parameters}}}


def edited(project, name, edit):
    template = json.loads((FILES / name).read_text())
    edit(template["Resources"])
    return project.write(f"cdk.out/{name}", json.dumps(template))


def test_a_written_template_with_short_tags(project):
    project.copy("template.yaml")
    testbed = project.load(source())
    worker, queue = testbed.services["dev-orders"], testbed.jobs_queue
    assert (queue.sqs_name, queue.visibility_timeout, queue.max_receive_count) == ("dev-orders.fifo", 45, 3)
    assert queue.dead_letter_name == "DeadLetters.fifo"
    assert worker.command == ("sh", "-c", "python worker.py --stage dev --home ${HOME}")
    assert worker.env == {
        "TABLE": "Results",
        "SHARD": "b",
        "INBOX": "${queues.dev-orders.fifo.url}",
        "DB_HOST": "unset",
    }
    assert (worker.stop_timeout, worker.scaling.max_capacity, testbed.cluster.name) == (30, 9, "shop")
    assert (testbed.resources.buckets, testbed.resources.tables["Results"].sort_key_type) == (("scratch",), "N")
    assert not testbed.alarms
    for left_out in ("Tracking is left out", "CPUUtilization of AWS/RDS", "RDS::DBInstance", "DB_HOST is `unset`"):
        assert left_out in project.notes


def test_parameters_decide_conditions_and_mappings(project):
    project.copy("template.yaml")
    testbed = project.load(source(Stage="prod"))
    worker = testbed.services["prod-orders"]
    assert (worker.stop_timeout, worker.env["PAGE"], testbed.jobs_queue.visibility_timeout) == (115, "true", 300)
    assert testbed.resources.buckets == ()


def test_an_unknown_figure_is_never_replaced_by_a_default(project):
    project.copy("template.yaml")
    refusal = project.refusal(source(Stage="test"))
    assert refusal.startswith("template.yaml:21: Resources.Orders.Properties.VisibilityTimeout looks for test.")
    assert project.load(source(Stage="test") | {"queue": {"visibility_timeout": 7}}).jobs_queue.visibility_timeout == 7


def test_a_misspelt_service_or_parameter_names_the_right_one(project):
    project.copy("template.yaml")
    assert "Use `dev-orders`" in project.refusal(source() | {"services": {"dev-order": {"stop_timeout": 9}}})
    assert "Use `Stage`" in project.refusal(source(Stag="prod"))


def test_a_cdk_stack_finds_its_own_images_and_code(project):
    def use_assets(resources):
        image = "${AWS::AccountId}.dkr.ecr.${AWS::Region}.${AWS::URLSuffix}/cdk-assets:abc"
        resources["AppTask3BD371F9"]["Properties"]["ContainerDefinitions"][0]["Image"] = {"Fn::Sub": image}
        resources["SwitchToFargate49DC73C8"]["Properties"]["Code"] = {"S3Bucket": "assets", "S3Key": "def.zip"}

    edited(project, "spot-fallback.template.json", use_assets)
    own = {"from": "cdk.out/spot-fallback.template.json"}
    assert "Set `services.dev-app-service.image`" in project.refusal(own)
    manifest = {
        "dockerImages": {"abc": {"source": {"directory": "asset.abc"}, "destinations": {"a": {"imageTag": "abc"}}}},
        "files": {
            "def": {
                "source": {"path": "asset.def", "packaging": "zip"},
                "destinations": {"a": {"objectKey": "def.zip"}},
            }
        },
    }
    project.write("cdk.out/spot-fallback.assets.json", json.dumps(manifest))
    project.write("cdk.out/asset.def/index.js", "")
    testbed = project.load(own)
    assert testbed.services["dev-app-service"].build.context == "cdk.out/asset.abc"
    assert testbed.automation.functions["SwitchToFargate"].code == "cdk.out/asset.def"


def test_a_function_with_no_code_here_is_left_out_until_it_is_named(project):
    code = {"Code": {"S3Bucket": "releases", "S3Key": "redeploy.zip"}}
    edited(
        project, "spot-fallback.template.json", lambda it: it["ReDeployFargateTask6F162A04"]["Properties"].update(code)
    )
    own = {"from": "cdk.out/spot-fallback.template.json"}
    assert not project.load(own).automation.rules
    assert "`automation.functions.ReDeployFargateTask.code`" in project.notes
    project.write("src/index.js", "")
    testbed = project.load(own | {"automation": {"functions": {"ReDeployFargateTask": {"code": "src"}}}})
    assert (list(testbed.automation.rules), project.notes) == (["Interrupted", "PlacementFailed"], "")


def test_null_removes_a_service_with_its_alarms(project):
    project.copy("probe-fleet.template.json")
    testbed = project.load({"from": "probe-fleet.template.json", "services": {"WorkerService": None}})
    assert (list(testbed.services), list(testbed.alarms)) == (["CoordinatorService"], ["mcp-probe-queue-backlog"])


def test_references_in_a_circle_are_refused(project):
    template = project.copy("template.yaml")
    template.write_text(template.read_text().replace("Value: !Ref Orders", "Value: !GetAtt QueueParameter.Value"))
    assert "circle" in project.refusal(source())


def places(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from places(inner, (*path, key))


@pytest.mark.parametrize("name", ["template.yaml", "task-definition.json", "compose.yaml"])
def test_a_wrong_shape_anywhere_is_read_or_refused_and_never_a_crash(project, name):
    clean = parse_document((FILES / name).read_text(), name).data
    project.write("app.env", "")
    own = {"from": {"file": "broken.json"}, "worker": {"image": "x"}}
    refusals = 0
    for number, path in enumerate(places(clean)):
        for wrong in ([None, [{}], "<X>"], [7, {"a": []}, {"Ref": "Gone"}])[number % 2]:
            holder = broken = copy.deepcopy(clean)
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = wrong
            project.write("broken.json", json.dumps(broken))
            try:
                load_testbed(expanded(parse_document(json.dumps(own), "own"), project.folder))
            except SpecError:
                refusals += 1
    assert refusals > 20


def test_the_manuals_examples_load(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "given")
    project.write("deploy/task-definition.json", (FILES / "task-definition.json").read_bytes())
    fleet = json.loads((FILES / "probe-fleet.template.json").read_text())
    project.write("cdk.out/Shop.template.json", json.dumps(fleet | {"Parameters": {"Stage": {"Type": "String"}}}))
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/importing.md").read_text(), re.DOTALL)
    assert [project.load(example).jobs_queue.name for example in examples] == ["jobs", "mcp-probe-batches"]


def test_scaling_and_alarms_survive_a_cluster_from_another_stack(project):
    text = (FILES / "probe-fleet.template.json").read_text()
    shared = re.sub(r'"Ref": *"ClusterEB0386A7"', '"Fn::ImportValue": "cluster"', text)
    assert shared != text
    project.write("stack.json", shared)
    testbed = project.load("from: stack.json\ncluster: {container_insights: true}")
    assert (len(testbed.services["WorkerService"].scaling.policies), len(testbed.alarms), project.notes) == (2, 4, "")
