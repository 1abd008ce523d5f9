"""Whole modules, in the styles that public repositories have. The figures are worked out by reading the files."""

import json
import os
import re
import shutil
import subprocess

import pytest

from spotdrill.errors import SpecError
from tests.infrastructure.figures import ANY_IMAGE, figures, own_testbed, strategy
from tests.support import ROOT, SPOTDRILL

SPOT = {"FARGATE_SPOT": (0, 1)}
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
LIVE = {"from": {"file": "infra", "var_files": ["infra/envs/live.tfvars"]}}


@pytest.mark.parametrize("name", ["tf-a-jsonencode", "tf-a-show-json"])
def test_a_folder_and_its_state_give_the_same_figures(case, name):
    testbed = own_testbed(project := case(name))
    worker, queue = testbed.services["worker"], testbed.jobs_queue
    assert figures(testbed) == (240, 6, 70, {"FARGATE": (1, 1), "FARGATE_SPOT": (0, 3)})
    assert (testbed.region, testbed.cluster.name, testbed.cluster.container_insights) == (
        "eu-west-1",
        "invoices-prod",
        True,
    )
    assert (queue.name, queue.dead_letter_name, queue.wait_time) == ("invoices-prod", "invoices-prod-dead", 20)
    assert (worker.init, worker.cpu, worker.memory, worker.desired_count) == (True, 512, 1024, 2)
    assert worker.circuit_breaker.rollback
    assert worker.env == {"QUEUE_URL": "${queues.invoices-prod.url}", "LOG_LEVEL": "info"}
    assert (worker.scaling.min_capacity, worker.scaling.max_capacity) == (2, 12)
    policies = [
        (
            alarm.comparison,
            alarm.threshold,
            alarm.needed_breaches,
            policy.cooldown,
            [tuple(dict(step).values()) for step in policy.steps],
        )
        for policy in worker.scaling.policies
        for alarm in [testbed.alarms[policy.alarm]]
    ]
    assert policies == [
        ("GreaterThanOrEqualToThreshold", 100, 2, 120, [(0, 400, 2), (400, None, 5)]),
        ("LessThanThreshold", 10, 10, 300, [(None, 0, -1)]),
    ]
    assert project.notes == ""


def test_a_variable_with_no_value_spoils_only_the_image(case):
    project = case("tf-a-jsonencode")
    assert project.refusal("from: infra") == (
        "infra/main.tf:71: aws_ecs_task_definition.worker.container_definitions[0].image needs the variable image_tag. "
        "Set `services.worker.image` in the testbed file."
    )


def test_a_state_knows_the_image(case):
    image = case("tf-a-show-json").load("from: state.json").services["worker"].image
    assert image == "111122223333.dkr.ecr.eu-west-1.amazonaws.com/invoices:1.8.0"


def test_a_local_module_for_each_worker(case):
    names = ["media-prod-thumbnails", "media-prod-transcode"]
    testbed = case("tf-b-module-for-each").load(
        {"from": "infra", "services": dict.fromkeys(names, ANY_IMAGE["worker"])}
    )
    rows = []
    for name in names:
        service = testbed.services[name]
        queue, scaling, (tracking,) = testbed.queue_of(service), service.scaling, service.scaling.tracking
        assert (queue.name, queue.dead_letter_name) == (name, f"{name}-dlq")
        assert (service.architecture, service.cpu, service.memory) == ("ARM64", 1024, 2048)
        assert list(strategy(service)) == ["FARGATE_SPOT"]
        assert (tracking.target, tracking.scale_out_cooldown, tracking.scale_in_cooldown) == (25, 60, 180)
        counts = (service.desired_count, scaling.min_capacity, scaling.max_capacity, len(scaling.policies))
        rows.append(
            (queue.visibility_timeout, queue.max_receive_count, service.stop_timeout, counts, service.env.get("PRESET"))
        )
    assert rows == [(180, 5, 90, (0, 0, 20, 1), None), (1800, 8, 120, (1, 1, 6, 0), "slow")]


