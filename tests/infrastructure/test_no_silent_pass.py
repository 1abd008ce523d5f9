"""Each property is emulated or reported, and nothing is made up."""

import json

import pytest

from spotdrill.load.document import read_document
from tests.infrastructure.figures import ANY_IMAGE, figures, own_testbed

OWN = {"from": "template.yaml"}


def edit(project, change, name="template.yaml"):
    template = read_document(project.folder / name).data
    change({id: resource.setdefault("Properties", {}) for id, resource in template["Resources"].items()})
    project.write(name, json.dumps(template, indent=1))
    return project


def mappings(value, path=()):
    if isinstance(value, dict) and not any(key.startswith("!") for key in value):
        yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from () if str(key).startswith("!") else mappings(inner, (*path, key))


@pytest.mark.parametrize("name", ["ok-actions-policy", "tracking-backlog", "tracking-cpu"])
def test_a_property_that_is_new_to_us_is_reported_wherever_it_stands(case, name):
    project, planted = case(name), []
    project.load(OWN)
    assert project.notes == ""

    def plant(resources):
        for path, holder in list(mappings(resources))[1:]:
            if "NetworkConfiguration" not in path:
                planted.append(f"Novel{len(planted)}")
                holder[planted[-1]] = 1

    edit(project, plant).load(OWN)
    assert len(planted) > 10
    assert [key for key in planted if f".{key} is not applied" not in project.notes] == []


def test_a_bare_list_of_containers(case):
    testbed = own_testbed(project := case("bare-container-list"))
    assert figures(testbed)[:3] == (120, None, 100)
    assert testbed.services["worker"].env == {"QUEUE_URL": "${queues.jobs.url}"}
    assert "(logs) is left out" in project.notes


@pytest.mark.parametrize("name", ["spotdrill.yaml", "as-imported.yaml"])
def test_a_queue_is_followed_into_the_stack_that_exports_it(case, name):
    testbed = own_testbed(case("cdk-import-value"), name)
    assert (testbed.jobs_queue.name, figures(testbed)[:3]) == ("Orders", (600, 1, 100))
    assert testbed.services["WorkerService"].consumer


def test_a_queue_from_a_stack_that_is_not_here_is_asked_about(case):
    project = case("cdk-import-value")
    (project.folder / "synth/Queues.template.json").unlink()
    own = {"from": "synth/Workers.template.json"}
    assert "of another stack, so the visibility timeout and max_receive_count of `jobs`" in project.refusal(own)
    assert project.load(own | {"queue": {"visibility_timeout": 600}}).jobs_queue.visibility_timeout == 600


def test_a_queue_is_followed_into_a_nested_stack(case):
    project = case("cdk-import-value")
    queue = {"Type": "AWS::SQS::Queue", "Properties": {"VisibilityTimeout": {"Ref": "Seconds"}}}
    queues = {"Parameters": {"Seconds": {"Type": "Number"}}, "Resources": {"Q": queue}}
    project.write("parts/queues.yaml", queues | {"Outputs": {"Url": {"Value": {"Ref": "Q"}}}})
    template = read_document(project.folder / "synth/Workers.template.json").data
    nested = {"TemplateURL": "parts/queues.yaml", "Parameters": {"Seconds": 333}}
    template["Resources"]["Queues"] = {"Type": "AWS::CloudFormation::Stack", "Properties": nested}
    (container,) = template["Resources"]["Task3F90AB12"]["Properties"]["ContainerDefinitions"]
    container["Environment"][0]["Value"] = {"Fn::GetAtt": ["Queues", "Outputs.Url"]}
    project.write("template.yaml", template)
    assert project.load(OWN).jobs_queue.visibility_timeout == 333
    nested["TemplateURL"] = "template.yaml"
    project.write("template.yaml", template)
    assert "limit of 100 nested stacks" in project.refusal(OWN)


def test_a_commands_queues_win_over_a_variables(case):
    project = case("celery-dash-q")
    assert figures(own_testbed(project))[:3] == (900, None, 100)
    assert list(project.load("from: task-definition.json").queues) == ["reports", "exports"]


def test_a_task_for_ec2_is_said_to_be_one(case):
    own_testbed(project := case("ec2-only-task"))
    for said in (
        "requiresCompatibilities is EC2 alone",
        "as if on Fargate Spot",
        "resourceRequirements is not applied",
    ):
        assert said in project.notes
    project.load(OWN)
    assert "RequiresCompatibilities is EC2 alone" in project.notes


