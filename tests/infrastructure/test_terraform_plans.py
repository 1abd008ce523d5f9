"""A first plan, in which all that AWS gives is unknown. Its shape follows Terraform's "JSON output format"."""

import json

from tests.infrastructure.figures import figures

CONTAINERS = json.dumps(
    [{"name": "w", "image": "w", "stopTimeout": 80, "environment": [{"name": "QUEUE_NAME", "value": "jobs"}]}]
)
ALARM = {
    "alarm_name": "deep", "namespace": "AWS/SQS", "metric_name": "ApproximateNumberOfMessagesVisible", "period": 60,
    "dimensions": {"QueueName": "jobs"}, "statistic": "Sum", "comparison_operator": "GreaterThanThreshold",
    "threshold": 0, "evaluation_periods": 1,
}  # fmt: skip
STEPS = [{"step_adjustment": [{"metric_interval_lower_bound": "0", "scaling_adjustment": 1}]}]


def refers(*references):
    return {
        "references": [
            *references,
            *(reference.rpartition(".")[0] for reference in references if reference.count(".") > 1),
        ]
    }


def plan(containers=None, redrive=None):
    """Each resource has its known values, and the expressions of those that are not known."""
    root = {
        "aws_sqs_queue.jobs": ({"name": "jobs", "visibility_timeout_seconds": 77}, {"redrive_policy": redrive}),
        "aws_ecs_task_definition.t": (
            {"family": "t"} | ({} if containers else {"container_definitions": CONTAINERS}),
            {"container_definitions": containers} if containers else {},
        ),
        "aws_appautoscaling_policy.up": (
            {"name": "up", "step_scaling_policy_configuration": STEPS},
            {"resource_id": refers("aws_appautoscaling_target.t.resource_id")},
        ),
        "aws_appautoscaling_target.t": (
            {"min_capacity": 0, "max_capacity": 5},
            {"resource_id": refers("module.app.name")},
        ),
        "aws_cloudwatch_metric_alarm.deep": (ALARM, {"alarm_actions": refers("aws_appautoscaling_policy.up.arn")}),
    }
    service = {
        "name": "w",
        "desired_count": 1,
        "capacity_provider_strategy": [{"capacity_provider": "FARGATE_SPOT", "weight": 2}],
    }
    inner = {"aws_ecs_service.s": (service, {"task_definition": refers("var.task"), "launch_type": None})}

    def planned(resources, prefix=""):
        return [
            {"address": prefix + name, "mode": "managed", "type": name.split(".")[0], "values": values}
            for name, (values, _) in resources.items()
        ]

    def configured(resources):
        return [
            {"address": name, "expressions": {key: late[key] for key in late if late[key]}}
            for name, (_, late) in resources.items()
        ]

    everything = root | {f"module.app.{name}": entry for name, entry in inner.items()}
    call = {
        "expressions": {"task": refers("aws_ecs_task_definition.t.arn")},
        "module": {
            "resources": configured(inner),
            "outputs": {"name": {"expression": refers("aws_ecs_service.s.name")}},
        },
    }
    return json.dumps(
        {
            "format_version": "1.2",
            "variables": {"region": {"value": "eu-west-3"}},
            "planned_values": {
                "root_module": {
                    "resources": planned(root),
                    "child_modules": [{"resources": planned(inner, "module.app.")}],
                }
            },
            "resource_changes": [
                {"address": name, "change": {"after_unknown": dict.fromkeys(["arn", "id", *late], True)}}
                for name, (_, late) in everything.items()
            ],
            "configuration": {
                "provider_config": {"aws": {"expressions": {"region": refers("var.region")}}},
                "root_module": {"resources": configured(root), "module_calls": {"app": call}},
            },
        }
    )


def test_references_tie_a_first_plan_together(project):
    project.write("plan.json", plan())
    testbed = project.load("from: plan.json")
    assert (figures(testbed), testbed.region) == ((77, None, 80, {"FARGATE_SPOT": (0, 2)}), "eu-west-3")
    (policy,) = testbed.services["w"].scaling.policies
    assert (policy.alarm, policy.cooldown, project.notes) == ("deep", 0, "")


def test_what_a_plan_does_not_know_yet_is_asked_for(project):
    project.write(
        "plan.json", plan(containers=refers("aws_sqs_queue.jobs.url"), redrive=refers("aws_sqs_queue.dead.arn"))
    )
    refusal = project.refusal("from: plan.json")
    assert "redrive_policy is known only once the plan is applied" in refusal
    for setting in ("queues.jobs.max_receive_count", "services.w.image", "services.w.stop_timeout"):
        assert f"Set `{setting}`" in refusal


def test_a_state_file_reads_as_its_json_does(case):
    project = case("tf-a-show-json")
    shown = json.loads((project.folder / "state.json").read_text())["values"]["root_module"]["resources"]
    resources = [resource | {"instances": [{"attributes": resource["values"]}]} for resource in shown]
    project.write("terraform.tfstate", json.dumps({"terraform_version": "1.9.8", "resources": resources}))
    assert project.load("from: terraform.tfstate") == project.load("from: state.json")
