"""Does skipping time change any finding? `python -m tests.benchmarks.oracle [PART OF A PATH...]`.

Every bundled worker and every case in `tests/timers` runs twice with one seed, once with --real-time. A testbed runs
the scenarios that its first lines name, or the quick ones. The real runs mostly wait, and take about 20 minutes.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measure import scratch, timed
from tests.cases.prepare import read_case, ready
from tests.support import ROOT, WORKERS

AT_ONCE = 12
# Half a day cannot be waited out. This lease is still long enough to be warned of.
SHORTER = {"twelve-hours.yaml": {"worker": {"env": {"LEASE": "960"}}}}
REFUSED = "as-published-scaling.yaml"  # it shows a mistake that stops any run
FLEET_SCENARIOS = {"drought-fallback": ["clean", "interrupt-working"]}


def findings(file, *flags):
    has_header = file.read_text().startswith("# expect: ")
    scenarios = read_case(file).scenarios if has_header else FLEET_SCENARIOS.get(file.parent.name, ["--quick"])
    testbed, env = ready(file)
    with scratch() as command:
        if settings := SHORTER.get(file.name):
            scenarios = [command.write("kill.yaml", settings | {"steps": [{"at": "working", "do": "kill"}]})]
        outcome = timed(command, "run", *scenarios, "-f", testbed, "--seed", 1, *flags, env=env).outcome
        return {
            (scenario["name"], *found)
            for scenario in outcome.result["scenarios"]
            for found in [(scenario["verdict"],), *((it["kind"], it["code"]) for it in scenario["findings"])]
        }


def agrees(file):
    skipping, real = findings(file), findings(file, "--real-time")
    difference = f": only when skipping {sorted(skipping - real)}, only in real time {sorted(real - skipping)}"
    print(file.relative_to(ROOT), "same" if skipping == real else difference, flush=True)
    return skipping == real


def main():
    files = [*sorted((ROOT / "tests/timers").glob("*/*.yaml")), *sorted(WORKERS.glob("*/*.yaml"))]
    files.remove(WORKERS / "probe-fleet" / REFUSED)
    files += sorted(WORKERS.glob("recipes/*/spotdrill.yaml"))
    chosen = [file for file in files if not sys.argv[1:] or any(part in str(file) for part in sys.argv[1:])]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        same = sum(pool.map(agrees, chosen))
    print(f"{same} of {len(chosen)} testbeds give the same verdicts and findings")
    sys.exit(same != len(chosen))


if __name__ == "__main__":
    main()
