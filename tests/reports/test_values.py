"""No value of a variable, a parameter or an env file is saved, and a replay reads each again from its source."""

import json
import re
import shutil

import pytest

from spotdrill.driver.secrecy import Secrecy
from spotdrill.driver.withholding import withhold
from spotdrill.history import events
from spotdrill.load.document import Document
from spotdrill.load.plan import make_plan, read_testbed
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.testbed import Testbed
from tests.formats.test_formats import V1
from tests.run.workers import PRELUDE, SHARES_ITS_FOLDER, write_testbed

# It prints all that it was given, and notes the same in a file outside the results.
NOISY = """
given = json.dumps([sys.argv[1:], {name: value for name, value in os.environ.items() if "CANARY" in value}])
print(given, "password", urllib.parse.urlsplit(os.environ.get("DATABASE", "")).password)
with open("given", "a") as file:
    file.write(given + "\\n")
serve()
"""
REST = "jobs: {count: 1}\ndone: {log: '^stored '}\n"
AS_A_PROCESS = "worker: {image: null, volumes: ['./:/shared']}\n"
SHELL = {"FROM_SHELL": "CANARY_shell"}
PROJECTS = {
    "own": {
        "spotdrill.yaml": """
worker:
  command: ${python} worker.py --db postgres://app:CANARY_command@db/app
  volumes: ['./:/shared']
  env: {PLAIN: CANARY_plain, DATABASE: 'postgres://app:CANARY_url@db/app', NAMED: '${env.FROM_SHELL}'}
resources: {parameters: {/app/a: CANARY_parameter}, secrets: {db: {password: CANARY_stored}}}
""",
        "only.yaml": """
worker: {env: {PLAIN: CANARY_scenario}}
steps: [{at: steady, do: {deploy: {env: {NEXT: CANARY_deploy}}}}]
""",
    },
    "compose": {
        "spotdrill.yaml": "from: compose.yaml\n" + AS_A_PROCESS,
        ".env": "DOT=CANARY_dotenv\n",
        "prod.env": "OTHER=CANARY_file\nREDIS_HOST=redis://:CANARY_host@cache\n",
        "compose.yaml": """
services:
  worker:
    image: none
    env_file: prod.env
    command: [python3, worker.py, "--token=${DOT}", "${FROM_SHELL}"]
    environment: {QUEUE_URL: "http://localstack:4566/0/jobs", WEBHOOK: "https://hooks.example/CANARY_hook"}
""",
    },
    "template": {
        "spotdrill.yaml": "from: {file: stack.yaml, parameters: {Pw: CANARY_noecho}}\n" + AS_A_PROCESS,
        "stack.yaml": """
Parameters: {Pw: {Type: String, NoEcho: true}, Other: {Type: String, Default: CANARY_default}}
Resources:
  Q: {Type: AWS::SQS::Queue}
  S: {Type: AWS::ECS::Service, Properties: {TaskDefinition: !Ref T, DesiredCount: 1}}
  T:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Name: w
          Image: none
          Command: [python3, worker.py, !Sub "--auth=${Pw}", !Ref Other]
          Environment: [{Name: QUEUE_URL, Value: !Ref Q}, {Name: AUTH, Value: !Ref Pw}]
""",
    },
}


def write_project(spotdrill, name):
    for file, text in ({"worker.py": PRELUDE + NOISY, "only.yaml": "{}"} | PROJECTS[name]).items():
        spotdrill.write(file, text + REST * (file == "spotdrill.yaml"))


def plan_of(spotdrill, worker, **testbed):
    return make_plan("x", read_testbed(write_testbed(spotdrill, worker=worker, **testbed)), Document.of({}, "x"))


@pytest.mark.parametrize("project", PROJECTS)
def test_nothing_is_saved_or_shown_and_a_replay_is_given_the_same(spotdrill, project):
    write_project(spotdrill, project)
    given, seen, shown = spotdrill.folder / "given", [], ""
    for words in (["run", "only.yaml"], ["replay", "spotdrill-out/only", "--repeat", 1]):
        outcome = spotdrill(*words, env=SHELL)
        assert outcome.status == 0
        seen.append(set(re.findall(r"CANARY_\w+", given.read_text())))
        shown += outcome.output
        given.unlink()
    assert seen[0] == seen[1]
    assert len(seen[0]) >= 2
    saved = "".join(path.read_text() for path in spotdrill.out.rglob("*") if path.is_file())
    assert re.findall(r".{0,30}CANARY\w*", saved + shown) == []

    source = {"own": "only.yaml", "compose": ".env", "template": "spotdrill.yaml"}[project]
    (spotdrill.folder / source).unlink()
    refused = spotdrill("replay", "spotdrill-out/only", env=SHELL)
    assert (refused.status, "never saved" in refused.output, given.exists()) == (2, True, False)


