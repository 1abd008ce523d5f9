"""`junit.xml`. An inconclusive scenario is an error there, so that no CI system shows it as green."""

from collections import Counter
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from spotdrill.checks.result import ScenarioResult
from spotdrill.report.terminal import plain_details
from spotdrill.report.text import printable

_TAGS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}


def junit(scenarios: Sequence[ScenarioResult], rerun: Callable[[ScenarioResult], str]) -> bytes:
    verdicts = Counter(scenario.verdict for scenario in scenarios)
    counts = {
        "tests": str(len(scenarios)),
        "failures": str(verdicts["fail"]),
        "errors": str(verdicts["inconclusive"]),
        "skipped": str(verdicts["skipped"]),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="spotdrill")
    for scenario in scenarios:
        name, time = printable(scenario.name), str(scenario.wall_seconds)
        case = SubElement(suite, "testcase", classname="spotdrill", name=name, time=time)
        if scenario.verdict in _TAGS:
            failures = [f"{found.kind}: {found.cause}" for found in scenario.findings if found.severity == "fail"]
            message = printable("; ".join(failures if scenario.verdict == "fail" else scenario.reasons))
            SubElement(case, _TAGS[scenario.verdict], message=message).text = plain_details(scenario, rerun)
        elif details := plain_details(scenario, rerun):
            SubElement(case, "system-out").text = details
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"
