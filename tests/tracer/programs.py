"""Python programs that check their own time. Each takes five minutes on the clock, and ends with status 0.

`python -m tests.tracer.programs` runs them all with nothing installed, as on a machine of the other architecture.
"""

import sys

from tests.tracer.rig import python, trace

PRELUDE = """
import asyncio, ctypes, errno, os, select, signal, socket, struct, subprocess, sys, threading, time
libc, began, date = ctypes.CDLL(None, use_errno=True), time.monotonic(), time.time()
def at(seconds):
    passed = time.monotonic() - began, time.time() - date
    assert all(seconds - 0.01 <= span < seconds + 20 for span in passed), (seconds, passed)
def spec(*seconds):
    return (ctypes.c_long * (2 * len(seconds)))(*(part for whole in seconds for part in (whole, 0)))
"""
PROGRAMS = {
    "threads": """
beats, stop = [], threading.Event()
def beat():
    while not stop.wait(40): beats.append(1)
threading.Thread(target=beat).start()
time.sleep(300)
stop.set()
assert len(beats) == 7, beats
""",
    "asyncio-and-children": """
async def main():
    await asyncio.sleep(100)
    await asyncio.to_thread(subprocess.run, ["sleep", "100"])
    at(200)
    await asyncio.gather(asyncio.sleep(50), asyncio.to_thread(subprocess.run, ["sh", "-c", "sleep 50; sleep 50"]))
asyncio.run(main())
""",
    "select-poll-and-signals": """
quiet, _ = os.pipe()
assert select.select([quiet], [], [], 100) == ([], [], [])
poll = select.poll()
poll.register(quiet, select.POLLIN)
assert poll.poll(100_000) == []
at(200)
assert signal.sigtimedwait([signal.SIGUSR1], 100) is None
""",
    "woken-early": """
inlet, outlet = os.pipe()
threading.Timer(300, os.write, [outlet, b"."]).start()
assert select.select([inlet], [], [], 1000)[0] == [inlet]
""",
    "sleep-cut-short": """
signal.signal(signal.SIGALRM, lambda *_: None)
signal.alarm(300)
left = spec(0)
assert libc.nanosleep(spec(1000), left) == -1 and ctypes.get_errno() == errno.EINTR
assert 680 < left[0] <= 700, left[0]
""",
    "alarms": """
rung = []
signal.signal(signal.SIGALRM, lambda *_: rung.append(1))
signal.alarm(500)
time.sleep(100)
assert 380 < signal.alarm(0) <= 400
signal.setitimer(signal.ITIMER_REAL, 100, 50)
assert signal.getitimer(signal.ITIMER_REAL)[1] == 50
while len(rung) < 3: signal.pause()
signal.setitimer(signal.ITIMER_REAL, 0)
""",
    "posix-timer": """
timer, left = ctypes.c_void_p(), spec(0, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
assert libc.timer_create(time.CLOCK_REALTIME, None, ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 1, spec(100, int(time.time()) + 101), None) == 0
assert libc.timer_gettime(timer, left) == 0 and left[0] == 100 and 80 < left[2] <= 101
for _ in range(3): assert signal.sigwaitinfo([signal.SIGALRM]).si_code == -2
assert libc.timer_delete(timer) == 0
""",
    "posix-timer-with-a-thread": """
rung, timer = threading.Event(), ctypes.c_void_p()
ring = ctypes.CFUNCTYPE(None, ctypes.c_long)(lambda value: value == 7 and rung.set())
event = struct.pack("qiiPP", 7, 0, 2, ctypes.cast(ring, ctypes.c_void_p).value, 0).ljust(64, b"\\0")
assert libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, spec(0, 300), None) == 0
assert rung.wait(1000)
""",
    "timerfd": """
timer = libc.timerfd_create(time.CLOCK_MONOTONIC, 0)
assert libc.timerfd_settime(timer, 1, spec(50, int(time.monotonic()) + 101), None) == 0
assert struct.unpack("Q", os.read(timer, 8)) == (1,)
time.sleep(175)
assert struct.unpack("Q", os.read(timer, 8)) == (3,)
assert select.select([timer], [], [])[0]
os.close(timer)
""",
    "socket-timeout": """
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, bytes(spec(300)))
assert libc.recv(client.fileno(), spec(0), 1, 0) == -1 and ctypes.get_errno() == errno.EAGAIN
""",
    "stopped-child": """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(150); time.sleep(100)"])
time.sleep(100)
child.send_signal(signal.SIGSTOP)
time.sleep(100)
assert child.poll() is None
child.send_signal(signal.SIGCONT)
assert child.wait() == 0
""",
    "resumed-sleep": """
if (child := os.fork()) == 0: os._exit(libc.nanosleep(spec(300), None))
time.sleep(100)
os.kill(child, signal.SIGSTOP)
time.sleep(100)
os.kill(child, signal.SIGCONT)
assert os.waitpid(child, 0)[1] == 0
""",
    "computing": """
nap = threading.Thread(target=time.sleep, args=[300])
nap.start()
until = time.process_time() + 0.5
while time.process_time() < until: pass
assert nap.is_alive() and time.monotonic() - began < 100
nap.join()
assert time.process_time() < 100
""",
    "loops-that-spin-on-a-writable-socket": """
child, (near, far), loop = os.fork(), socket.socketpair(), select.epoll()
loop.register(near, select.EPOLLOUT)
for second in range(10, 301, 10):
    while (left := began + second - time.monotonic()) > 0: loop.poll(left)
    at(second)
assert not child or os.waitpid(child, 0)[1] == 0
""",
    "every-way-to-read-it": """
time.sleep(300)
now, call = spec(0), {"aarch64": 113, "x86_64": 228}[os.uname().machine]
readings = [libc.time(None), time.clock_gettime(5)]
for read in (lambda: libc.gettimeofday(now, None), lambda: libc.syscall(call, 0, now)):
    assert read() == 0
    readings.append(now[0])
readings.append(float(subprocess.check_output(["date", "+%s"])))
assert all(abs(reading - date - 300) < 20 for reading in readings), readings
""",
    "deadline-as-a-date": """
semaphore = ctypes.create_string_buffer(64)
libc.sem_init(semaphore, 0, 0)
assert libc.sem_timedwait(semaphore, spec(int(time.time()) - 5)) == -1
assert libc.sem_timedwait(semaphore, spec(int(time.time()) + 301)) == -1 and ctypes.get_errno() == errno.ETIMEDOUT
""",
}
TEN_YEARS = 10 * 365 * 86_400 + 0.75


def run(name, shift):
    return trace(python(PRELUDE + PROGRAMS[name] + "at(300)"), shift=shift)


if __name__ == "__main__":
    outcomes = {name: run(name, -TEN_YEARS) for name in PROGRAMS}
    for name, traced in outcomes.items():
        print(f"{name}: status {traced.code}, {traced.skipped:.0f} s skipped", traced.output)
    sys.exit(any(traced.code for traced in outcomes.values()))
