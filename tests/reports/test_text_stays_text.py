"""A worker prints a hostile body, and every report shows it as written."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from spotdrill.checks.result import Finding, Moment, ScenarioResult
from spotdrill.report.digest import Digest
from spotdrill.report.markdown import markdown
from tests.run.workers import SHARES_ITS_FOLDER, write_testbed
from tests.support import SPOTDRILL, Command

MARKUP = [
    "</script><script>alert(1)</script><!--<script>",
    "</pre></td><img src=x onerror=alert(2)>\"'&amp;",
    "]]></failure><testcase name='forged'/>",
    "``` | # **bold** [link](http://localhost/) @team :smile:",
    "[bold red]rich[/] {{7*7}} ${7*7} %s",
]
CONTROLS = "bell\x07 reset\x1bc title\x1b]0;x csi\x9b2J flip\u202e"
ESCAPED = r"bell\x07 reset\x1bc title\x1b]0;x csi\x9b2J flip\u202e"
NAME = "<img src=x onerror=alert(3)>`|*x*&"
CRASHES_ONCE = f"""
def act(message):
    print("stored", message["Body"], {CONTROLS!r})
    if not os.path.exists("crashed"):
        os.mkdir("crashed")
        os._exit(7)
    delete(message)
serve(act)
"""
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The results folder, and all that the command wrote to a real terminal."""
    command = Command(tmp_path_factory.mktemp("hostile"))
    body = "\n".join(["${job.id}", *MARKUP, "```", "# heading"])
    write_testbed(command, CRASHES_ONCE, SHARES_ITS_FOLDER, jobs={"count": 1, "body": body})
    command.write(f"{NAME}.yaml", {"description": MARKUP[0]})
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "GITHUB_STEP_SUMMARY": str(command.folder / "step.md")}
    shown = b""
    with subprocess.Popen([*SPOTDRILL, "run", f"{NAME}.yaml"], cwd=command.folder, stdout=theirs, env=env) as process:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO is a terminal's end of file
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 1, shown.decode()
    return command.out, shown.decode()


def test_in_a_terminal(hostile):
    _, shown = hostile
    assert "\x1b[" in shown  # so it did take this for a terminal
    plain = re.sub(r"\x1b\[[\d;?]*[mKAlh]", "", shown)
    assert not re.search("[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e]", plain)
    assert [text for text in (*MARKUP, ESCAPED, NAME) if text not in plain] == []


def test_in_xml_and_json(hostile):
    out, _ = hostile
    [case] = ElementTree.parse(out / "junit.xml").iter("testcase")
    assert (case.get("name"), [it.tag for it in case.iter()]) == (NAME, ["testcase", "failure"])
    assert [text for text in (*MARKUP, ESCAPED) if text not in case[0].text] == []
    assert MARKUP[0] in json.loads((out / "result.json").read_text())["scenarios"][0]["findings"][0]["output"]


def outside_code(text):
    """A document's structure and prose."""
    tokens = [inner for token in MARKDOWN.parse(text) for inner in token.children or [token]]
    return [(it.type, "" if it.type in ("fence", "code_inline") else it.content) for it in tokens]


def test_in_markdown(hostile):
    out, _ = hostile
    text = (out.parent / "step.md").read_text()
    assert text.strip() == (out / "summary.md").read_text().strip()
    fenced = "".join(it.content for it in MARKDOWN.parse(text) if it.type == "fence")
    assert [line for line in (*MARKUP, ESCAPED, "# heading") if line not in fenced] == []
    assert not re.search("html_|link_|image|alert|@team|heading'", repr(outside_code(text)))


def summary_of(text):
    finding = Finding("lost", "fail", "code", text, text, text, (), (), (Moment(0, 0, text),), (text,))
    scenarios = [
        ScenarioResult(text, "fail", (finding,)),
        ScenarioResult(text, "inconclusive", reasons=(text,), hints=(text,), output=(text,)),
        ScenarioResult(text, "skipped", reasons=(text,)),
    ]
    return markdown(Digest("fail", scenarios, lambda _: text, [text]))


@given(st.lists(st.sampled_from([*"`|\\\n\r\t *_#<>[]()!&~-\x00\x1b\u2028a", "```", "<b>", "\n\n"]), min_size=1))
def test_no_text_changes_the_structure_of_a_summary(pieces):
    assert outside_code(summary_of("".join(pieces))) == outside_code(summary_of("plain"))


@pytest.mark.browser
def test_in_a_browser(hostile, browse):
    page = browse(hostile[0] / "report.html")
    assert [text for text in (*MARKUP, ESCAPED) if text not in page.inner_text("article pre")] == []
    page.click("text=Open the trace")
    expect(page.locator(".description")).to_have_text(MARKUP[0])
    assert [text for text in (*MARKUP, ESCAPED) if text not in page.inner_text(".logs")] == []
    assert page.input_value("[aria-label=Scenario]") == page.text_content(".scenarios a") == NAME
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
