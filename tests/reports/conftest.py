import shutil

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


@pytest.fixture
def browse(chromium, tmp_path):
    """Opens a copy of a report, alone and offline. Any error, dialog or request for another file fails the test."""
    troubles, pages = [], []

    def open_report(report, place="", width=1200, **options):
        copy = tmp_path / f"copy-{len(pages)}.html"
        shutil.copy(report, copy)
        page = chromium.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        pages.append(page)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda it: troubles.append(str(it)))
        page.on("request", lambda it: it.url.startswith(copy.as_uri()) or troubles.append(it.url))
        page.goto(copy.as_uri() + place)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not troubles
