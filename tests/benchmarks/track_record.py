"""Writes docs/track-record.md from real runs: `python -m tests.benchmarks.track_record [--budget 60s]`.

It exits with status 1 if a result is not the expected one. The page shows what happened either way.
"""

import argparse
import ast
import itertools
import re
import signal
import sys
import tempfile
from pathlib import Path

from spotdrill.report.coverage import counted
from tests.cases.prepare import Unavailable, prepare, read_case, third_party_cases
from tests.support import ROOT, WORKERS, Command, Outcome

PAGE = ROOT / "docs" / "track-record.md"
OPENING = """# Track record

What spotdrill says about workers with known mistakes, and about correct ones. Every row comes from a real run, with
the process runtime on the embedded backend. This command makes the runs and writes this page:

```
python -m tests.benchmarks.track_record --budget {budget}
```
"""


class Record:
    def __init__(self, scratch, budget, only):
        self.surprises = []
        self._scratch = scratch
        self._budget = budget
        self._only = only

    def third_party(self):
        yield "## Workers on third-party libraries\n"
        yield "Small apps in `tests/cases/`, each on a real library or process manager.\n"
        yield "| Case | Verdict | Findings (cause) | Public report |\n|---|---|---|---|"
        for case in self._chosen(third_party_cases(), lambda case: case.name):
            link = re.search(r"https://github\.com/([\w.-]+/[\w.-]+)/\w+/(\d+)", case.file.read_text())
            report = f"[{link[1]}#{link[2]}]({link[0]})" if link else ""
            try:
                folder, env = prepare(case.file.parent)
            except Unavailable as missing:
                yield row(case.name, f"not run: {missing}", "", report)
                continue
            outcome = self._run("run", *case.scenarios, "-f", folder / "spotdrill.yaml", env=env)
            yield row(case.name, self._verdict(case, outcome), failures(outcome), report)

    def faulty(self):
        yield "## Workers with one mistake\n"
        yield "To see one: `spotdrill run SCENARIO -f workers/faulty/NAME.yaml`.\n"
        yield "| Name | Scenario | Verdict | Findings (cause) |\n|---|---|---|---|"
        for case in self._chosen(cases_in("faulty"), lambda case: case.name):
            outcome = self._run("run", *case.scenarios, "-f", case.file)
            yield row(case.name, ", ".join(case.scenarios), self._verdict(case, outcome), failures(outcome))

    def subtle(self):
        yield "## Workers that pass `--quick`\n"
        yield "To see one: `spotdrill explore -f workers/subtle/NAME.yaml`. One mistake can show under two causes."
        yield "Each exploration was stopped once the failure named after the worker had been shrunk.\n"
        yield "| Name | Mistake | `--quick` | `explore` | Shrunk to | Replayed |\n|---|---|---|---|---|---|"
        for case in self._chosen((it for it in cases_in("subtle") if it.expect != "pass"), lambda case: case.name):
            quick = self._run("run", "--quick", "-f", case.file).result["verdict"]
            [name], size, replayed = case.scenarios, "", ""
            outcome = self._explore(case.file, until=name)
            if shrunk := next((it for it in outcome.result["coverage"]["shrunk"] if it["name"] == name), None):
                size = ", ".join(counted(shrunk[f"{noun}s"], noun) for noun in ("step", "job", "task"))
                said = " ".join(self._run("replay", outcome.out / name).output.split())
                replayed = re.search(rf"\({case.cause}\) reproduced (\d+ of \d+)", said)[1]
            self._expect(case.name, quick == "pass" and replayed == "10 of 10" and shrunk["steps"] <= 3)
            mistake = ast.get_docstring(ast.parse(case.file.with_name(f"{case.name.replace('-', '_')}.py").read_text()))
            yield row(case.name, mistake, quick, failures(outcome) or outcome.result["verdict"], size, replayed)

    def correct(self):
        yield "## Correct workers\n"
        yield "`explore` must find nothing here. How many trials fit in the budget depends on the machine."
        yield "Too few for a pass is inconclusive.\n"
        yield "| Testbed | Verdict | Trials | Further pairs | Not covered | Findings |\n|---|---|---|---|---|---|"
        twins = [case.file for case in cases_in("subtle") if case.expect == "pass"]
        files = (WORKERS / "minimal/spotdrill.yaml", WORKERS / "probe/spotdrill.yaml", *twins)
        for file in self._chosen(files, lambda file: str(file.relative_to(WORKERS))):
            outcome = self._explore(file)
            name, verdict, coverage = file.relative_to(WORKERS), outcome.result["verdict"], outcome.result["coverage"]
            self._expect(name, verdict == "pass")
            gaps = sum(len(coverage[key]) for key in ("untried", "missed", "elusive"))
            yield row(name, verdict, len(coverage["covered"]), coverage["pairs"], gaps, failures(outcome) or "none")

    def _chosen(self, items, name_of):
        return [item for item in items if not self._only or name_of(item) in self._only]

    def _command(self):
        return Command(Path(tempfile.mkdtemp(dir=self._scratch)))

    def _run(self, *args, env=None):
        command = self._command()
        with command.start(*args, env=env) as process:
            output, _ = process.communicate()
        return Outcome(process.returncode, output, command.out)

    def _explore(self, file, until=None):
        """It is stopped once the failure named `until` has been shrunk."""
        command = self._command()
        with command.start("explore", "-f", file, "--budget", self._budget, "--seed", 1) as process:
            for line in process.stdout:
                if line.split()[:2] == ["FAIL", until]:
                    process.send_signal(signal.SIGINT)
        return Outcome(process.returncode, "", command.out)

    def _verdict(self, case, outcome):
        verdict = outcome.result["verdict"]
        is_right = verdict == "pass" if case.expect == "pass" else (case.expect, case.cause) in outcome.findings("fail")
        self._expect(case.name, is_right)
        return verdict if is_right else f"**{verdict}, but {case.cause or case.expect} was expected**"

    def _expect(self, name, is_right):
        if not is_right:
            self.surprises.append(str(name))


def cases_in(folder):
    return [read_case(file) for file in sorted((WORKERS / folder).glob("*.yaml"))]


def failures(outcome):
    return ", ".join(f"`{kind}` ({code})" for kind, code in sorted(outcome.findings("fail")))


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="60s", help="of each exploration (60s)")
    parser.add_argument("--out", type=Path, default=PAGE)
    parser.add_argument("rows", nargs="*", help="run only these rows again, and keep the others")
    arguments = parser.parse_args()
    lines = [OPENING.format(budget=arguments.budget)]
    with tempfile.TemporaryDirectory() as scratch:
        record = Record(scratch, arguments.budget, arguments.rows)
        for section in (record.third_party, record.faulty, record.subtle, record.correct):
            for line in itertools.chain(section(), [""]):
                print(line, flush=True)
                lines.append(line)
    if arguments.rows:
        fresh = {line.split(" | ")[0]: line for line in lines if line.split(" | ")[0][2:] in arguments.rows}
        lines = [fresh.get(line.split(" | ")[0], line) for line in arguments.out.read_text().split("\n")]
    arguments.out.write_text("\n".join(lines))
    if record.surprises:
        sys.exit(f"Not as expected: {', '.join(record.surprises)}")


if __name__ == "__main__":
    main()
