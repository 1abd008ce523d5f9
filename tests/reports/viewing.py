"""Reading report.html as its reader does."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from spotdrill.report.run import judge_again, save_reports

# The lowest contrast, as WCAG measures it, of any text in sight against what is behind it; and the page's brightness.
_CONTRAST = """() => {
  const light = (colour) => {
    const top = colour.startsWith("color") ? 1 : 255;
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => ((part / top + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return /^rgba|\\//.test(colour) ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  const ratios = [...document.body.querySelectorAll(":not(:disabled)")]
    .filter((node) => hasText(node) && node.checkVisibility())
    .map((node) => [light(getComputedStyle(node).color) / light(behind(node)), node.outerHTML.slice(0, 200)])
    .map(([ratio, html]) => [Math.max(ratio, 1 / ratio), html]);
  return [ratios.sort((a, b) => a[0] - b[0])[0], light(behind(document.body))];
}"""
_ROWS = """(rows) => rows.map((row) => ({
  place: row.firstChild.hash, time: row.firstChild.textContent, text: row.lastChild.textContent,
  is_line: row.matches(".line"),
}))"""


def report_of(folder):
    save_reports(folder, judge_again(folder))
    return folder / "report.html"


def assert_legible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        (contrast, culprit), brightness = page.evaluate(_CONTRAST)
        assert contrast >= 4.5, (scheme, culprit)
        assert (brightness < 0.2) == (scheme == "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert "`" not in page.inner_text("body")


def link(**place):
    return f"#{urlencode(place)}"


def place_in(address):
    return dict(parse_qsl(urlsplit(address).fragment))


def go_to(page, **place):
    """As following a link does. It returns once the page shows that place."""
    page.evaluate("(hash) => (location.hash = hash)", link(**place))
    wait_for_trace(page, place["scenario"])


def wait_for_trace(page, scenario):
    page.wait_for_selector(".viewer .row", state="attached")
    page.locator(".viewer", has=page.locator(f"[aria-label=Scenario] :checked[value='{scenario}']")).wait_for()
    page.evaluate("new Promise(requestAnimationFrame)")


def open_pane(page, name):
    """A phone shows one at a time."""
    if page.is_visible(".tabs"):
        page.click(f".tabs button:text('{name}')")


def rows(page, pane):
    """All the rows of `.events` or `.logs`, with their places as dicts and their times in seconds."""
    while page.locator(f"{pane} .more").count():
        page.locator(f"{pane} .more").first.dispatch_event("click")
    found = page.locator(f"{pane} :is(.entry, .line)").evaluate_all(_ROWS)
    return [row | {"place": place_in(row["place"]), "t": seconds(row["time"])} for row in found]


def seconds(text):
    parts = re.findall(r"([\d.]+)([dhms])", text)
    return (
        sum(float(number) * {"d": 86400, "h": 3600, "m": 60, "s": 1}[unit] for number, unit in parts) if text else None
    )


def lane(page, name):
    return page.locator(".row.lane", has=page.locator(".label", has_text=name))


def titles(locator):
    return locator.evaluate_all("(shapes) => shapes.map((shape) => shape.title)")


def cell(page, row, column):
    columns = page.locator(".grid [scope=col]").all_text_contents()
    return page.locator(".grid tr", has_text=row).locator("td").nth(columns.index(column))
