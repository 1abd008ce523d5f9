"""Real programs on a clock that jumps."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spotdrill.tracer import vdso
from tests.support import require
from tests.tracer import programs
from tests.tracer.rig import python, trace

# Each works for 301 s, with a heartbeat every 20.
UVLOOP = """
import asyncio, time, uvloop
began, beats = time.time(), []
async def beat():
    while True: beats.append(await asyncio.sleep(20))
async def main():
    heart = asyncio.create_task(beat())
    await asyncio.sleep(301)
uvloop.run(main())
print(int(time.time() - began), len(beats))
"""
NODE = """
const began = Date.now(); let beats = 0; const heart = setInterval(() => beats++, 20000);
setTimeout(() => { clearInterval(heart); console.log(Math.round((Date.now() - began) / 1000) + ' ' + beats) }, 301000)
"""
GO = """package main
import ("fmt"; "time")
func main() {
    began, beats, heart, end := time.Now().Unix(), 0, time.Tick(20*time.Second), time.After(301*time.Second)
    for { select { case <-heart: beats++; case <-end: fmt.Println(time.Now().Unix()-began, beats); return } }
}"""
JAVA = """
import java.util.concurrent.*;
class Main { static volatile int beats; public static void main(String[] words) throws Exception {
    long began = System.currentTimeMillis(); var heart = Executors.newScheduledThreadPool(1);
    heart.scheduleAtFixedRate(() -> beats++, 20, 20, TimeUnit.SECONDS); Thread.sleep(301000); heart.shutdown();
    System.out.println((System.currentTimeMillis() - began) / 1000 + " " + beats); } }
"""


@pytest.fixture(autouse=True)
def _linux():
    require(sys.platform == "linux", "it traces processes")


def beats_of(traced):
    seconds, beats = map(int, traced.output.split())
    assert 300 <= seconds < 320
    assert traced.skipped > 200
    return beats


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_five_minutes_pass_for_a_program_in_the_past(name):
    traced = programs.run(name, -programs.TEN_YEARS)
    assert (traced.code, traced.output, traced.peers, traced.obstacles) == (0, "", [], [])
    assert traced.skipped > 200


@pytest.mark.parametrize("shift", [-programs.TEN_YEARS, programs.TEN_YEARS])
def test_date_moves_and_the_monotonic_clock_does_not(shift):
    date, monotonic = map(
        float, trace(python("import time; print(time.time(), time.monotonic())"), shift=shift).output.split()
    )
    assert 0 < time.time() + shift - date < 60
    assert 0 < time.monotonic() - monotonic < 60


def test_uvloop():
    assert beats_of(trace(python(UVLOOP))) == 15


def test_node():
    require(shutil.which("node"), "Node is not on PATH")
    assert beats_of(trace(["node", "-e", NODE])) == 15


def test_static_go_binary(tmp_path):
    require(shutil.which("go"), "Go is not on PATH")
    (tmp_path / "main.go").write_text(GO)
    subprocess.run(["go", "build", "main.go"], cwd=tmp_path, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    assert beats_of(trace([str(tmp_path / "main")])) == 15


def test_jvm(tmp_path):
    require(shutil.which("javac"), "no JDK is on PATH")
    (tmp_path / "Main.java").write_text(JAVA)
    assert beats_of(trace(["java", "-XX:-UsePerfData", "Main.java"], cwd=tmp_path, slack=0.25)) == 15


def test_many_short_sleeps_add_up():
    script = (
        "import time; began = time.monotonic(); [time.sleep(0.5) for _ in range(600)]; print(time.monotonic() - began)"
    )
    assert 300 <= float(trace(python(script)).output) < 330


@pytest.mark.parametrize(
    ("script", "init", "code"),
    [
        ("raise SystemExit(7)", False, 7),
        ("import ctypes; ctypes.string_at(0)", False, 139),
        ("import ctypes, threading; threading.Thread(target=ctypes.string_at, args=[0]).start()", False, 139),
        ("import os, time; os.kill(1, 15); time.sleep(9)", False, 0),
        ("import signal, time; signal.alarm(5); time.sleep(9)", False, 0),
        ("import signal, time; signal.alarm(5); time.sleep(9)", True, 142),
        ("import os, time; os.kill(1, 15); time.sleep(9)", True, 143),
        ("import os, threading; threading.Thread(target=os.execlp, args=['sleep', 'sleep', '300']).start()", False, 0),
    ],
)
def test_pid_1_keeps_its_rules_and_its_exit_status(script, init, code):
    assert trace(python(script), init=init).code == code


def test_only_a_peer_that_answers_and_is_not_traced_is_reported(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket() as deaf,
        socket.socket(socket.AF_UNIX) as local,
    ):
        deaf.bind(("127.0.0.1", 0))
        local.bind(path := str(tmp_path / "peer"))
        local.listen()
        script = f"""
import socket
socket.socket().connect_ex({deaf.getsockname()})
socket.create_connection({server.getsockname()}, 5).close()
socket.socket(socket.AF_UNIX).connect({path!r})
"""
        assert trace(python(script)).peers == [("task", *server.getsockname()), ("task", path, 0)]


def test_program_that_uses_ptrace_is_reported():
    assert trace(python("import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)")).obstacles == [
        ["task", "uses ptrace itself"]
    ]


@pytest.mark.parametrize("architecture", vdso.STUBS)
def test_stub_matches_its_source(architecture, tmp_path):
    tools = f"{architecture}-linux-gnu"
    require(shutil.which(f"{tools}-as"), f"binutils for {architecture} is not installed")
    source = Path(vdso.__file__).with_name(f"stub-{architecture}.s")
    subprocess.run([f"{tools}-as", source, "-o", tmp_path / "stub.o"], check=True)
    subprocess.run(
        [f"{tools}-objcopy", "-O", "binary", "-j", ".text", tmp_path / "stub.o", tmp_path / "stub"], check=True
    )
    assert (tmp_path / "stub").read_bytes() == vdso.STUBS[architecture]