def test_heredocs_and_dynamic_blocks_follow_the_named_file_of_variables(case):
    project = case("tf-c-heredoc-fifo")
    live = project.load(LIVE)
    ledger, queue = live.services["ledger"], live.jobs_queue
    assert figures(live) == (420, 7, 110, {"FARGATE": (1, 0), **SPOT})
    assert (queue.sqs_name, queue.content_based_deduplication) == ("ledger-live.fifo", True)
    assert (live.region, live.cluster.name, queue.dead_letter_name) == (
        "ap-northeast-1",
        "payments",
        "ledger-live-rejected.fifo",
    )
    assert (ledger.desired_count, ledger.minimum_healthy_percent, ledger.maximum_percent) == (3, 50, 150)
    assert (ledger.env["STRICT"], ledger.command[-1]) == ("1", "exec python ${ENTRY:-worker.py}")
    assert "(datadog) is left out" in project.notes
    assert "DB_PASSWORD is `unset`" in project.notes
    staging = project.load({"from": {"file": "infra", "var_files": ["infra/envs/staging.tfvars"]}})
    assert figures(staging) == (60, 7, 30, {"FARGATE": (0, 1)})


def test_files_of_variables_that_terraform_would_not_read_are_asked_about(case):
    project = case("tf-c-heredoc-fifo")
    assert "infra/envs/live.tfvars, infra/envs/staging.tfvars" in project.refusal("from: infra")
    assert project.load({"from": {"file": "infra", "var_files": []}}).jobs_queue.visibility_timeout == 60


def test_registry_modules_are_read_once_they_are_installed(case):
    project = case("wrappers")
    assert "module.service is left out, since its source is not on this machine" in project.refusal("from: .")
    installed = [{"Key": name, "Dir": f"installed/{name}"} for name in ("service", "queue")]
    project.write(".terraform/modules/modules.json", json.dumps({"Modules": installed[:1]}))
    assert "needs module.queue.url" in project.refusal({"from": ".", **ANY_IMAGE})
    project.write(".terraform/modules/modules.json", json.dumps({"Modules": installed}))
    assert figures(project.load({"from": ".", **ANY_IMAGE})) == (
        900,
        4,
        95,
        {"FARGATE": (2, 1), "FARGATE_SPOT": (0, 4)},
    )
    assert project.notes == ""


def test_a_module_from_before_terraform_had_types(case):
    testbed = case("legacy").load("from: .")
    worker = testbed.services["ingestor"]
    assert figures(testbed) == (300, 9, 45, SPOT)
    assert (testbed.jobs_queue.name, worker.entry_point, worker.env["DB_PASSWORD"]) == (
        "prod_ingest_01",
        ("/bin/run",),
        "unset",
    )


def test_settings_for_each_workspace_with_an_override_file(case, monkeypatch):
    project = case("workspaces")
    assert "needs terraform.workspace" in project.refusal("from: .")
    monkeypatch.setenv("TF_WORKSPACE", "prod")
    testbed = project.load("from: .")
    worker = testbed.services["renderer"]
    assert figures(testbed) == (660, 12, 105, {"FARGATE": (0, 20), "FARGATE_SPOT": (0, 80)})
    assert (worker.desired_count, worker.scaling.suspended) == (4, ("scale-in",))
    (night,) = worker.scaling.scheduled
    assert (night.name, night.timezone, night.min_capacity, night.max_capacity) == ("night", "Europe/Paris", 0, 0)
    assert (worker.health_timing.start_period, worker.restart_policy.ignored_exit_codes) == (60, (0,))
    assert project.notes == ""


def test_each_figure_that_only_a_deployment_knows_is_asked_for(case):
    project = case("elsewhere")
    stop, capacity, queue = project.refusal("from: .").splitlines()
    assert "stopTimeout needs data.aws_ssm_parameter.drain.value" in stop
    assert "weight needs the variable spot_weight" in capacity
    assert "needs data.terraform_remote_state.queues.outputs" in queue
    assert "visibility timeout and max_receive_count of `mail`" in queue
    parameters = {"data.aws_ssm_parameter.drain.value": 50, "spot_weight": 1}
    testbed = project.load({"from": {"file": ".", "parameters": parameters}, "queue": {"visibility_timeout": 80}})
    assert figures(testbed) == (80, None, 50, SPOT)
    assert testbed.services["mail"].init


