"""Testbeds as mappings, with the worker's code in its command."""

from tests.run.workers import PRELUDE

_LOOPS = {
    "": "serve(lambda message: handle(message, seconds))",
    "deletes-first": "serve(lambda message: (delete(message), time.sleep(seconds), print('stored', job(message))))",
    "exits-at-once": "signal.signal(signal.SIGTERM, lambda *_: sys.exit())\nserve(lambda it: handle(it, seconds))",
    "batches": "serve(lambda message: (print('stored', message['Body']), delete(message)))",
    "short-polls": "while True:\n    list(map(handle, receive(wait=0)))\n    time.sleep(0.5)",
}


def bed(habit="", seconds=0.3):
    return {
        "worker": {"command": ["${python}", "-c", f"{PRELUDE}\nseconds = {seconds}\n{_LOOPS[habit]}"]},
        "queue": {"visibility_timeout": "90s"},
        "jobs": {"count": 2, "max_duration": "2s"},
        "done": {"log": "^stored "},
    }
