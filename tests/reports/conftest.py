import itertools
import shutil
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest

_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


def launch_chromium(playwright):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=program, args=_FLAGS.split())


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="module")
def idle_pages():
    """By their options. A new page takes three times the CPU of one that is used again."""
    return defaultdict(list)


@pytest.fixture
def browse(chromium, idle_pages, tmp_path):
    """Opens a copy of a report, alone and offline. Any error, dialog or request for another file fails the test."""
    troubles, numbers = [], itertools.count()

    def open_report(report, place="", width=1200, color_scheme="light", **options):
        address = Path(shutil.copy(report, tmp_path / f"copy-{next(numbers)}.html")).as_uri()
        idle = idle_pages[repr(options)]
        page = idle.pop() if idle else chromium.new_page(offline=True, **options)
        cleanup.callback(lambda: page.is_closed() or idle.append(page))
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=color_scheme)
        listeners = dict.fromkeys(("pageerror", "console", "dialog"), lambda trouble: troubles.append(str(trouble)))
        listeners["request"] = lambda request: request.url.startswith(address) or troubles.append(request.url)
        for event, listener in listeners.items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        page.goto(address + place)
        return page

    with ExitStack() as cleanup:
        yield open_report
    assert not troubles
