"""report.html, in a real browser."""

import re

import pytest

from spotdrill.checks.result import ScenarioResult
from spotdrill.report.html import picture
from spotdrill.report.run import RunResult, judge_again, save_reports
from tests.api.beds import bed
from tests.reports.histories import job_id, write_fleet_history
from tests.support import Command

pytestmark = pytest.mark.browser

# The lowest contrast, as WCAG measures it, of any text in these against what is behind it.
CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) => {
    const colour = getComputedStyle(it).backgroundColor;
    return colour.startsWith("rgba") ? behind(it.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("h1, dt, dd, a, .badge, .label, .tick, .line *, .span span")]
    .map((it) => light(getComputedStyle(it).color) / light(behind(it)));
  return [Math.min(...ratios.map((it) => Math.max(it, 1 / it))), light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def stranded(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("stranded"))
    command.write("spotdrill.yaml", bed("exits-at-once"))
    outcome = command("run", "clean", "interrupt-working", "poison")
    assert outcome.findings("fail") == {("stranded", "exit-before-drain")}
    return outcome


def lane(page, name):
    return page.locator(".row.lane", has=page.locator(".label", has_text=name))


def titles(locator):
    return [it.get_attribute("title") for it in locator.all()]


def report_of(folder):
    save_reports(folder, judge_again(folder))
    return folder / "report.html"


def test_the_verdict_and_causes_come_first_and_need_no_script(stranded, browse):
    text = browse(stranded.out / "report.html", java_script_enabled=False).inner_text("body")
    order = r"(?s)FAIL 1 failed, 1 passed, 1 skipped.*stranded: .*exit-before-drain.*Fix.*spotdrill replay .*Scenarios"
    assert re.match(order, text)
    assert "needs a `jobs.poison` body" in text


def test_the_timeline_tells_what_happened_and_links_to_the_log(stranded, browse):
    [job] = stranded.scenario("interrupt-working")["findings"][0]["jobs"]
    page = browse(stranded.out / "report.html")
    page.click(".scenarios a:text('clean')")
    assert (page.input_value("select"), page.locator(".lanes .hidden").count()) == ("clean", 0)

    page.click("article a")

    states = [it.split(" for ")[0] for it in titles(lane(page, job).locator(".span"))]
    assert states == ["done", "waiting", "held by worker-1", "hidden", "waiting", "held by worker-2"]
    marks = " ".join(titles(lane(page, "worker-1").locator(".mark")))
    assert re.search("flips to DesiredStatus STOPPED.*gets SIGTERM.*exits with status 0", marks)
    assert "fault: interrupt worker-1 at `working`" in titles(lane(page, "events").locator(".strike"))[0]
    assert page.locator(".backdrop .skip").count() > 0
    page.fill("input[type=search]", "worker-1")
    lane(page, "worker-1").locator("button").press("Enter")
    assert "It printed nothing" in page.inner_text(".log")
    page.fill("input[type=search]", "stranded")
    lane(page, job).click()
    page.click(".events button:text('worker-2.log:2')")
    assert page.inner_text(".line.chosen span") == f"stored {job}"


def test_skipped_time_is_squeezed_unless_the_reader_wants_true_scale(stranded, browse):
    page = browse(stranded.out / "report.html")

    def share(selector):
        return page.locator(selector).last.bounding_box()["width"] / page.locator(".backdrop").bounding_box()["width"]

    squeezed = share(".lanes .held")
    page.uncheck("input[type=checkbox]")
    assert share(".lanes .hidden") > 0.8
    assert share(".lanes .held") < squeezed / 2
    before = page.locator(".lanes .hidden").bounding_box()["width"]
    page.click("[aria-label='Zoom in']")
    assert page.locator(".lanes .hidden").bounding_box()["width"] > 2 * before


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(stranded, browse, scheme):
    page = browse(stranded.out / "report.html", width=320, color_scheme=scheme)
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.locator(".backdrop").bounding_box()["width"] > 150
    contrast, brightness = page.evaluate(CONTRAST)
    assert contrast >= 4.5
    assert (brightness < 0.2) == (scheme == "dark")


def test_ten_thousand_jobs_can_all_be_reached(tmp_path, browse):
    page = browse(report_of(write_fleet_history(tmp_path / "large", 10_000, lost={7777})))

    assert "Jobs: 10,000" in page.inner_text(".lanes")
    assert page.inner_text(".events h3") == f"{job_id(7777)} lost"
    assert page.locator("body *").count() < 2500
    page.evaluate("document.querySelector('.lanes').scrollTop = 1e9")
    lane(page, job_id(9999)).click()
    assert page.inner_text(".line.chosen").split() == ["4999", "stored", job_id(9999)]
    assert re.search("(?s)finishes.*deletes", page.inner_text(".events"))  # within one millisecond
    page.fill("input[type=search]", job_id(1234))
    assert page.locator(".row.lane").count() == 1
    assert page.locator("body *").count() < 2500


def test_a_fleet_has_charts_and_alarms(tmp_path, browse):
    page = browse(report_of(write_fleet_history(tmp_path / "fleet", 400)))

    def counts_at_half_time(name):
        track = page.locator(".row.chart", has_text=name).locator(".track")
        track.hover()
        return [(int(count), what) for count, what in re.findall(r"(\d+) ([A-Za-z_ ]+)", track.get_attribute("title"))]

    assert counts_at_half_time("worker tasks") == [(1, "FARGATE"), (1, "FARGATE_SPOT")]
    assert sum(count for count, _ in counts_at_half_time("jobs depth")) == pytest.approx(200, abs=2)
    assert titles(lane(page, "backlog").locator(".span")) == ["ok for 0.5s, from 0s", "alarm for 5.5s, from 0.5s"]


def test_past_its_limits_it_keeps_what_matters_and_says_so(tmp_path, browse, monkeypatch):
    monkeypatch.setattr(picture, "_JOB_LANES", 30)
    monkeypatch.setattr(picture, "_LOG_CHARACTERS", 20_000)
    report = report_of(write_fleet_history(tmp_path / "noisy", 500, lost={400}, noise=" " + "x" * 200))

    page = browse(report, f"#scenario=noisy&lane={job_id(20)}")

    assert "Jobs: 30 of 500" in page.text_content(".lanes")
    assert "lost" in lane(page, job_id(400)).inner_text()
    assert job_id(20) in page.inner_text(".line.chosen")
    assert re.search(rf"(?s)\d+ of 249 lines.*lines are only in the file.*{job_id(498)}", page.inner_text(".log"))


def test_a_history_cut_short_still_opens(tmp_path, browse):
    history = write_fleet_history(tmp_path / "cut", 10) / "history.jsonl"
    history.write_bytes(history.read_bytes()[:-900])

    page = browse(report_of(history.parent))

    assert page.inner_text("h1").startswith("INCONCLUSIVE")
    assert "cut short" in page.inner_text("article")
    assert "Jobs: 10" in page.inner_text(".lanes")


def test_hundreds_of_scenarios_stay_short_and_need_no_history(tmp_path, browse):
    passed = [ScenarioResult(f"trial-{n}", "pass") for n in range(300)]
    missing = ScenarioResult("shard 2/3", "inconclusive", reasons=("This shard is missing.",))
    save_reports(tmp_path, RunResult.of([*passed, missing], 1))

    text = browse(tmp_path / "report.html").inner_text("body")

    for shown in (text, (tmp_path / "summary.md").read_text()):
        assert re.search("(?s)INCONCLUSIVE.*This shard is missing.*300 passed", shown)
        assert "trial-" not in shown
