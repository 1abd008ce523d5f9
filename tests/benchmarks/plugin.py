"""What the pytest plugin and the reports cost: `python -m tests.benchmarks.plugin`."""

import statistics
import subprocess
import sys
import time

from tests.benchmarks.measure import scratch, timed
from tests.support import SPOTDRILL, WORKERS

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
MINIMAL = WORKERS / "minimal/spotdrill.yaml"
# With what a run has already imported by then, so that only the reports' own cost is left.
WRITE_REPORTS = """
import time, pathlib, spotdrill.driver.session, spotdrill.driver.suite, spotdrill.report.junit
began = time.perf_counter()
import spotdrill.report.html, spotdrill.report.markdown
importing = time.perf_counter() - began
from spotdrill.report.run import judge_again, save_reports
folder = pathlib.Path("spotdrill-out")
result = judge_again(folder)
began = time.perf_counter()
save_reports(folder, result)
print(importing + time.perf_counter() - began)
"""


def medians(folder, commands, rounds):
    """They take turns, so that a change in the machine's load falls on all alike."""
    seconds = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            began = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            seconds[name].append(time.perf_counter() - began)
    return ", ".join(f"{name} {statistics.median(it):.3f} s" for name, it in seconds.items()) + f" (median of {rounds})"


def start_up():
    with scratch() as command:
        command.write("test_other.py", "def test_other(): pass")
        commands = {"with the plugin": PYTEST, "without": [*PYTEST, "-p", "no:spotdrill"]}
        print("A pytest run that does not use it:", medians(command.folder, commands, 15))


def one_scenario():
    with scratch() as command:
        command.write("test_drill.py", "def test_drill(spotdrill): spotdrill.run('kill-working')")
        commands = {
            "pytest": [*PYTEST, "-o", f"spotdrill_file={MINIMAL}"],
            "the command": [*SPOTDRILL, "run", "kill-working", "-f", MINIMAL],
        }
        print("kill-working on the minimal worker:", medians(command.folder, commands, 5))


def quick_reports():
    with scratch() as command:
        assert timed(command, "run", "--quick", "-f", MINIMAL).outcome.status == 0
        runs = (subprocess.check_output([sys.executable, "-c", WRITE_REPORTS], cwd=command.folder) for _ in range(5))
        print(f"The reports of --quick, imports included: {1000 * statistics.median(map(float, runs)):.0f} ms")


def main():
    start_up()
    one_scenario()
    quick_reports()


if __name__ == "__main__":
    main()
