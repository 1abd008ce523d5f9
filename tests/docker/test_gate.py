"""A container starts under its tracer just as it would without one, and is then on the clock."""

import asyncio

import pytest

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker.gating import full_command, obstacle_in
from spotdrill.runtime.docker.output import Output
from spotdrill.tracer.messages import Look
from tests.docker.hosting import Task, in_loop, open_runtime, owned_by, plan_of, python

DAY = 86_400
OWN_STATE = (
    "echo $$ $0 $(id -u) $PWD $(umask) $(tty) $(ulimit -n); tr '\\0' '\\n' < /proc/$$/environ | grep -v ^HOST;"
    "ls /proc/$$/fd; grep -E '^(Sig(Blk|Ign)|Cap)' /proc/self/status; exit 9"
)
# Only `sleep` and its libraries.
BARE_IMAGE = """
FROM {base} AS parts
RUN mkdir /bare && cp --parents --dereference /usr/bin/sleep $(ldd /usr/bin/sleep | grep -o '/[^ ]*') /bare
FROM scratch
COPY --from=parts /bare /
USER 4321
ENTRYPOINT ["sleep"]
CMD ["3600"]
"""


async def look(tracing, *order):
    report = asyncio.get_running_loop().create_future()
    tracing.on_report = report.set_result
    tracing.send(Look(0, *order))
    return await report


async def skip(tracing, seconds):
    """Until they have passed, or no process is left. Returns how many were skipped."""
    first = report = await look(tracing)
    while report.trees and (left := seconds - (report.skipped - first.skipped)) > 1:
        report = await look(tracing, report.picture, "skip", left)
    return report.skipped - first.skipped


async def ending_of(runtime, folder, worker):
    plan = plan_of(folder, worker)
    async with runtime.host(plan, Clock()) as host:
        task = await Task().start(host, plan)
        return bool(host.tracing), (await task.running.exited).code, task.output


@pytest.mark.docker
@in_loop
async def test_program_finds_what_it_would_with_no_tracer(tmp_path, base_image, monkeypatch):
    (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\nUSER nobody\nENV LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/x")
    worker = {"build": ".", "command": ["sh", "-c", OWN_STATE], "env": {"ODD": "é $x\n'"}}
    endings = []
    for switch in ("", "1"):
        monkeypatch.setenv("SPOTDRILL_NO_TRACING", switch)
        async with open_runtime("docker") as runtime:
            endings.append(await ending_of(runtime, tmp_path, worker))
    (is_traced, code, output), untraced = endings
    assert (is_traced, code, output[:11]) == (True, 9, "1 sh 65534 ")
    assert untraced == (False, code, output)


@pytest.mark.docker
@in_loop
async def test_image_with_no_shell_python_or_root_sleeps_on_the_clock_with_or_without_init(tmp_path, base_image):
    (tmp_path / "Dockerfile").write_text(BARE_IMAGE.format(base=base_image))
    async with open_runtime("docker") as runtime:
        for init in (False, True):
            plan = plan_of(tmp_path, {"build": ".", "init": init})
            async with runtime.host(plan, Clock()) as host:
                task = await Task().start(host, plan)
                assert 3500 < await skip(host.tracing, DAY) <= 3600
                assert (await task.running.exited).code == 0


@pytest.mark.docker
@in_loop
async def test_file_that_is_no_program_is_explained_and_init_takes_it_for_a_script(tmp_path):
    (tmp_path / "script").write_text("echo ran $1")
    async with open_runtime("docker") as runtime:
        with pytest.raises(TestbedError, match=r"could not start: `\./script`: it is not an executable file"):
            await ending_of(runtime, tmp_path, {"command": "./script"})
        (tmp_path / "script").chmod(0o755)
        with pytest.raises(TestbedError, match="has no `#!` line"):
            await ending_of(runtime, tmp_path, {"command": "./script"})
        assert await ending_of(runtime, tmp_path, {"command": "./script it", "init": True}) == (True, 0, "ran it\n")


@pytest.mark.docker
@in_loop
async def test_output_is_flushed_whole_and_a_frozen_task_sleeps_through_its_timers(tmp_path):
    script = "print(*range(30_000), end='.', flush=True); time.sleep(60); say(' woke'); signal.pause()"
    plan, printed = plan_of(tmp_path, {"command": python(script)}), " ".join(map(str, range(30_000))) + "."
    async with open_runtime("docker") as runtime, runtime.host(plan, Clock()) as host:
        task = await Task().start(host, plan)
        while not task.output.endswith("."):  # a full terminal makes it sleep too
            await look(host.tracing)
            await task.running.flush_output()
        await task.running.freeze()
        assert await skip(host.tracing, 600) > 500
        await task.running.flush_output()
        assert task.output == printed
        await task.running.thaw()
        await look(host.tracing)
        await task.running.flush_output()
        assert task.output == f"{printed} woke\n"


@pytest.mark.docker
@in_loop
async def test_pid_1_dies_of_a_fault_and_a_flood_of_output_can_be_frozen(tmp_path):
    async with open_runtime("docker") as runtime:
        segfault = python("import ctypes; ctypes.string_at(1)")
        assert await ending_of(runtime, tmp_path, {"command": segfault}) == (True, 139, "")
        plan = plan_of(tmp_path, {"command": python("while True: say('y' * 99_999)")})
        async with runtime.host(plan, Clock()) as host:
            task = await Task().start(host, plan)
            await task.says("y")
            await task.running.freeze()
            assert await skip(host.tracing, 600) > 500
            await task.running.flush_output()
            assert set(task.output) <= set("y\n")


@pytest.mark.docker
@in_loop
async def test_tracer_that_dies_takes_its_tasks_and_breaks_the_scenario(tmp_path, client):
    async def lose_the_tracer():
        plan = plan_of(tmp_path, {"command": "sleep 999"})
        async with open_runtime("docker") as runtime, runtime.host(plan, Clock()) as host:
            task = await Task().start(host, plan)
            (tracer,) = (name for name in owned_by(client, tmp_path) if name.endswith("-tracer"))
            client.containers.get(tracer).kill()
            assert (await task.running.exited).code == 137
            await host.tracing.ended

    with pytest.raises(TestbedError, match="The tracer ended"):
        await lose_the_tracer()


@in_loop
async def test_mark_is_taken_out_wherever_the_stream_is_cut():
    for cut in range(30):
        chunks = []
        output = Output(chunks.append)
        first, second = output.expect_mark(), output.expect_mark()
        stream = b"a\x1b" + output.mark + b"b\x1b"
        output.feed(stream[:cut])
        output.feed(stream[cut:])
        output.end()
        assert (b"".join(chunks), first.done(), second.done()) == (b"a\x1bb\x1b", True, False)


@pytest.mark.parametrize(
    ("entry_point", "command", "words"),
    [
        (None, None, ["own", "argument"]),
        (None, ["given"], ["own", "given"]),
        (["other"], None, ["other"]),
        (["other"], ["given"], ["other", "given"]),
        ([], None, ["argument"]),
        ([""], ["given"], ["given"]),
    ],
)
def test_words_are_those_that_docker_would_run(entry_point, command, words):
    assert full_command(entry_point, command, {"Entrypoint": ["own"], "Cmd": ["argument"]}) == words


@in_loop
async def test_emulated_image_is_an_obstacle():
    image = {"Id": "sha256:0", "RepoTags": ["shop:1"], "Architecture": "amd64", "Config": {}}
    assert await obstacle_in(None, image, None, image) == ""
    assert "shop:1 is for amd64" in await obstacle_in(None, image, None, {"Architecture": "arm64"})