def test_a_whole_app_with_its_automation(case):
    project = case("whole-app")
    testbed = project.load("from: envs/prod")
    assert figures(testbed) == (150, 2, 118, SPOT)
    assert {name: service.consumer for name, service in testbed.services.items()} == {"api": False, "worker": True}
    assert (testbed.alarms["gone"].expression, testbed.alarms["gone"].actions_enabled) == ("FILL(tasks, 0)", False)
    rescue = testbed.automation.functions["rescue"]
    assert (rescue.code, rescue.env) == ("modules/app/rescue", {"CLUSTER": "scanner"})
    assert testbed.automation.rules["drought"].targets[0].function == "rescue"
    assert testbed.resources.tables["results"].sort_key_type == "N"
    _, others, ttl, balancer = sorted(
        project.notes.splitlines(), key=lambda note: ("not applied" in note, "types" in note, "main" in note)
    )
    assert others.endswith("of these types are left out: aws_lb_target_group.")
    assert ttl == "modules/app/queue.tf.json:16: module.app.aws_dynamodb_table.results.ttl is not applied."
    assert 'module.app.aws_ecs_service.this["api"].load_balancer is not applied' in balancer


FORMS = {
    "Notepad": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "copied from a page": lambda text: text.replace("  ", "\xa0\xa0").replace(" = ", "\xa0=\xa0").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_read_the_same_however_they_were_saved(case, form):
    project = case("tf-c-heredoc-fifo")
    clean = project.load(LIVE), project.notes
    for path in project.folder.rglob("*.tf*"):
        path.write_bytes(FORMS[form](path.read_text()))
    assert (project.load(LIVE), project.notes) == clean


def test_an_ascii_locale_changes_nothing(case):
    project = case("legacy")
    (project.folder / "task.json.tpl").rename(project.folder / "tâche.tpl")
    project.write("main.tf", (project.folder / "main.tf").read_text().replace("task.json.tpl", "tâche.tpl"))
    project.write("spotdrill.yaml", "from: .  # naïve")
    read = "from spotdrill.load.plan import *; print(ascii(load_testbed(read_testbed(Path('spotdrill.yaml')))))"
    printed = subprocess.check_output([SPOTDRILL[0], "-c", read], env=os.environ | ASCII, text=True)
    assert printed.strip() == ascii(own_testbed(project))
    assert ascii("grüß dich") in printed


def test_under_an_ascii_locale_a_value_reaches_the_worker(case, spotdrill):
    project = case("legacy")
    check = 'import os\nassert os.environb[b"GREETING"].decode() == "grüß dich"\n'
    project.write("worker.py", check + (project.folder / "worker.py").read_text())
    worker = {"image": None, "entry_point": None, "command": "${python} worker.py"}
    project.write("spotdrill.yaml", {"from": ".", "worker": worker, "jobs": {"count": 1}, "done": {"log": "^stored "}})
    assert spotdrill("run", "clean", env=ASCII).status == 0


def test_init_finds_the_module_or_says_why_it_did_not_take_it(case, spotdrill):
    project = case("tf-c-heredoc-fifo")
    assert "Passed over the Terraform in infra. " in spotdrill("init", "--no-run", "--force").output
    assert spotdrill("init", "--no-run", "--force", "--var-file", "infra/envs/live.tfvars").status == 0
    assert own_testbed(project).jobs_queue.visibility_timeout == 420


@pytest.mark.parametrize("file", ["main.tf", "scaling.tf"])
def test_no_argument_that_turns_unknown_changes_a_figure_in_silence(case, file):
    def decisive(testbed):
        (service,) = testbed.services.values()
        policies = service.scaling and [(policy.steps, policy.cooldown) for policy in service.scaling.policies]
        return figures(testbed), service.desired_count, policies

    project = case("tf-a-jsonencode")
    clean, source, refusals = decisive(own_testbed(project)), (project.folder / "infra" / file).read_text(), 0
    for value in re.finditer(r"(?m)(?<== ).*[^\[{(\n]$", source):
        project.write(f"infra/{file}", source[: value.start()] + "uuid()" + source[value.end() :])
        try:
            assert decisive(own_testbed(project)) == clean, value
        except SpecError:
            refusals += 1
    assert refusals > 15


def test_the_manuals_examples_load(case):
    first, second = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/terraform.md").read_text(), re.DOTALL)
    project = case("tf-c-heredoc-fifo")
    assert project.load(first).jobs_queue.visibility_timeout == 420
    shutil.rmtree(project.folder / "infra")
    assert case("tf-a-jsonencode").load(second + "worker: {image: any}").jobs_queue.visibility_timeout == 240
