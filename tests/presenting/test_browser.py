"""The report in real Chromium."""

import json
import shutil

import pytest
from presenting.documents import check, document, effect, full, with_awkward_labels

from truelift.cli.main import main
from truelift.result import Result

pytestmark = pytest.mark.browser

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Text that leaves the page or its table cell, is too small to read, or lies on an axis label.
FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode, parent = node.parentElement, range = new Range();
    if (!node.data.trim() || !parent.checkVisibility()) continue;
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    const holder = parent.closest(parent.closest(".ticks") ? ".card" : "td, th, .card");
    const limit = holder ? holder.getBoundingClientRect() : { left: 0, right: width };
    const beyond = Math.max(limit.left - box.left, box.right - limit.right);
    if (beyond > 1) faults.push("clipped: " + node.data);
    if (parseFloat(getComputedStyle(parent).fontSize) < 12) faults.push("small: " + node.data);
  }
  for (const axis of document.querySelectorAll(".ticks")) {
    const boxes = [...axis.children].flatMap(label => [...label.getClientRects()]);
    const crowded = boxes.slice(1).some((box, index) => box.left < boxes[index].right);
    if (crowded) faults.push("crowded: " + axis.innerText);
  }
  return faults;
}"""


def with_long_names():
    long = "a_very_long_name_without_any_space_" * 3
    made = full([long, "two words " * 12], ["control", long, "b", "c", "d"], [long, "s"])
    made["experiment"] |= {"slug": long, "config": {long: long}}
    made["checks"].append(check("sample_ratio", "fail", message=long))
    made["headlines"][1]["effect"] = effect(12345.678, 100.0, baseline=1e7)
    made["accounting"][0] |= {"total": 1_300_000_012, "used": 1_300_000_000}
    return made


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and afterwards checks that it asked for nothing and ran nothing."""
    address, events = (tmp_path / "report.html").as_uri(), []
    tab = browser.new_page()
    tab.on("request", lambda request: events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))
    tab.on("pageerror", lambda error: events.append(str(error)))
    tab.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def opened(made, width=1280):
        Result(made).report(tmp_path / "report.html")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(address)
        return tab

    yield opened
    tab.close()
    assert events == [address]


@pytest.mark.parametrize("width", [390, 800, 1280])
@pytest.mark.parametrize("build", [full, document, with_awkward_labels, with_long_names])
def test_nothing_is_clipped(visit, build, width):
    tab = visit(build(), width)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.evaluate(FAULTS) == []


def test_the_demos_report_is_small_and_whole(visit, tmp_path):
    assert main(["demo", str(tmp_path / "demo")]) == 0
    [stored] = (tmp_path / "demo").rglob("result.json")
    assert stored.with_name("report.html").stat().st_size < 2_000_000
    tab = visit(json.loads(stored.read_bytes()))
    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(FAULTS) == []


def test_the_page_is_dark_on_request_but_not_in_print(visit):
    tab = visit(full())
    red = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(red) < 40
    tab.emulate_media(media="print", color_scheme="dark")
    assert tab.evaluate(red) == 255


def test_a_folded_metric_opens_from_the_scorecard_and_in_print(visit):
    tab = visit(full([f"m{index}" for index in range(13)]))
    shown = "id => document.getElementById(id).checkVisibility()"
    assert not tab.evaluate(shown, "metric-8")
    tab.get_by_role("link", name="m7").click()
    assert tab.evaluate(shown, "metric-8") and not tab.evaluate(shown, "metric-9")
    tab.emulate_media(media="print")
    assert tab.evaluate(shown, "metric-9")
