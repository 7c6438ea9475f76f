"""The page, in a real browser."""

import shutil
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm.report.page import Axis, write_page

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report. Afterwards, the page must have asked for nothing and logged nothing."""
    address, requests, messages, pages = (tmp_path / "report.html").as_uri(), [], [], []

    def open_(results, **options):
        write_page(results, tmp_path)
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", messages.append)
        page.goto(address)
        return page

    yield open_
    for page in pages:
        page.close()
    assert set(requests) == {address}
    assert messages == []


def matrix(page):
    return [int(cell) for cell in page.locator("#matrix b").all_inner_texts()]


def test_the_slider_moves_the_matrix_and_the_dots(open_report, binary):
    page, selected = open_report(binary.results), binary.results["selected"]
    (tn, fp), (fn, tp) = selected["confusion"]
    assert matrix(page) == [tp, fn, fp, tn]
    slider, curve = page.locator("#threshold"), selected["curve"]

    slider.press("Home")
    assert matrix(page) == [0, 30, 0, 270]
    slider.press("End")
    assert matrix(page) == [30, 0, 270, 0]
    assert page.inner_text("[data-shows=right]") == "10%"
    assert page.is_visible("#moved")

    slider.fill("20")
    found, alarms = curve["true_positives"][20], curve["false_positives"][20]
    assert matrix(page) == [found, 30 - found, alarms, 270 - alarms]
    dot = [float(page.get_attribute("[data-dot=roc]", axis)[:-1]) for axis in ("cx", "cy")]
    assert dot == pytest.approx([100 * alarms / 270, 100 - 100 * found / 30], abs=0.01)

    page.click("#reset")
    assert matrix(page) == [tp, fn, fp, tn] and not page.is_visible("#moved")


def test_hostile_names_stay_text(open_report, binary, claims):
    results, (X, y) = deepcopy(binary.results), claims
    tag = "</title><img src=x>"
    results["data"]["source"] = results["run"]["command"] = f"{tag}\udcff"
    results["warnings"] = [{"kind": "leak", "column": tag, "message": tag}]
    page = open_report(results, bypass_csp=True)  # escaping must hold by itself
    assert page.evaluate("window.injected") is None
    assert page.locator("img, i, u").count() == 0 and page.locator("script").count() == 1
    assert sorted(page.locator("#importance bdi").all_text_contents()) == sorted(X.columns)
    assert {*X.columns, y.name, *y} == set(page.locator("#data bdi").all_text_contents())
    assert tag in page.title() and tag in page.inner_text("#warnings")
    assert "gives the target away" in page.inner_text("#answer .notice")


def test_a_phone_needs_no_sideways_scrolling(open_report, binary, multiclass):
    for result in (binary, multiclass):
        page = open_report(result.results, viewport=PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    cells = page.locator("#classes .confusion tbody td").all_inner_texts()
    assert list(map(int, cells)) == [
        n for row in result.results["selected"]["confusion"] for n in row
    ]
    assert page.locator("#threshold").count() == 0


def test_on_paper_or_without_scripts_only_the_slider_is_missing(open_report, binary):
    (tn, fp), (fn, tp) = binary.results["selected"]["confusion"]
    printed = open_report(binary.results)
    printed.emulate_media(media="print")
    for page in (printed, open_report(binary.results, java_script_enabled=False)):
        assert not page.is_visible("#threshold") and matrix(page) == [tp, fn, fp, tn]
        sections = ("answer", "methods", "trade-off", "calibration", "importance", "data", "run")
        assert all(page.is_visible(f"#{name}") for name in sections)
    assert "skewsvm predict" in printed.inner_text("#answer")


@given(st.lists(st.floats(-1e6, 1), min_size=1, max_size=4))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= axis.at(value) <= 100 for value in values)
