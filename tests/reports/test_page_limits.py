"""report.html for histories that are large, old, damaged or odd. Whatever it leaves out, it says."""

import re

import pytest
from playwright.sync_api import expect

from spotdrill.checks.result import ScenarioResult
from spotdrill.history import ecs_events, events
from spotdrill.report.html import picture
from spotdrill.report.run import RunResult, judge_again, save_reports
from tests.reports.histories import TESTBED, job_id, one_job, write_fleet_history, write_history
from tests.reports.viewing import assert_legible, go_to, lane, link, report_of, rows, titles, wait_for_trace
from tests.support import ROOT

pytestmark = pytest.mark.browser


@pytest.fixture
def trace_of(browse):
    def open_trace(folder, **place):
        page = browse(report_of(folder), link(scenario=folder.name, **place))
        wait_for_trace(page, folder.name)
        return page

    return open_trace


def test_ten_thousand_jobs_can_all_be_reached(tmp_path, trace_of):
    page = trace_of(write_fleet_history(tmp_path / "large", 10_000, lost={7777}))

    assert "Jobs: 10,000" in page.inner_text(".lanes")
    assert page.inner_text(".row.chosen .label").split() == [f"{job_id(7777)}lost"]
    assert page.locator("body *").count() < 4000
    page.evaluate("document.querySelector('.lanes').scrollTop = 1e9")
    lane(page, job_id(9999)).locator("button").click()
    page.click(".events .is-done")
    assert page.inner_text(".line.chosen").split()[1:] == ["4999", "stored", job_id(9999)]
    assert re.search("(?s)finishes.*deletes", page.inner_text(".events"))  # within one millisecond
    page.fill("input[type=search]", job_id(1234))
    assert page.locator(".row.lane").count() == 1
    page.click("text=Show all")
    assert re.fullmatch(r"Show more \(39,\d+ earlier\)", page.inner_text(".events .more"))
    assert page.locator("body *").count() < 4000


def test_a_fleet_has_charts_and_alarms(tmp_path, trace_of):
    page = trace_of(write_fleet_history(tmp_path / "fleet", 400), t=3.004)

    values = page.locator(".row.chart .value").all_inner_texts()
    assert values == ["1 FARGATE", "1 FARGATE_SPOT", "2 desired", "1 in flight", "199 waiting"]
    assert page.locator(".y-axis").last.inner_text().split() == ["400", "200", "0"]
    assert titles(lane(page, "backlog").locator(".span")) == ["ok, for 0.5s from 0s", "in alarm, for 5.5s from 0.5s"]


def test_past_its_limits_it_keeps_what_matters_and_says_so(tmp_path, trace_of, monkeypatch):
    monkeypatch.setattr(picture, "_JOB_LANES", 30)
    monkeypatch.setattr(picture, "_LOG_CHARACTERS", 20_000)
    page = trace_of(write_fleet_history(tmp_path / "noisy", 500, lost={400}, noise=" " + "x" * 200), lane=job_id(20))

    page.click(".events .is-done")
    assert job_id(20) in page.inner_text(".line.chosen")
    assert re.search(rf"(?s)\d+ of 249 lines.*lines left out.*{job_id(498)}", page.inner_text(".logs"))
    page.evaluate("document.querySelector('.lanes').scrollTop = 0")
    expect(page.locator(".lanes")).to_contain_text("Jobs: 30 of 500")
    assert "lost" in lane(page, job_id(400)).inner_text()
    go_to(page, scenario="noisy", lane=job_id(300))
    expect(page.get_by_role("alert")).to_contain_text("holds 30 of the scenario's 500 jobs")


def test_a_flood_of_events_and_a_long_line_are_cut_with_a_word(tmp_path, trace_of):
    folder = write_history(tmp_path / "flood", one_job(heartbeats=2500))
    (folder / "logs/worker-1.log").write_text("x" * 2600)

    page = trace_of(folder, lane=job_id(0), t=1000)

    assert page.inner_text(".is-cut span:last-child").startswith("504 more events of this lane are only in history")
    assert page.inner_text(".line .text").endswith("(600 more characters are only in the file)")


