"""The wait before a kill, for a line that is on its way. Any longer would let work finish that it should cut off."""

import asyncio

from spotdrill.driver.task import LiveTask

_LONGEST_SECONDS = 2.0
_MOST_CPU_SECONDS = 0.1  # a task that uses more is at work
_LOOK_SECONDS = 0.001
_MOST_LOOKS = 30
_QUIET_LOOKS = 3


async def let_output_out(task: LiveTask) -> None:
    """A parent may relay its child's output after a pause. A lone process has only its logger's thread to wait for."""
    is_alone = sum(it.name != "init" for it in await task.running.processes()) == 1
    if not (is_alone and await _goes_quiet_at_once(task)):
        await task.settle(_LONGEST_SECONDS, _MOST_CPU_SECONDS)


async def _goes_quiet_at_once(task: LiveTask) -> bool:
    quiet = 0
    for _ in range(_MOST_LOOKS):
        quiet = 0 if task.running.is_busy() else quiet + 1
        if quiet == _QUIET_LOOKS:
            return True
        await asyncio.sleep(_LOOK_SECONDS)
    return False
