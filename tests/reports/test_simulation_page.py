"""`simulation.html` in a browser, against the result and the history that it was made from."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from spotdrill.spec.values import format_duration
from tests.reports.viewing import assert_legible
from tests.support import Command, read_events

pytestmark = pytest.mark.browser

HOSTILE = "<img src=x onerror=alert(1)>.yaml"
START = datetime(2025, 4, 1, 10, tzinfo=UTC)  # as a clock in Tokyo reads it
SECONDS = 180 * 86_400
DEEP = {"metric": {"queue": "jobs", "name": "ApproximateNumberOfMessagesVisible"}, "comparison": ">", "threshold": 100}
SCALING = {
    "min_capacity": 1,
    "max_capacity": 4,
    "policies": [{"alarm": "deep", "steps": [{"lower": 0, "adjustment": 0}]}],
}
FLEET = {"service": {}, "simulate": {"load": {"jobs": 30, "job_time": 1}}, "expect": {"max_delay": "10m"}}
HALF_YEAR = {
    "start": "2025-04-01T10:00:00+09:00",
    "duration": SECONDS,
    "steps": [
        {"after": "45d", "do": {"drought": {"for": "20m"}}},
        {"do": "kill"},
        {"after": "90d", "do": {"deploy": {"capacity_providers": ["FARGATE"]}}},
        {"after": "5m", "do": {"deploy": {"capacity_providers": ["FARGATE_SPOT"]}}},
    ],
}
every_screen = pytest.mark.parametrize(
    "screen",
    [{"width": width, "color_scheme": scheme} for width in (1200, 360) for scheme in ("light", "dark")],
    ids=str,
)


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    spotdrill = Command(tmp_path_factory.mktemp("single"))
    spotdrill.write(HOSTILE, FLEET)
    words = (spotdrill.write("long.yaml", HALF_YEAR), "-f", HOSTILE, "--no-assumptions")
    return spotdrill("simulate", *words, "--out", spotdrill.out)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    spotdrill = Command(tmp_path_factory.mktemp("sweep"))
    weather = FLEET["simulate"] | {"droughts": {"every": "1d", "for": "1h"}}
    spotdrill.write(
        "spotdrill.yaml", FLEET | {"simulate": weather, "alarms": {"deep": DEEP}, "service": {"scaling": SCALING}}
    )
    words = ("--vary", "service.capacity_providers.FARGATE.base=0,1", "--vary", "service.desired_count=1,4")
    return spotdrill("simulate", *words, "--repeat", 2, "--for", "3d", "--seed", 1, "--out", spotdrill.out)


def opened(browse, ran, place="", **screen):
    page = browse(ran.out / "simulation.html", place, **screen)
    page.wait_for_selector(".course svg")
    return page


def cells(page, rows):
    return page.locator(rows).evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def assert_readable(page):
    texts = page.locator("svg text:visible").evaluate_all("all => all.map(text => text.getBoundingClientRect())")
    assert min(box["height"] for box in texts) >= 11
    assert all(box["left"] >= 0 and box["right"] <= page.viewport_size["width"] for box in texts)
    colours = page.locator(".course:visible .legend i").evaluate_all(
        "all => all.map(key => getComputedStyle(key).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) >= 5
    assert_legible(page)


@every_screen
def test_minutes_show_in_half_a_year_at_their_dates(browse, single, screen):
    page, history = opened(browse, single, **screen), single.out / "long" / HOSTILE / "events.jsonl"
    [drought] = read_events(history, "drought-began")
    on_demand = [event for event in read_events(history, "task-changed") if event["provider"] == "FARGATE"]
    began, ended = (next(e["t"] for e in on_demand if e["last_status"] == s) for s in ("RUNNING", "DEPROVISIONING"))
    downtime = single.scenario("long")["services"]["worker"]["downtime_seconds"]
    spells = {
        "drought": (drought["t"], "Drought", drought["seconds"]),
        "outage": (drought["t"], "worker had no task", downtime),
        "on-demand": (began, "worker ran On-Demand", ended - began),
    }
    track, listed = page.locator("rect.track").first.bounding_box(), cells(page, ".spells tr")
    for kind, (t, what, seconds) in spells.items():
        mark, date = page.locator(f"rect.{kind}").first.bounding_box(), START + timedelta(seconds=t)
        assert mark["width"] >= 3
        assert mark["x"] == pytest.approx(track["x"] + track["width"] * t / SECONDS, abs=1)
        assert [f"{date:%a} {date.day} {date:%b, %H:%M}", what, format_duration(seconds)] in listed
    assert len(listed) == 3
    assert page.locator("text.date").count() >= 4
    assert HOSTILE in page.inner_text(".facts")
    assert "no-fallback" in page.inner_text(".finding")
    assert_readable(page)


def test_a_tap_gives_the_values_there(browse, single):
    page = opened(browse, single, width=360, has_touch=True)
    page.locator("rect.outage").tap()
    backlog = single.scenario("long")["backlog"]["largest"]
    assert "Drought for 20m from Fri 16 May, 10:00" in page.inner_text(".readout")
    assert f"Up to {backlog} jobs waiting" in page.inner_text(".readout")


@every_screen
def test_a_sweep_shows_each_set_up_where_its_figures_put_it(browse, sweep, screen):
    [decision] = sweep.result["decisions"]
    page = opened(browse, sweep, f"#run-{decision['setups'][0]['worst_run']}", **screen)
    setups = decision["setups"]
    for row, setup in zip(cells(page, ".setups tr:has(a)"), setups, strict=True):
        assert row[1:5] == [*setup["settings"].values(), f"{setup['passes']} of 2", f"${setup['mean_cost']:.2f}"]
        assert row[6] == format_duration(setup["worst_wait_seconds"])
    boxes = [page.locator(f".point[href='#run-{each['worst_run']}'] circle").last.bounding_box() for each in setups]
    xs, ys = ([box[axis] + box[size] / 2 for box in boxes] for axis, size in (("x", "width"), ("y", "height")))
    costs, limit = [setup["mean_cost"] for setup in setups], page.locator("line.limit").bounding_box()["y"]
    assert xs == pytest.approx(
        [xs[0] + (xs[-1] - xs[0]) * (cost - costs[0]) / (costs[-1] - costs[0]) for cost in costs], abs=1
    )
    assert [y > limit for y in ys] == [setup["verdict"] == "pass" for setup in setups]
    assert page.locator(".point:has(.halo)").get_attribute("href") == f"#run-{decision['cheapest']['worst_run']}"
    assert decision["cheapest"]["label"] in page.inner_text(".answer")
    page.wait_for_selector("rect.alarm")
    assert_readable(page)


def test_the_address_follows_the_chosen_set_up(browse, sweep):
    page, [decision] = opened(browse, sweep), sweep.result["decisions"]

    def shows(setup):
        page.wait_for_selector(f".run:visible h3:has-text({json.dumps(setup['label'])})")
        return page.locator(".run:visible").count() == 1

    page.locator(".setups tr:has(a)").first.click()
    assert shows(decision["setups"][0])
    page.reload()
    assert shows(decision["setups"][0])
    page.go_back()
    assert shows(decision["cheapest"])
    assert 'no "run-99"' in opened(browse, sweep, "#run-99").inner_text("#lost-link")
