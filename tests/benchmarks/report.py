"""How soon the report of a large run opens: `python -m tests.benchmarks.report`. It needs Chromium."""

import statistics
import sys
import time

import psutil
from playwright.sync_api import sync_playwright

from tests.benchmarks.measure import scratch, timed
from tests.reports.conftest import launch_chromium
from tests.reports.histories import write_fleet_history

JOBS, ROUNDS, MOST_SECONDS = 100_000, 5, 2
# Each place, and what is on the screen once it has opened.
PLACES = {"overview": ("", "text=Open the trace"), "trace": ("#scenario=large", ".events .chosen")}


def browser_cpu_seconds():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def opening(playwright, address, shown):
    """In a new browser, from the request to the first frame that shows it."""
    browser = launch_chromium(playwright)
    page = browser.new_page(offline=True)
    began, cpu = time.perf_counter(), browser_cpu_seconds()
    page.goto(address)
    page.wait_for_selector(shown)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    took = time.perf_counter() - began, browser_cpu_seconds() - cpu
    browser.close()
    return took


def main():
    with scratch() as command, sync_playwright() as playwright:
        history = write_fleet_history(command.folder / "large", JOBS, lost={77_777})
        check = timed(command, "check", history, "--out", command.out, watches_memory=True)
        assert check.outcome.status == 1, check.outcome.output
        report = command.out / "report.html"
        size = report.stat().st_size / 1e6
        print(
            f"check --out on {JOBS:,} jobs: {check.seconds:.1f} s, {check.harness_megabytes:.0f} MB; page {size:.1f} MB"
        )
        slowest = 0
        for name, (place, shown) in PLACES.items():
            rounds = [opening(playwright, report.as_uri() + place, shown) for _ in range(ROUNDS)]
            seconds, cpu = map(statistics.median, zip(*rounds, strict=True))
            print(f"Its {name} opens in {seconds:.2f} s, with {cpu:.2f} s of CPU (median of {ROUNDS})")
            slowest = max(slowest, seconds)
    sys.exit(f"That is more than {MOST_SECONDS} s." if slowest > MOST_SECONDS else 0)


if __name__ == "__main__":
    main()
