"""How many mistakes escape: `python -m tests.benchmarks.mutation [--again TEXT]`.

Each mutant meets the standard suite. Each that `labels.yaml` calls harmful also meets a SIGTERM at a random moment, in
real time, for as long as the suite takes on its worker. Results are kept in `.cache`, so a run can be resumed.
"""

import argparse
import json
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

from spotdrill.driver.suite import run_engine
from tests.benchmarks.mutation.mutants import FILES, sample
from tests.benchmarks.mutation.trials import busy_seconds, random_signal, standard_suite
from tests.support import ROOT

SEED = 1
RANDOM_AT_ONCE = 4  # they mostly sleep
LABELS = Path(__file__).with_name("labels.yaml")
KEPT = ROOT / ".cache" / "mutation.json"


class Results(dict):
    def keep(self, key, value):
        self[key] = value
        KEPT.write_text(json.dumps(self, indent=1))
        print(key, value, flush=True)


def run_suites(mutants, labels, results):
    for file in FILES:
        if file not in results:
            results.keep(file, standard_suite(file))
        assert results[file]["verdict"] == "pass", file
    for mutant in mutants:
        if mutant.name not in results:
            results.keep(mutant.name, standard_suite(mutant.file, mutant.source))
        result = results[mutant.name]
        if outcome(result, labels.get(mutant.name)) == "caught, other cause" and not result.get("is_whole"):
            results.keep(mutant.name, standard_suite(mutant.file, mutant.source, to_the_end=True))


def at_random(*arguments):
    return run_engine(random_signal(*arguments))


def run_random(mutants, results):
    """The workers as they are come too, to show that being cut short does not pass for a catch."""
    cases = [(file, file, None) for file in FILES] + [(it.name, it.file, it.source) for it in mutants]
    cases = [case for case in cases if f"{case[0]} at random" not in results]
    busy = {file: run_engine(busy_seconds(file)) for file in {file for _, file, _ in cases}}
    with ProcessPoolExecutor(RANDOM_AT_ONCE) as pool:
        runs = {
            name: pool.submit(at_random, file, source, busy[file], results[file]["seconds"], name)
            for name, file, source in cases
        }
        for name, run in runs.items():
            results.keep(f"{name} at random", run.result())
    assert not any(results[f"{file} at random"] for file in FILES)


def outcome(result, label):
    if label is None:
        return "not labelled"
    if "harmless" in label:
        return {"pass": "harmless, passed", "fail": "FALSE ALARM"}.get(result["verdict"], "harmless, inconclusive")
    if result["verdict"] == "fail":
        is_right = {cause.partition("/")[2] for cause in result["causes"]} & set(label.get("causes", ()))
        return "caught, right cause" if is_right else "caught, other cause"
    if result["verdict"] == "inconclusive":
        return "stopped as inconclusive"
    return "escaped"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", metavar="TEXT", action="append", default=[], help="forget results named with this")
    again = parser.parse_args().again
    KEPT.parent.mkdir(exist_ok=True)
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    results = Results({key: value for key, value in kept.items() if not any(text in key for text in again)})
    mutants, labels = list(sample(SEED)), yaml.safe_load(LABELS.read_text()) or {}
    run_suites(mutants, labels, results)
    harmful = [it for it in mutants if "harmful" in labels.get(it.name, ())]
    run_random(harmful, results)
    outcomes = {it.name: outcome(results[it.name], labels.get(it.name)) for it in mutants}
    for name, told in outcomes.items():
        if told not in ("harmless, passed", "caught, right cause"):
            print(f"{told}: {name}: {results[name]}")
    print(f"\n{len(mutants)} mutants: {dict(Counter(outcomes.values()))}")
    hidden = [it for it in harmful if "clean" not in results[it.name]["scenarios"]]
    for title, group in (("harmful", harmful), ("harmful, and not shown by `clean`", hidden)):
        caught = sum(results[it.name]["verdict"] == "fail" for it in group)
        by_chance = sum(bool(results[f"{it.name} at random"]) for it in group)
        print(f"{len(group)} {title}: the suite fails {caught}, a random signal {by_chance}")


if __name__ == "__main__":
    main()
