"""Real runs, whose pages must show what their histories and logs hold: on a desktop and a phone, light and dark."""

import re
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from spotdrill import __version__
from tests.reports.viewing import (
    assert_legible,
    cell,
    go_to,
    lane,
    open_pane,
    place_in,
    rows,
    seconds,
    titles,
    wait_for_trace,
)
from tests.run.workers import write_testbed
from tests.support import Command

pytestmark = pytest.mark.browser

ALWAYS_LISTED = {"received", "deleted", "visibility-changed", "evidence", "fault-fired", "signalled", "task-started"}
ALWAYS_LISTED |= {"reappeared", "drought-began", "drought-ended", "service-acted", "invoked", "wrote"}
TALKS = """
def store(message):
    request = urllib.request.Request(os.environ["RESULTS_URL"], job(message).encode())
    urllib.request.urlopen(request)
def act(message):
    print("taking", job(message))
    time.sleep(0.3)
    try:
        store(message)
        print("stored", job(message))
    except OSError as error:
        print("could not store it:", error)
    delete(message)
serve(act)
"""
STORES = {"env": {"RESULTS_URL": "${results.url}"}}
ENCODES = """
def act(message):
    for part in range(21):
        time.sleep(20)
        set_visibility(message, 90)
        print("part", part, "of", job(message))
    handle(message, 0)
serve(act, wait=20)
"""


def each_look(browse, outcome):
    """On a desktop and a phone. What a test leaves on the screen is read in both schemes too."""
    for width in (1280, 360):
        page = browse(outcome.out / "report.html", width=width, has_touch=width < 500)
        assert_overview_matches(page, outcome)
        assert_legible(page)
        yield page
        assert_legible(page)