def test_times_never_show_sixty_seconds(tmp_path, trace_of):
    page = trace_of(write_history(tmp_path / "late", one_job(taken_at=419.9996)), lane=job_id(0))

    assert "waiting, for 7m from 0s" in titles(lane(page, job_id(0)).locator(".span"))
    assert [row["time"] for row in rows(page, ".events")][1] == "7m00.000s"


def test_a_drought_that_outlasts_the_scenario_is_given_no_end(tmp_path, trace_of):
    page = trace_of(write_history(tmp_path / "dry", [ecs_events.DroughtBegan(0, ("us-east-1a",)), *one_job()]))

    assert page.inner_text(".lanes .span.drought") == "drought goes on"


def test_a_dependency_has_its_log_and_its_calls(tmp_path, trace_of):
    happened = one_job()
    happened.insert(-2, events.Called(1.5, "worker-1", "cache:SET", (job_id(0),)))
    folder = write_history(tmp_path / "cached", happened)
    (folder / "logs/dependency-cache.log").write_text("ready\nout of memory\n")
    (folder / "logs/times.jsonl").write_text('["dependency-cache",1,0,1]\n["dependency-cache",2,1.6,7]\n["depen')

    page = trace_of(folder, lane=job_id(0), log="dependency-cache", t=1.55)

    assert page.text_content("optgroup[label=Dependencies]") == "cache (2 lines)"
    assert page.inner_text(".logs .now + .line").split() == ["1.600s", "2", "out", "of", "memory"]
    assert f"worker-1 calls cache:SET for {job_id(0)}" in page.inner_text(".events")


def test_a_delete_of_a_message_that_the_run_never_had_is_listed(tmp_path, trace_of):
    stray = events.Deleted(3, "worker-1", "from-another-run", 99, "stale")

    page = trace_of(write_history(tmp_path / "stray", [*one_job(), stray]))

    assert rows(page, ".events")[-1]["text"] == "worker-1 deletes a message, too late to count"


def test_without_done_no_job_is_said_to_be_undone(tmp_path, browse):
    happened = [event for event in one_job() if not isinstance(event, events.Evidence)]
    testbed = {key: value for key, value in TESTBED.items() if key != "done"}

    page = browse(report_of(write_history(tmp_path / "blind", happened, testbed=testbed)))

    assert page.inner_text(".scenarios td.wide") == "1 sent"
    assert page.inner_text("article h2 code") == "done:"


def test_the_results_of_the_first_release_render(tmp_path, browse):
    result = judge_again(ROOT / "tests/formats/v1")
    save_reports(tmp_path, result)
    [job] = result.scenarios[0].findings[0].jobs

    page = browse(tmp_path / "report.html")

    assert re.search(r"(?s)Date\n20\d\d-.*spotdrill\n0\.1\.0.*abandoned-poll.*What was tried", page.inner_text("main"))
    go_to(page, scenario="interrupt-polling", lane=job)  # a link as that release wrote them
    assert "fault: interrupt worker-1" in page.inner_text(".events .chosen")
    page.click(".events .is-done")
    assert job in page.inner_text(".line.chosen")
    assert "saved without times" in page.inner_text(".logs header")
    assert_legible(page)


def test_a_history_cut_short_still_opens(tmp_path, trace_of):
    history = write_fleet_history(tmp_path / "cut", 10) / "history.jsonl"
    history.write_bytes(history.read_bytes()[:-900])

    page = trace_of(history.parent)

    assert page.text_content("h1").startswith("INCONCLUSIVE")
    assert "cut short" in page.text_content("article")
    assert "Jobs: 10" in page.inner_text(".lanes")


def test_hundreds_of_scenarios_stay_short_and_need_no_history(tmp_path, browse):
    passed = [ScenarioResult(f"trial-{n}", "pass") for n in range(300)]
    missing = ScenarioResult("shard 2/3", "inconclusive", reasons=("This shard is missing.",))
    save_reports(tmp_path, RunResult.of([*passed, missing], 1))

    text = browse(tmp_path / "report.html").inner_text("body")

    for shown in (text, (tmp_path / "summary.md").read_text()):
        assert re.search("(?s)INCONCLUSIVE.*This shard is missing.*300 passed", shown)
        assert "trial-" not in shown
