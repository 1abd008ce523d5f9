"""Finding one's way about report.html, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.beds import bed
from tests.reports.viewing import (
    assert_legible,
    go_to,
    lane,
    link,
    open_pane,
    place_in,
    titles,
    wait_for_trace,
)
from tests.support import Command

pytestmark = pytest.mark.browser

FAILED = "interrupt-working"
LOG = "select[aria-label=Log]"


@pytest.fixture(scope="module")
def stranded(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("stranded"))
    command.write("spotdrill.yaml", bed("exits-at-once"))
    outcome = command("run", "clean", FAILED, "poison")
    assert outcome.findings("fail") == {("stranded", "exit-before-drain")}
    return outcome


@pytest.fixture
def job(stranded):
    return stranded.scenario(FAILED)["findings"][0]["jobs"][0]


@pytest.fixture
def trace(stranded, browse):
    """As the reader finds it who follows the first cause."""
    page = browse(stranded.out / "report.html")
    page.click("text=Open the trace")
    wait_for_trace(page, FAILED)
    return page


def all_that_shows(page):
    controls = page.locator("select, input").evaluate_all("(all) => all.map((one) => [one.value, one.checked])")
    chosen = page.locator(".chosen").all_inner_texts()
    return page.inner_text(".viewer"), chosen, controls, page.locator(".cursor").bounding_box()


def test_the_verdict_and_causes_come_first_and_need_no_script(stranded, browse):
    page = browse(stranded.out / "report.html", java_script_enabled=False)
    order = r"(?s)FAIL 1 failed, 1 passed, 1 skipped.*stranded: .*exit-before-drain.*Fix.*spotdrill replay .*Scenarios"
    assert re.match(order, page.inner_text("body"))
    assert "needs a jobs.poison body" in page.inner_text(".scenarios")
    page.click(".grid .fail")
    assert page.inner_text(".attempts:target a") == FAILED


def test_the_timeline_tells_what_happened(trace, job):
    states = [title.split(", for ")[0] for title in titles(lane(trace, job).locator(".span"))]
    assert states[:4] == ["done", "waiting", "held by worker-1", "hidden, held by nobody"]
    assert states[-1] == "held by worker-2"
    marks = " ".join(titles(lane(trace, "worker-1").locator(".mark")))
    assert re.search("flips to DesiredStatus STOPPED.*gets SIGTERM.*exits with status 0", marks)
    assert "fault: interrupt worker-1 at working" in titles(lane(trace, "faults").locator(".strike"))[0]
    assert trace.locator(".axis .skip").count() > 0
    trace.select_option("select[aria-label=Scenario]", "clean")
    wait_for_trace(trace, "clean")
    assert trace.locator(".lanes .hidden").count() == 0


def test_a_finding_opens_on_its_fault_in_the_log_of_its_victim(trace):
    assert trace.input_value(LOG) == "worker-1"
    assert "worker-1 printed nothing" in trace.inner_text(".logs")
    assert trace.inner_text(".logs .chosen") == trace.inner_text(".events .chosen")
    assert "fault: interrupt worker-1" in trace.inner_text(".logs .chosen")


def test_events_logs_and_the_timeline_move_together(trace, job):
    def cursor_is_on(mark):
        cursor, box = trace.locator(".cursor").bounding_box(), lane(trace, job).locator(mark).bounding_box()
        return box["x"] <= cursor["x"] + 1 <= box["x"] + box["width"]

    trace.click(".events .entry:has-text('finishes')")
    assert (trace.input_value(LOG), trace.inner_text(".logs .chosen .text")) == ("worker-2", f"stored {job}")
    assert cursor_is_on(".mark.done")

    trace.keyboard.press("ArrowRight")
    assert f"worker-2 deletes {job}" in trace.inner_text(".events .chosen")
    trace.locator(".logs .line").first.click()
    assert "is visible again" in trace.inner_text(".events .now + .entry")
    assert f"{job} hidden, held by nobody" in trace.inner_text(".moment")
    assert cursor_is_on(".span.hidden")

    lane(trace, "worker-1").locator(".mark.end").click()
    assert (trace.input_value(LOG), trace.inner_text(".events h3")) == ("worker-1", "Events of worker-1")
    assert "exits with status 0" in trace.inner_text(".logs .chosen")


def test_reload_and_a_copied_link_show_the_same(trace, stranded, browse):
    trace.fill("input[type=search]", "worker")
    lane(trace, "worker-2").locator("button").press("Enter")
    trace.select_option(LOG, "*")
    trace.locator(".logs .line").last.click()
    trace.uncheck("input[type=checkbox]")
    trace.click("[aria-label='Zoom in']")
    seen = all_that_shows(trace)

    colleague = browse(stranded.out / "report.html", link(**place_in(trace.url)))
    trace.reload()

    for page in (trace, colleague):
        wait_for_trace(page, FAILED)
        assert all_that_shows(page) == seen


def test_back_undoes_one_choice_at_a_time(trace, job):
    lane(trace, "worker-2").locator("button").click()
    trace.keyboard.press("ArrowRight")
    trace.go_back()
    expect(trace.locator(".events h3")).to_have_text(f"Events of {job}")
    trace.go_back()
    expect(trace.locator("h1")).to_be_visible()
    trace.go_forward()
    expect(trace.locator(".events .chosen")).to_contain_text("fault: interrupt")


def test_the_overview_comes_back_where_it_was_left(stranded, browse):
    page = browse(stranded.out / "report.html", width=360)
    page.locator(".scenarios a[href]").last.scroll_into_view_if_needed()
    left_at = page.evaluate("scrollY")
    for come_back in (page.go_back, page.locator("text=← Overview").click):
        page.locator(".scenarios a[href]").last.click()
        wait_for_trace(page, "clean")
        come_back()
        page.wait_for_function("(y) => y > 0 && scrollY === y", arg=left_at)


def test_a_link_to_what_is_not_there_says_so(stranded, browse):
    page = browse(stranded.out / "report.html", link(scenario="poison", lane="job-1"))
    expect(page.get_by_role("alert")).to_have_text("This report has no trace of a scenario named poison.")
    assert page.is_visible("h1")
    wrong = {"lane": "job-00000000", "log": "constructor", "event": "99999", "line": "worker-1:7", "t": "<b>soon"}
    for key, value in wrong.items():
        go_to(page, scenario=FAILED, **{key: value})
        expect(page.get_by_role("alert")).to_contain_text(value)
        assert place_in(page.url) == {"scenario": FAILED, key: value}
        assert page.locator(".row.chosen").count() == 0
    lane(page, "worker-1").locator("button").click()
    assert not page.get_by_role("alert").is_visible()


def test_quiet_time_is_squeezed_unless_the_reader_wants_true_scale(trace):
    def width(selector):
        return (
            trace.locator(selector).last.bounding_box()["width"] / trace.locator(".axis .track").bounding_box()["width"]
        )

    squeezed = width(".lanes .held")
    trace.uncheck("input[type=checkbox]")
    assert width(".lanes .hidden") > 0.8
    assert width(".lanes .held") < squeezed / 2
    before = trace.locator(".axis .track").bounding_box()["width"]
    trace.click("[aria-label='Zoom in']")
    assert trace.locator(".axis .track").bounding_box()["width"] > 2 * before


def test_a_page_that_has_moved_says_how_to_replay_from_there(stranded, browse, tmp_path):
    commands = browse(stranded.out / "report.html").locator(".command").all_inner_texts()
    assert commands == [
        f"spotdrill replay {stranded.out / FAILED}",
        f"spotdrill replay {tmp_path / FAILED} -f spotdrill.yaml",
    ]


def test_it_is_legible_on_the_narrowest_phone(stranded, browse):
    page = browse(stranded.out / "report.html", width=320)
    page.click("summary")
    assert_legible(page)
    page.locator(".steps a").last.click()
    wait_for_trace(page, FAILED)
    assert "worker-2 deletes" in page.inner_text(".events .chosen")
    assert page.locator(".axis .track").bounding_box()["width"] > 150
    for pane in ("Events", "Log", "This moment"):
        open_pane(page, pane)
        assert page.locator(".pane:visible").count() == 1
        assert_legible(page)