def test_every_other_place_for_a_value_is_withheld_and_still_valid(spotdrill):
    machine = {"StartAt": "A", "States": {"A": {"Type": "Pass", "Result": "https://a:CANARY7@b", "End": True}}}
    automation = {
        "functions": {"f": {"handler": "a.b", "source": "", "runtime": "python", "env": {"A": "CANARY1"}}},
        "state_machines": {"m": {"definition": machine, "substitutions": {"A": "CANARY2"}}},
    }
    sidecar = {"image": "x", "env": {"A": "CANARY3", "N": 7}, "health_check": ["curl", "http://a:CANARY4@b/"]}
    worker = {
        "build": {"args": {"A": "CANARY5"}},
        "sidecars": {"s": sidecar},
        "secrets": {"A": "CANARY6", "B": "job.id"},
    }
    saved = withhold(plan_of(spotdrill, worker, automation=automation, jobs={"body": "${job.id} CANARY6"}))
    assert "CANARY" not in json.dumps(saved)
    testbed, _ = Testbed.model_validate(saved.testbed), Scenario.model_validate(saved.scenario)
    assert (testbed.services["worker"].sidecars["s"].env["N"], testbed.jobs.body) == ("***", "${job.id} ***")


@pytest.mark.parametrize(
    ("env", "line", "shown"),
    [
        ({"LEVEL": "info", "PORT": 8080, "TABLE": "job-results"}, "info 8080 job-results", "info 8080 job-results"),
        ({"A": "hunter2", "DB_PASSWORD": "sesame"}, "hunter2 sesame c2VzYW1l", "*** *** ***"),
        ({"A": "amqp://u:p%40ss/w@mq"}, "as p@ss/w", "as ***"),
        ({"A": '{"db": {"auth": "x1y2z3"}}', "B": "Server=db;Pwd=open"}, "x1y2z3 open db", "*** *** db"),
        ({}, "redis://:pw@cache and http://host:80/a@b", "redis://:***@cache and http://host:80/a@b"),
    ],
)
def test_what_a_log_shows(spotdrill, env, line, shown):
    plan = plan_of(spotdrill, {"env": env}, resources={"tables": {"job-results": "id"}})
    assert Secrecy(plan).hide(line) == shown


def test_a_call_keeps_its_target_unless_that_is_a_secret(spotdrill):
    secrecy = Secrecy(plan_of(spotdrill, {"env": {"TABLE": "own-results"}, "secrets": {"OTHER": "hidden"}}))
    calls = (events.Called(0, "worker-1", f"dynamodb:PutItem/{name}") for name in ("own-results", "hidden"))
    assert [secrecy.scrub(call).call for call in calls] == ["dynamodb:PutItem/own-results", "dynamodb:PutItem"]


def test_an_error_in_the_file_quotes_no_value(spotdrill):
    write_testbed(spotdrill, worker={"env": ["A=CANARY"]})
    outcome = spotdrill("run")
    assert (outcome.status, "CANARY" in outcome.output) == (2, False)


def test_doctor_quotes_a_command_without_its_secret(spotdrill):
    write_testbed(spotdrill, worker={"command": ["sh", "-c", "cd .; ./work CANARY"], "secrets": {"A": "CANARY"}})
    assert "./work ***" in " ".join(spotdrill("doctor").output.split())


def test_a_result_of_the_first_release_replays_with_the_values_that_it_saved(spotdrill):
    spotdrill.write("worker.py", PRELUDE + NOISY)
    history = shutil.copytree(V1 / "kill-deleting", spotdrill.folder / "old") / "history.jsonl"
    first, rest = history.read_text().split("\n", 1)
    began = json.loads(first)
    began["testbed"]["folder"] = str(spotdrill.folder)
    began["testbed"]["services"]["worker"] |= {"command": ["${python}", "worker.py", "***"], "env": {"A": "CANARY_old"}}
    began["testbed"]["services"]["worker"] |= SHARES_ITS_FOLDER
    history.write_text(f"{json.dumps(began)}\n{rest}")
    assert spotdrill("replay", "old", "--repeat", 1).status == 0
    assert json.loads((spotdrill.folder / "given").read_text().splitlines()[0]) == [["***"], {"A": "CANARY_old"}]
