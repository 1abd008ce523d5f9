import pytest

from spotdrill.checks.review import review
from spotdrill.cli.starts import start_of
from tests.support import WORKERS

SOUND = {
    "command": "python worker.py",
    "stop_timeout": 115,
    "capacity_providers": [{"name": "FARGATE", "base": 1}, "FARGATE_SPOT"],
}


def points(project, worker=(), **testbed):
    settings = {key: value for key, value in (SOUND | dict(worker)).items() if value is not None}
    loaded = project.load({"worker": settings, **testbed})
    starts = {name: start_of(loaded, it, lambda image: None) for name, it in loaded.services.items()}
    return [point.code for point in review(loaded, starts)]


@pytest.mark.parametrize(
    ("worker", "testbed", "expected"),
    [
        ({}, {"queue": {"max_receive_count": 5}, "jobs": {"max_duration": 30}}, []),
        ({"stop_timeout": None}, {}, ["default-stop-timeout"]),
        ({"stop_timeout": 10}, {"jobs": {"max_duration": 20}}, ["job-outlasts-stop-timeout"]),
        ({}, {"jobs": {"max_duration": 31}}, ["job-outlasts-visibility"]),
        ({}, {"queue": {"max_receive_count": 2}}, ["low-max-receive-count"]),
        ({"capacity_providers": ["FARGATE", "FARGATE_SPOT"]}, {}, ["no-on-demand-base"]),
        ({"capacity_providers": ["FARGATE"]}, {}, []),
        ({"consumer": False}, {}, ["singleton-runs-twice"]),
        ({"consumer": False, "maximum_percent": 100, "minimum_healthy_percent": 0}, {}, []),
    ],
)
def test_settings(project, worker, testbed, expected):
    assert points(project, worker, **testbed) == expected


@pytest.mark.parametrize(
    ("lines", "is_flagged"),
    [
        ('CMD ["python", "worker.py"]', False),
        ("CMD python \\\r\n  # a note\r\n  worker.py", True),
        ("CMD ['python', 'worker.py']", True),
        ("CMD exec python worker.py", False),
        ('CMD ["sh", "-c", "migrate && exec python worker.py"]', False),
        ('CMD ["bash", "-c", "python worker.py"]', False),
        ('CMD ["bash", "-ec", "python worker.py | tee log"]', True),
        ('ENTRYPOINT ["tini", "--"]\nCMD python worker.py', True),
        ('ENTRYPOINT ["/app/bin/plain.sh"]', True),
        ('ENTRYPOINT ["/app/bin/execs.sh"]\nCMD ["python", "worker.py"]', False),
        ('ENTRYPOINT ["/app/bin/execs.sh"]\nCMD python worker.py', True),
        ('CMD python worker.py\nFROM base\nCMD ["python"]', False),
        ("CMD python worker.py\nFROM base", True),
        ('CMD ["python"]\nRUN cat <<EOF\nCMD a\nEOF', False),
    ],
)
def test_a_shell_as_pid_1(project, lines, is_flagged):
    project.write("Dockerfile", f"FROM python AS base\n{lines}\n")
    project.write("bin/plain.sh", "#!/usr/bin/env bash\nexec 2>&1\npython worker.py\n")
    project.write("bin/execs.sh", '#!/bin/sh\nmigrate\nexec "$@"\n')
    assert points(project, {"command": None, "build": "."}) == ["shell-as-pid-1"] * is_flagged


def test_the_command_reviews_and_says_what_cannot_run(spotdrill):
    spotdrill.write("spotdrill.yaml", {"worker": {"command": "no-such-program"}, "queue": {"max_receive_count": 1}})
    outcome = spotdrill("doctor", env={"DOCKER_HOST": f"unix://{spotdrill.folder}/none"})
    assert outcome.status == 3
    for said in ("No Docker engine answers", "runs `no-such-program`", "low-max-receive-count (jobs)", "Fix: Raise it"):
        assert said in outcome.output
    assert spotdrill("doctor", "-f", WORKERS / "minimal/spotdrill.yaml").status == 0


def test_a_run_shows_a_point_beside_the_finding_that_it_explains(spotdrill):
    worker = {"command": ["${python}", str(WORKERS / "minimal/worker.py")]}
    testbed = {"worker": worker, "queue": {"max_receive_count": 1}, "jobs": {"count": 2}, "done": {"log": "^stored "}}
    spotdrill.write("spotdrill.yaml", testbed)
    outcome = spotdrill("run", "kill-received")
    (finding,) = outcome.scenario("kill-received")["findings"]
    assert finding["kind"] == "dead-lettered"
    assert "maxReceiveCount is 1" in " ".join(outcome.output.split())
    assert "stopTimeout" not in finding["fix"]
