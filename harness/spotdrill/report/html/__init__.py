"""`report.html`: one file that needs no network. Python writes the verdicts, and `timeline.js` draws the histories."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import msgspec

from spotdrill.checks.result import ScenarioResult
from spotdrill.report.digest import Digest, tally, worst_first
from spotdrill.report.html.markup import add
from spotdrill.report.html.picture import picture_of
from spotdrill.report.html.verdicts import add_causes, add_scenarios, add_verdict

_SCRIPTS = ("draw.js", "detail.js", "timeline.js")


def page(digest: Digest, folder_of: Callable[[ScenarioResult], Path]) -> bytes:
    """`folder_of` gives the folder with a scenario's history and logs."""
    script = "\n".join(map(_asset, _SCRIPTS))
    fingerprint = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    root = Element("html", lang="en")
    head = add(root, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{fingerprint}'"
    add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    add(head, "title", f"{digest.verdict.upper()}: {tally(digest.scenarios)} (spotdrill)")
    add(head, "style").text = _asset("page.css")
    body = add(root, "body")
    add_verdict(body, digest)
    add_causes(body, digest)
    add(add(body, "section", id="timeline"), "p.dim", "The timeline needs JavaScript.")
    add_scenarios(body, digest)
    ran = [it for it in worst_first(digest.scenarios) if it.verdict != "skipped"]
    for scenario in ran:
        if drawn := picture_of(scenario, folder_of(scenario), 1 / len(ran)):
            data = add(body, "script", type="application/json", data_name=scenario.name, data_verdict=scenario.verdict)
            # Inside a script only `<` can end the text, and JSON has another way to spell it.
            data.text = msgspec.json.encode(drawn).decode().replace("<", "\\u003c")
    add(body, "script", type="module").text = script
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n".encode(errors="replace")


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
