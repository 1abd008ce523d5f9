"""What the driver may assume of a runtime, held against both."""

import asyncio

import pytest

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from tests.docker.hosting import Task, in_loop, launched, open_runtime, plan_of, python

pytestmark = pytest.mark.parametrize("runtime", ["process", pytest.param("docker", marks=pytest.mark.docker)])

GRACEFUL = "signal.signal(15, lambda *_: sys.exit(say('bye') or 7)); say(f'up {os.getpid()}'); linger()"


@in_loop
async def test_worker_is_pid_1_and_keeps_its_exit_status(runtime, tmp_path):
    async with launched(tmp_path, {"command": python(GRACEFUL)}, runtime) as task:
        await task.says("up 1\n")
        assert [(it.depth, it.handles_signal) for it in await task.running.processes()] == [(0, True)]
        await task.running.stop()
        assert (await task.running.exited).code == 7
        assert task.output == "up 1\nbye\n"
        for method in (task.running.stop, task.running.kill, task.running.freeze, task.running.thaw):
            await method()


@in_loop
async def test_shell_as_pid_1_is_deaf_until_killed(runtime, tmp_path):
    (tmp_path / "worker.py").write_text(python(GRACEFUL)[-1])
    async with launched(tmp_path, {"command": ["sh", "-c", "python3 worker.py; true"]}, runtime) as task:
        await task.says("up")
        await task.running.stop()
        await task.running.settle(5)
        shell, *_, child = await task.running.processes()
        assert (shell.name, shell.handles_signal, child.handles_signal) == ("sh", False, True)
        await task.running.kill()
        assert (await task.running.exited).code == 137
        assert "bye" not in task.output


@in_loop
async def test_init_passes_the_signal_to_a_worker_with_no_handler(runtime, tmp_path):
    async with launched(tmp_path, {"command": python("print('up'); time.sleep(99)"), "init": True}, runtime) as task:
        await task.says("up")
        assert (await task.running.processes())[0].handles_signal
        await task.running.stop()
        assert (await task.running.exited).code == 143


@in_loop
async def test_all_output_comes_through_a_terminal_before_the_exit(runtime, tmp_path):
    script = "print(sys.stdout.isatty()); print(*range(50_000), sep='\\n'); os._exit(0)"
    async with launched(tmp_path, {"command": python(script)}, runtime) as task:
        await task.running.exited
        assert task.output.split() == ["True", *map(str, range(50_000))]


@in_loop
async def test_frozen_task_gets_its_signal_once_thawed(runtime, tmp_path):
    async with launched(tmp_path, {"command": python(GRACEFUL)}, runtime) as task:
        await task.says("up")
        await task.running.freeze()
        await task.running.stop()
        await task.running.settle(0.3)
        assert "bye" not in task.output
        await task.running.thaw()
        assert (await task.running.exited).code == 7


@in_loop
async def test_frozen_task_can_be_killed(runtime, tmp_path):
    async with launched(tmp_path, {"command": python(GRACEFUL)}, runtime) as task:
        await task.says("up")
        await task.running.freeze()
        await task.running.kill()
        assert (await task.running.exited).code == 137


@in_loop
async def test_task_reaches_an_exposed_port_and_its_death_hangs_up(runtime, tmp_path):
    script = "s = socket.create_connection((os.environ['HOST'], os.environ['PORT'])); print(s.recv(9)); time.sleep(99)"
    plan, callers = plan_of(tmp_path, {"command": python(script)}), asyncio.Queue()

    def serve():
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), lambda *streams: callers.put_nowait(streams))

    server = await asyncio.get_running_loop().create_server(serve, "127.0.0.1", 0)
    async with open_runtime(runtime) as opened, opened.host(plan, Clock()) as host:
        task = await Task().start(host, plan, await host.expose(server.sockets[0].getsockname()[1], serve))
        reader, writer = await callers.get()
        writer.write(b"hello")
        await task.says("hello")
        assert (await task.running.processes())[0].calls_gateway
        await task.running.kill()
        assert await reader.read() == b""
    writer.close()
    server.close()


@in_loop
async def test_commands_give_their_status_and_both_streams(runtime, tmp_path):
    async with open_runtime(runtime) as opened, opened.host(plan_of(tmp_path, {"command": "true"}), Clock()) as host:
        finished = await host.run(python("print(os.environ['A']); sys.exit('oops')"), {"A": "$é b"}, 60)
        assert (finished.code, finished.stdout, finished.stderr) == (1, "$é b\n", "oops\n")
        with pytest.raises(TestbedError, match=r"did not finish within 0\.5s"):
            await host.run(["sleep", "99"], {}, 0.5)
        with pytest.raises(TestbedError, match="no-such-program"):
            await host.run(["no-such-program"], {}, 60)


@in_loop
async def test_missing_program_is_named(runtime, tmp_path):
    with pytest.raises(TestbedError, match="no-such-program"):
        async with launched(tmp_path, {"command": "no-such-program"}, runtime):
            pass


@in_loop
async def test_leaving_the_host_ends_its_tasks(runtime, tmp_path):
    async with launched(tmp_path, {"command": python(GRACEFUL)}, runtime) as task:
        await task.says("up")
    assert task.running.exited.result().code == 137


@in_loop
async def test_command_runs_on_the_tasks_own_network_and_disk(runtime, tmp_path):
    serves = "open('/tmp/mine', 'w').write('kept'); s = socket.create_server(('', 8080)); print('up'); time.sleep(99)"
    looks = python("socket.create_connection(('127.0.0.1', 8080)); print(open('/tmp/mine').read()); sys.exit(3)")
    async with launched(tmp_path, {"command": python(serves)}, runtime) as task:
        await task.says("up")
        finished = await task.running.execute("worker", ["python3", *looks[1:]], 60)
        assert (finished.code, finished.stdout) == (3, "kept\n")
        assert await task.running.execute("worker", ["sleep", "99"], 0.1) is None
        await task.running.kill()
        assert (await task.running.exited).code == 137
