"""Secrets and the shell's variables reach the worker, and nothing that is saved or shown."""

import hashlib

import pytest

from tests.run.workers import write_testbed

# Every secret holds this, in a form that no quoting changes.
CORE = "hunter2"
SHELL = {
    "TOKEN": f"shell-{CORE}-token",
    "AWKWARD": f"p@ss w'{CORE}\"\\é/+",
    "PEM": f"-----BEGIN-----\n{CORE}aaaa\n{CORE}bbbb\n-----END-----",
}
SECRETS = {"WRITTEN": f"written-{CORE}", "MIXED": f"postgres://app:{CORE}pw@${{endpoint.host}}/db"}


def leaks(spotdrill, secrets, *, prelude="", command=(), scenario=None, **testbed):
    """Where the core of a secret turns up, and the outcome."""
    env = {name: f"${{env.{name}}}" for name in SHELL}
    worker = {"command": list(command) or "${python} worker.py", "env": env, "secrets": secrets}
    write_testbed(
        spotdrill, f"{prelude}\nserve(lambda it: (print('stored', it['Body']), delete(it)))", worker, **testbed
    )
    spotdrill.write("only.yaml", scenario or {})
    summary = spotdrill.out / "step.md"
    outcome = spotdrill("run", "only.yaml", env=SHELL | {"GITHUB_STEP_SUMMARY": str(summary)})
    saved = {str(it.relative_to(spotdrill.out)): it.read_text() for it in spotdrill.out.rglob("*") if it.is_file()}
    assert outcome.status == 2 or {"report.html", "step.md", "junit.xml", "only/history.jsonl"} <= set(saved)
    lines = ((name, line) for name, text in (saved | {"terminal": outcome.output}).items() for line in text.split("\n"))
    found = [(name, line[max(line.index(CORE) - 30, 0) :][:70]) for name, line in lines if CORE in line]
    return found, outcome


def test_a_worker_that_prints_its_environment_in_every_common_way(spotdrill):
    prelude = """
import hashlib, shlex, urllib.parse as url
for name in ("TOKEN", "AWKWARD", "PEM", "WRITTEN", "MIXED"):
    value = os.environ[name]
    print(value, repr(value), value.encode(), json.dumps(value), json.dumps(value, ensure_ascii=False), sep="\\n")
    print(url.quote(value), url.quote(value, ""), url.urlencode({"key": value}), shlex.quote(value), sep="\\n")
    print(json.dumps(json.dumps(value)), "x" * 285 + value, sep="\\n")
print(os.environ)
print("sha", hashlib.sha256(os.environ["AWKWARD"].encode()).hexdigest())
for letter in os.environ["TOKEN"]:
    os.write(1, letter.encode())
    time.sleep(0.002)
sys.exit(1)
"""
    found, outcome = leaks(spotdrill, SECRETS, prelude=prelude)
    assert hashlib.sha256(SHELL["AWKWARD"].encode()).hexdigest() in outcome.output
    assert found == []


CASES = {
    "a body, printed with no `done`": {"jobs": {"body": "${job.id} ${env.TOKEN}"}, "done": None},
    "a command that does not exist": {"command": ["${env.TOKEN}"]},
    "a refused call": {
        "prelude": "threading.Thread(target=delete, args=[{'ReceiptHandle': os.environ['TOKEN']}]).start()",
        "done": None,
    },
    "a queue that the worker makes": {
        "prelude": "url = sqs('CreateQueue', QueueName=os.environ['TOKEN'])['QueueUrl']\n"
        "sqs('ReceiveMessage', QueueUrl=url); sqs('SendMessage', QueueUrl=url, MessageBody='x')"
    },
    "a producer that fails": {"jobs": {"send": ["sh", "-c", "echo ${job.id} ${env.TOKEN} $WRITTEN; exit 1"]}},
    "a check that fails at length": {
        "done": {"check": ["sh", "-c", "echo ${env.TOKEN} >&2; printf %1985s . >&2; exit 1"]},
        "jobs": {"count": 1, "max_duration": "0.2s"},
    },
    "the name of PID 1": {
        "prelude": "open('/proc/self/comm', 'w').write(os.environ['WRITTEN']) if sys.platform == 'linux' else 0",
        "scenario": {"steps": [{"at": "polling", "do": "interrupt"}]},
    },
    "a scenario's own secret": {
        "scenario": {"worker": {"secrets": {"OWN": f"own-{CORE}"}}},
        "prelude": "print(os.environ['OWN'])",
    },
}


@pytest.mark.parametrize("case", CASES)
def test_other_ways_out(spotdrill, case):
    found, outcome = leaks(spotdrill, SECRETS, **CASES[case])
    assert outcome.status != 2
    assert found == []


def test_a_secret_that_is_also_in_the_command_is_masked_and_replays(spotdrill):
    prelude = "assert sys.argv[1] == '--key=' + os.environ['WRITTEN'] and '*' not in os.environ['MIXED']"
    command = ["${python}", "worker.py", f"--key={SECRETS['WRITTEN']}"]
    found, outcome = leaks(spotdrill, SECRETS, prelude=prelude, command=command)
    assert (outcome.status, found) == (0, [])
    assert spotdrill("replay", spotdrill.out / "only", "--repeat", 1, env=SHELL).status == 0


def test_an_error_in_the_file_does_not_quote_a_secret(spotdrill):
    found, outcome = leaks(spotdrill, [f"KEY={CORE}-in-a-list"])
    assert (outcome.status, found) == (2, [])