def test_an_empty_variable_never_makes_a_queue(case):
    project = case("empty-queue-variable")
    assert own_testbed(project).services["worker"].env == {"QUEUE": "${queues.jobs.name}"}
    assert "QUEUE holds the name of the queue `jobs`" in project.notes
    values = {"URGENT_QUEUE_URL": "", "DLQ_URL": "", "QUEUE_URL": "https://sqs.us-east-1.amazonaws.com/1/mail"}
    environment = [{"name": name, "value": value} for name, value in values.items()]
    project.write("list.json", json.dumps([{"name": "w", "image": "w", "environment": environment}]))
    testbed = project.load("from: list.json")
    assert (list(testbed.queues), testbed.services["worker"].env["URGENT_QUEUE_URL"]) == (["mail"], "")
    assert "DLQ_URL stays so" in project.notes


def test_a_service_behind_a_load_balancer_is_taken_to_send(case):
    project = case("producer-as-consumer")
    testbed = project.load(OWN)
    assert (testbed.services["api"].consumer, testbed.main_service) == (False, "worker")
    assert "set `services.api.consumer: true`" in project.notes
    assert project.load(OWN | {"services": {"api": {"consumer": True}}}).services["api"].consumer
    assert "consumer" not in project.notes
    testbed = edit(project, lambda found: found["WorkerTask"]["ContainerDefinitions"][0].pop("Environment")).load(OWN)
    assert [name for name, service in testbed.services.items() if service.consumer] == ["worker"]


def test_the_short_form_means_the_spot_service_and_not_its_standby(case):
    testbed = case("spot-with-standby").load(OWN | ANY_IMAGE)
    assert (testbed.main_service, testbed.services["worker"].image) == ("worker", "any")


def test_sam_globals_and_events(case):
    automation = own_testbed(project := case("sam-handler")).automation
    rescue = automation.functions["Rescue"]
    assert (rescue.timeout, rescue.env, project.notes) == (30, {"CLUSTER": "shop", "SERVICE": "worker"}, "")
    events = {
        "Night": {"Type": "ScheduleV2", "Properties": {"ScheduleExpression": "rate(1 day)", "Input": '{"a": 1}'}},
        "Off": {"Type": "Schedule", "Properties": {"Schedule": "rate(1 hour)", "Enabled": False}},
        "Told": {"Type": "SNS", "Properties": {"Topic": "arn:aws:sns:us-east-1:1:alerts"}},
        "Rival": {"Type": "SQS", "Properties": {"Queue": {"!GetAtt": "Orders.Arn"}}},
        "Web": {"Type": "Api", "Properties": {"Path": "/"}},
    }
    automation = edit(project, lambda found: found["Rescue"].update(Events=events)).load(OWN).automation
    assert automation.schedules["RescueNight"].target.input == {"a": 1}
    assert not automation.rules["RescueOff"].enabled
    assert automation.topics["alerts"].subscriptions == ("Rescue",)
    assert "Lambda::EventSourceMapping" in project.notes
    assert "Events is not applied" in project.notes


@pytest.mark.parametrize(("value", "is_on"), [("disabled", False), ("enhanced", True), (None, True)])
def test_container_insights(case, value, is_on):
    settings = [{"Name": "containerInsights", "Value": value}] if value else None
    project = edit(case("insights-off"), lambda found: found["Cluster"].update(ClusterSettings=settings))
    assert project.load(OWN).cluster.container_insights == is_on
    assert ("may lack Container Insights" in project.notes) == (value is None)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda alarm: alarm.update(Unit="Seconds"), "on AWS it gets no data"),
        (lambda alarm: alarm["Dimensions"].pop(0), "must be exactly ClusterName and ServiceName"),
        (lambda alarm: alarm["Dimensions"][0].update(Value={"!GetAtt": "Cluster.Arn"}), "another cluster"),
    ],
)
def test_an_alarm_that_would_get_no_data_on_aws_is_not_emulated_as_if_it_did(case, change, note):
    project = edit(case("insights-off"), lambda found: change(found["FewWorkers"]))
    assert not project.load(OWN).alarms
    assert note in project.notes


def test_an_unknown_value_in_an_alarm_that_scales_is_asked_for(case):
    def forget(resources):
        (alarm,) = (settings for settings in resources.values() if "Threshold" in settings)
        alarm["Threshold"] = {"!Ref": "RoleArn"}

    assert "Threshold needs the parameter RoleArn" in edit(case("ok-actions-policy"), forget).refusal(OWN)
