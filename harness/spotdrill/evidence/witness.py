"""The interface of every kind of `done`."""

from spotdrill.history.events import Wrote


class Witness:
    """Is shown all that tasks print and write, and records an `Evidence` event for each time that a job is done."""

    def saw_line(self, task: str, number: int, line: str) -> None:
        """`number` counts the lines of the task's log."""

    def is_result(self, service: str, target: str, text: str) -> bool:
        """Whether this write would be evidence, once it applied."""
        return False

    def saw_write(self, write: Wrote, text: str) -> None:
        """The write has applied."""

    async def watch(self) -> None:
        """Runs beside the scenario, for evidence that has to be fetched."""

    async def refresh(self, must_work: bool = False) -> None:
        """Fetch such evidence now. With `must_work`, a failure to do so raises TestbedError."""
