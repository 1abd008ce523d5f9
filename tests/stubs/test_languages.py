"""Real clients reach a stub at its own host name, with nothing changed."""

import shutil
import subprocess

import pytest

from tests.docker.conftest import base_image, client  # noqa: F401
from tests.run.workers import run_steps, write_testbed
from tests.support import require

URL = "https://api.payments.example/v1/charges"
STUBS = {
    "payments": {
        "host": "api.payments.example",
        "reply": {"json": {"id": "ch_${job.id}"}},
        "delay": "40s",
        "once": True,
    }
}
GO = """package main
import ("io"; "net/http"; "os"; "strings")
func main() {
    reply, err := http.Post(os.Args[1], "text/plain", strings.NewReader(os.Args[2]))
    if err != nil { panic(err) }
    io.Copy(os.Stdout, reply.Body)
}
"""
JAVA = """import java.net.URI;
import java.net.http.*;
public class Charge {
    public static void main(String[] words) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(words[0])).POST(HttpRequest.BodyPublishers.ofString(words[1]));
        System.out.print(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""
NODE = "fetch(process.argv[1], {method: 'POST', body: process.argv[2]}).then(r => r.text()).then(console.log)"
PYTHON = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], sys.argv[2].encode()).read().decode())"
WORKER = """
def act(message):
    reply = subprocess.check_output([*{client!r}, {url!r}, job(message)])
    print("stored", json.loads(reply)["id"].removeprefix("ch_"))
    delete(message)
serve(act)
"""


def client_in(language, spotdrill):
    require(shutil.which({"java": "javac"}.get(language, language)), f"{language} is not installed")
    if language == "go":
        subprocess.run(
            ["go", "build", "-o", "charge", spotdrill.write("main.go", GO)], cwd=spotdrill.folder, check=True
        )
        return ["./charge"]
    if language == "java":
        subprocess.run(["javac", spotdrill.write("Charge.java", JAVA)], check=True)
        return ["java", "-XX:TieredStopAtLevel=1", "-cp", ".", "Charge"]
    return ["node", "-e", NODE] if language == "node" else ["python3", "-c", PYTHON]


def write_app(spotdrill, client, worker=None):  # noqa: F811
    jobs = {"count": 1, "max_duration": 80}
    write_testbed(spotdrill, WORKER.format(client=client, url=URL), worker, stubs=STUBS, jobs=jobs)


def assert_charged_on_the_clock(outcome):
    assert outcome.verdicts == {"clean": "pass"}
    assert len(outcome.events("clean", "effect")) == 1
    assert sum(event["seconds"] for event in outcome.events("clean", "jumped")) > 20


@pytest.mark.parametrize("language", ["node", "go", "java"])
def test_process(spotdrill, language):
    write_app(spotdrill, client_in(language, spotdrill))
    assert_charged_on_the_clock(spotdrill("run", "clean"))


def test_second_charge_after_a_kill_fails_and_no_key_is_saved(spotdrill):
    write_app(spotdrill, client_in("python3", spotdrill))
    outcome = run_steps(spotdrill, {"at": "called", "call": "stub:POST/payments", "do": "kill"})
    assert outcome.findings("fail") == {("repeated-effect", "no-idempotency-key")}
    assert not any(b"PRIVATE KEY" in file.read_bytes() for file in spotdrill.out.rglob("*") if file.is_file())


@pytest.mark.docker
@pytest.mark.parametrize("language", ["python3", "node", "go"])
def test_container(spotdrill, base_image, language):  # noqa: F811
    image = "${env.SPOTDRILL_NODE_IMAGE}" if language == "node" else base_image
    sidecars = {"sidecars": {"idle": {"image": base_image, "command": "sleep infinity", "init": True}}}
    worker = {"image": image, "volumes": ["./:/app:ro"], "command": ["sh", "-c", "cd /app && exec python3 worker.py"]}
    write_app(spotdrill, client_in(language, spotdrill), worker | (sidecars if language == "go" else {}))
    assert_charged_on_the_clock(spotdrill("run", "clean", "--backend", "embedded"))
