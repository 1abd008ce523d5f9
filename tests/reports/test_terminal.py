"""The terminal's summary has one entry for each cause."""

from pathlib import Path

import click

from spotdrill.checks.result import Finding, Moment, ScenarioResult
from spotdrill.report import terminal
from spotdrill.report.coverage import Coverage
from spotdrill.report.markdown import markdown
from spotdrill.report.run import RunResult


def finding(kind, code, severity="fail", steps=("it dies",), output=()):
    timeline = tuple(Moment(n, n, text) for n, text in enumerate(steps))
    return Finding(kind, severity, code, f"{code}: why", "Mend it.", f"a job was {kind}", (), (), timeline, output)


def failed(name, *findings):
    return ScenarioResult(name, "fail", findings)


def said(*scenarios, coverage=None):
    return click.unstyle("\n".join(terminal.conclusion(RunResult.of(scenarios, 1, coverage).digest, None, Path("out"))))


def test_a_cause_has_one_entry_whatever_it_leads_to_and_however_often():
    both = finding("stranded", "no-handler"), finding("killed", "no-handler")
    text = said(*(failed(f"s{n}", *both) for n in range(40)), failed("other", finding("lost", "no-handler")))
    assert text.splitlines()[1:-2] == [
        "FAIL stranded: a job was stranded",
        "  Cause: no-handler: why.",
        "  Fix:   Mend it.",
        "  Also:  killed: a job was killed",
        "  Also:  lost: a job was lost",
        "  Seen:  s0, s1, s2, s3, s4, s5 and 35 more",
        "        0.00s  it dies",
    ]


def test_only_the_first_causes_show_their_steps():
    text = said(*(failed(f"s{n}", finding("lost", f"cause-{n}")) for n in range(5)))
    assert (text.count("Fix:"), text.count("it dies"), text.count("Steps: in report.html")) == (5, 3, 2)


def test_steps_that_repeat_get_one_line():
    text = said(failed("long", finding("lost", "any", steps=["it starts", *["it extends"] * 20, "it dies"])))
    assert "1.00s  it extends (and 19 more, until 20.00s)\n       21.00s  it dies" in text


def test_a_warning_shows_only_the_end_of_its_output():
    text = said(ScenarioResult("a", "pass", (finding("crashed", "any", "warn", output=tuple("abcdef")),)))
    assert "last output (report.html has more):\n    | d\n    | e\n    | f\n" in text


def test_doubts_that_differ_only_in_their_numbers_are_one():
    reasons = [f"worker-{n} timed out after {n}.5s with job-{'abcdef'[n] * 8}." for n in range(5)] + [
        "No job was sent."
    ]
    text = said(*(ScenarioResult(f"s{n}", "inconclusive", reasons=(reason,)) for n, reason in enumerate(reasons)))
    assert [line for line in text.splitlines() if line.startswith("INCONCLUSIVE s")] == [
        "INCONCLUSIVE s0 and 4 more",
        "INCONCLUSIVE s5",
    ]


def test_what_an_exploration_left_out_is_counted_here_and_listed_in_the_summary():
    coverage = Coverage(untried=[f"kill-{n}" for n in range(40)])
    assert "and 34 more.\nreport.html lists all" in said(ScenarioResult("clean", "pass"), coverage=coverage)
    listed = markdown(RunResult.of([], 1, coverage).digest).replace(",", "").split()
    assert set(coverage.untried) <= set(listed)
