import re
import shutil
import subprocess
from base64 import b64decode
from collections import Counter

import pytest

from tests.reporting import browser

pytestmark = pytest.mark.skipif(not browser.installed(), reason="needs chromium and chromedriver")

CLIPPED = """
const right = document.documentElement.clientWidth + 1;
const seen = [...document.querySelectorAll("body *")].filter(own => !own.closest("thead"));
return seen
  .filter(own => own.getBoundingClientRect().right > right
    || own.clientWidth && own.scrollWidth > own.clientWidth + 1)
  .map(own => `${own.closest("[id]")?.id} ${own.tagName}`)
"""


@pytest.fixture(scope="module")
def chromium():
    with browser.start() as running:
        yield running


@pytest.fixture(params=["finished", "oddly_named"])
def study(request, chromium, tmp_path):
    """Its page is open in the browser, away from the report's other files."""
    study = request.getfixturevalue(request.param)
    chromium.get(shutil.copy(study.path / "report.html", tmp_path / "page.html").as_uri())
    return study


def test_nothing_is_clipped_on_a_desktop_a_phone_or_paper(study, chromium):
    run = chromium.execute_script
    run("document.querySelectorAll('details').forEach(own => own.open = true)")
    for width in (1280, 1001, 861, 600, 360, 320):
        browser.resize(chromium, width, 800)
        assert run(CLIPPED) == [], width
        assert run("return finding.getBoundingClientRect().top") < 300
    # A4's width less the margins. Chromium would hide an overflow by shrinking the page.
    chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.resize(chromium, 680, 800)
    on_paper = run(CLIPPED)
    chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert on_paper == []
    widths = run("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5
    assert min(widths) > 0
    anchors = "[...document.querySelectorAll('a[href^=\"#\"]')]"
    assert run(f"return {anchors}.every(a => document.getElementById(a.hash.slice(1)))")
    assert run("return performance.getEntriesByType('resource').length") == 0
    assert run("return document.querySelector('h1').textContent") == study.space.name
    assert chromium.get_log("browser") == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
@pytest.mark.parametrize("study", ["finished"], indirect=True)
@pytest.mark.parametrize("inches", [(8.5, 11), (8.27, 11.69)], ids=["Letter", "A4"])
def test_every_number_of_every_table_is_printed(study, chromium, inches):
    def numbers(text):
        return Counter(re.findall(r"\d\.\d{3}", text))

    cells = "return [...document.querySelectorAll('td')].map(cell => cell.textContent).join(' ')"
    expected = numbers(chromium.execute_script(cells))
    paper = dict(zip(("paperWidth", "paperHeight"), inches, strict=True))
    pdf = b64decode(chromium.execute_cdp_cmd("Page.printToPDF", paper)["data"])
    printed = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=pdf).decode()
    assert expected.total() > 500
    assert expected - numbers(printed) == Counter()