def assert_overview_matches(page, outcome):
    result, began = outcome.result, outcome.events(next(iter(outcome.verdicts)), "began")[0]
    assert page.inner_text("h1 .badge") == result["verdict"].upper()
    facts = dict(zip(*(page.locator(f".facts {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert facts["Testbed"] == str(outcome.out.with_name("spotdrill.yaml"))
    assert (facts["Seed"], facts["spotdrill"]) == (str(began["seed"]), __version__)
    assert datetime.strptime(facts["Date"], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC).timestamp() == pytest.approx(
        began["epoch"], abs=180
    )
    names, verdicts = (page.locator(f".scenarios {part}").all_text_contents() for part in ("a", ".badge"))
    assert dict(zip(names, map(str.lower, verdicts), strict=True)) == outcome.verdicts
    assert page.locator("article.fail:has-text('Cause')").count() == len({code for _, code in outcome.findings("fail")})


def assert_trace_matches(page, outcome, scenario):
    history = dict(enumerate(outcome.events(scenario), 1))
    go_to(page, scenario=scenario, t=0)
    listed = {int(row["place"]["event"]): row for row in rows(page, ".events")}
    assert {number for number, event in history.items() if event["event"] in ALWAYS_LISTED} <= set(listed)
    for number, row in listed.items():
        event = history[number]
        assert row["t"] == pytest.approx(event["t"], abs=0.001)
        if event["event"] in ALWAYS_LISTED - {"reappeared"}:
            assert all(name in row["text"] for name in (event.get("task", ""), *event.get("tasks", ())))

    logs = {file.stem: file.read_text().splitlines() for file in (outcome.out / scenario / "logs").glob("*.log")}
    shown = rows(page, ".logs")
    lines = {row["place"]["line"]: row for row in shown if row["is_line"]}
    assert {name: row["text"] for name, row in lines.items()} == {
        f"{log}:{number}": text for log, texts in logs.items() for number, text in enumerate(texts, 1)
    }
    times = [row["t"] for row in shown]
    assert all(later >= earlier - 0.002 for earlier, later in pairwise(times))
    for event in (event for event in outcome.events(scenario, "evidence") if "line" in event):
        assert lines[f"{event['task']}:{event['line']}"]["t"] == pytest.approx(event["t"], abs=0.5)
    marked = {int(row["place"]["event"]) for row in shown if not row["is_line"]}
    assert {number for number, event in history.items() if event["event"] == "fault-fired"} <= marked


def test_a_failed_gate(spotdrill, browse):
    write_testbed(spotdrill, TALKS, STORES, done={"writes": "http"})
    outcome = spotdrill("run", "refuse-POST-results", "kill-deleted", "poison")
    [finding] = outcome.scenario("refuse-POST-results")["findings"]
    [job] = finding["jobs"]

    for page in each_look(browse, outcome):
        assert cell(page, "http:POST/results", "Refused").inner_text() == "✕ 1"
        assert cell(page, "sqs:DeleteMessage", "SIGKILL").inner_text() == "✓ 1"
        assert cell(page, "sqs:DeleteMessage", "Refused").inner_text() == "○"
        command = page.inner_text(".command")

        page.click("text=Open the trace")

        wait_for_trace(page, "refuse-POST-results")
        assert place_in(page.url)["lane"] == job
        assert "worker-1 calls http:POST/results" in page.inner_text(".events")
        open_pane(page, "Log")
        told = [row["text"] for row in rows(page, ".logs")]
        assert re.match(rf"taking {job}\nfault: call-error worker-1 refused.*\ncould not store it", "\n".join(told))
        assert page.inner_text(".logs .chosen").endswith(told[1])
        assert_trace_matches(page, outcome, "refuse-POST-results")

    (elsewhere := spotdrill.folder / "elsewhere").mkdir()
    assert "reproduced 1 of 1" in Command(elsewhere)(*command.split()[1:], "--repeat", 1).output


def test_an_exploration(spotdrill, browse):
    write_testbed(spotdrill, TALKS, STORES, done={"writes": "http"}, jobs={"count": 2, "max_duration": 2})
    outcome = spotdrill("explore", "--fail-fast", "--budget", "4m")
    coverage = outcome.result["coverage"]
    [shrunk] = coverage["shrunk"]
    assert len(coverage["untried"]) > 6

    for page in each_look(browse, outcome):
        page.click("summary:has-text('not tried')")
        assert page.locator(".gaps[open] li").all_inner_texts() == coverage["untried"]
        page.locator(".grid .fail").last.click()
        assert page.inner_text(".attempts:target .badge") == "FAIL"
        assert outcome.verdicts[page.inner_text(".attempts:target a")] == "fail"
        go_to(page, scenario=shrunk["name"], t=0)
        listed = [int(row["place"]["event"]) for row in rows(page, ".events")]
        assert {moment["event"] + 1 for moment in outcome.scenario(shrunk["name"])["findings"][0]["timeline"]} <= {
            *listed
        }


def test_a_fleet_in_a_drought(spotdrill, browse):
    providers = [{"name": "FARGATE", "base": 1, "weight": 0}, {"name": "FARGATE_SPOT", "weight": 1}]
    pattern = {"source": ["aws.ecs"], "detail": {"eventName": ["SERVICE_TASK_PLACEMENT_FAILURE"]}}
    automation = {
        "functions": {"pager": {"code": ".", "handler": "pager.handler"}},
        "rules": {"dry": {"pattern": pattern, "targets": [{"function": "pager"}]}},
    }
    spotdrill.write("pager.py", "def handler(event, context): print('no room at', event['time'])")
    write_testbed(
        spotdrill, "serve(wait=20)", {"desired_count": 7, "capacity_providers": providers}, automation=automation
    )
    steps = [{"at": "steady", "do": {"drought": {"for": "4m"}}}, {"do": {"interrupt": {"provider": "FARGATE_SPOT"}}}]
    outcome = spotdrill("run", spotdrill.write("dry.yaml", {"steps": steps, "duration": "5m"}))
    [began], [ended], end = (
        *(outcome.events("dry", f"drought-{part}") for part in ("began", "ended")),
        outcome.events("dry")[-1],
    )
    unplaced = [
        event for event in outcome.events("dry", "service-acted") if event["name"].endswith("PLACEMENT_FAILURE")
    ]
    assert len(outcome.events("dry", "fault-fired")[-1]["tasks"]) == 6
    assert unplaced

    for page in each_look(browse, outcome):
        assert_trace_matches(page, outcome, "dry")
        band, whole = (page.locator(part).first.bounding_box() for part in (".band", ".backdrop"))
        edges = [(x - whole["x"]) / whole["width"] * end["t"] for x in (band["x"], band["x"] + band["width"])]
        assert edges == pytest.approx([began["t"], ended["t"]], abs=2 * end["t"] / whole["width"])
        assert seconds(page.inner_text(".lanes .span.drought").split()[-1]) == pytest.approx(ended["t"], abs=0.51)
        drawn = [seconds(title.split(":")[0]) for title in titles(lane(page, "failed placement").locator(".unplaced"))]
        assert all(any(abs(t - event["t"]) < 3 * end["t"] / whole["width"] for t in drawn) for event in unplaced)

        chart = page.locator(".row.chart", has_text="tasks of worker")
        assert chart.locator(".y-axis span").all_inner_texts() == ["8", "4", "0"]
        (chart.locator(".track").tap if page.viewport_size["width"] < 500 else chart.locator(".track").click)()
        assert began["t"] + 60 < float(place_in(page.url)["t"]) < ended["t"]
        assert chart.locator(".value").all_inner_texts() == ["1 FARGATE", "0 FARGATE_SPOT", "7 desired"]

        open_pane(page, "Log")
        page.select_option("select[aria-label=Log]", "function-pager")
        printed = [row["t"] for row in rows(page, ".logs") if row["is_line"]]
        assert printed == pytest.approx([event["t"] for event in outcome.events("dry", "invocation-ended")], abs=5)


def test_a_long_job(spotdrill, browse):
    write_testbed(spotdrill, ENCODES, jobs={"count": 1, "max_duration": "8m"})
    outcome = spotdrill("run", "interrupt-working")
    [killed] = [event for event in outcome.events("interrupt-working", "task-ended") if event["by"] == "stop-timeout"]
    [job] = [event["job"] for event in outcome.events("interrupt-working", "job-sent")]
    beats = outcome.events("interrupt-working", "visibility-changed")
    assert outcome.findings("fail") == {("killed", "drain-overruns"), ("stranded", "drain-overruns")}

    for page in each_look(browse, outcome):
        assert re.search("(?s)killed: .*Also\nstranded: ", page.inner_text("article"))
        assert_trace_matches(page, outcome, "interrupt-working")
        parts = [row["t"] for row in rows(page, ".logs") if row["text"].startswith("part")]
        assert parts == pytest.approx([beat["t"] for beat in beats], abs=2)
        go_to(page, scenario="interrupt-working", lane=job, t=round(killed["t"] + 1))
        open_pane(page, "This moment")
        left = re.search(rf"{job} hidden, held by nobody, for another (\S+)", page.inner_text(".moment"))[1]
        [back] = outcome.events("interrupt-working", "reappeared")
        assert seconds(left) == pytest.approx(back["t"] - round(killed["t"] + 1), abs=0.06)
        assert page.input_value("select[aria-label=Log]") == "worker-1"
