"""The page, in Chromium and in Firefox."""

import re
import shlex
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from skewsvm import study
from skewsvm.cli import main
from skewsvm.report.page import Axis, render_page
from tests.data import blobs
from tests.report import browsers

PHONE = {"width": 360, "height": 640}
SCROLLS_SIDEWAYS = "const d = document.documentElement; return d.scrollWidth > d.clientWidth"
# The words that are drawn on more than one line.
BROKEN_WORDS = r"""
const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
const broken = [];
while (walker.nextNode()) {
  for (const word of walker.currentNode.data.matchAll(/(?<![\w-])(--[a-z]+|\w{2,32})\b/g)) {
    const range = new Range();
    range.setStart(walker.currentNode, word.index);
    range.setEnd(walker.currentNode, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
  }
}
return broken;
"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """Its system prefers a dark theme."""
    started = browsers.start(request.param, dark=True)
    yield started
    started.driver.quit()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report. Afterwards, the page must have asked for nothing and logged nothing."""

    def open_(results, edit=str, **size):
        path = tmp_path / "report.html"
        path.write_bytes(edit(render_page(results, is_saved=True)).encode(errors="replace"))
        return browser.open(path, **size)

    yield open_
    assert browser.run("return performance.getEntriesByType('resource')") == []
    if browser.driver.name != "firefox":
        assert browser.driver.get_log("browser") == []


def matrix(page):
    return [int(cell.replace(",", "")) for cell in page.texts("#matrix b")]


def test_the_slider_moves_the_matrix_and_the_dots(open_report, binary):
    from selenium.webdriver import Keys

    page, selected = open_report(binary.results), binary.results["selected"]
    (tn, fp), (fn, tp) = selected["confusion"]
    assert matrix(page) == [tp, fn, fp, tn] and "--threshold" not in page.text("#command")
    slider, curve = page.one("#threshold"), selected["curve"]

    slider.send_keys(Keys.HOME)
    assert matrix(page) == [0, 30, 0, 270]
    slider.send_keys(Keys.END)
    assert matrix(page) == [30, 0, 270, 0]
    assert page.text("[data-shows=right]") == "10%" and page.one("#moved").is_displayed()

    page.slide_to(10)
    found, alarms = curve["true_positives"][10], curve["false_positives"][10]
    assert matrix(page) == [found, 30 - found, alarms, 270 - alarms]
    dot = [float(page.one("[data-dot=roc]").get_dom_attribute(a)[:-1]) for a in ("cx", "cy")]
    assert dot == pytest.approx([100 * alarms / 270, 100 - 100 * found / 30], abs=0.01)

    page.one("#reset").send_keys(Keys.ENTER)
    assert matrix(page) == [tp, fn, fp, tn] and not page.one("#moved").is_displayed()
    assert page.run("return document.activeElement.matches('#reset:enabled')")
    assert "own threshold" in page.text(".legend li:has(.saved-point)")


def test_the_sliders_command_does_on_new_rows_what_the_page_says(
    open_report, complete, loans, tmp_path, monkeypatch
):
    monkeypatch.chdir(deepcopy(complete).save(tmp_path / "loans-skewsvm").parent)
    X, y = loans(4000, 2)
    X.to_csv("new.csv", index=False)
    page, selected = open_report(complete.results), complete.results["selected"]
    for stop in (12, 30, selected["curve"]["chosen"], len(selected["thresholds"]) - 15):
        page.slide_to(stop)
        assert page.text("#command var") == "NEW_DATA"
        assert main(shlex.split(page.text("#command").replace("NEW_DATA", "new.csv"))[1:]) == 0
        flagged = pd.read_csv("scores.csv")["label"] == "bad"
        for name, rows in (("found_range", y == "bad"), ("alarms_range", y != "bad")):
            low, high = map(float, re.findall(r"[\d.]+", page.text(f"[data-shows={name}]")))
            assert low <= 100 * flagged[rows].mean() <= high < low + 25


def test_hostile_names_stay_text(open_report, binary, claims):
    results, (X, y) = deepcopy(binary.results), claims
    tag = "</title><img src=x>"
    results["data"]["source"] = results["run"]["command"] = f"{tag}\udcff"
    results["warnings"] = [{"kind": "leak", "column": tag, "message": tag, "serious": True}]
    results["methods"][tag] = {**results["methods"]["dec"], "title": tag, "summary": tag}
    # Escaping must hold by itself.
    page = open_report(results, lambda html: re.sub("<meta http-equiv.*", "", html))
    assert page.run("return window.injected") is None
    assert not page.all("img, i, u") and len(page.all("script")) == 1
    assert sorted(page.texts("#importance bdi")) == sorted(X.columns)
    assert {*X.columns, y.name, *y} == set(page.texts("#data bdi"))
    assert tag in page.driver.title and tag in page.text(".leak")


def test_a_leak_comes_first_and_the_figures_lose_their_colour(open_report, complete):
    colour = "return getComputedStyle(document.querySelector('#answer strong')).color"
    confident = open_report(complete.results).run(colour)
    results = deepcopy(complete.results)
    leak = {"kind": "leak", "column": "paid", "message": "Give --drop 'paid'.", "serious": True}
    results["warnings"] = [leak]
    page = open_report(results, **PHONE)
    assert "'paid'" in page.text("h1") and page.text("#answer .notice") == "Give --drop 'paid'."
    assert page.box("#answer .notice")["bottom"] < page.box(".key-figures")["top"]
    assert page.run(colour) != confident and "likely" not in page.text("#answer")


def test_a_phone_needs_no_sideways_scrolling_and_breaks_no_word(
    open_report, binary, complete, timed, multiclass
):
    for result in (binary, complete, timed, multiclass):
        page = open_report(result.results, **PHONE)
        assert not page.run(SCROLLS_SIDEWAYS) and page.run(BROKEN_WORDS) == []
    cells = list(map(int, page.texts("#classes .confusion tbody td")))
    assert cells == [n for row in multiclass.results["selected"]["confusion"] for n in row]
    assert "darker" not in page.text("#classes")  # In a dark theme, more is lighter.
    assert len(page.all("#classes .trace-0")) == 3 and not page.all("#threshold")


def test_on_a_phone_the_chart_the_slider_and_its_words_share_a_screen(open_report, complete):
    page = open_report(complete.results, **PHONE)
    chart, words = page.box(".curves .chart"), page.box("#controls + p")
    assert chart["bottom"] < page.box("#threshold")["top"] < words["top"]
    assert words["bottom"] - chart["top"] < PHONE["height"]


def test_a_dark_system_gets_light_text_on_a_dark_page(open_report, binary):
    page = open_report(binary.results)
    style = page.run("const s = getComputedStyle(document.body); return [s.color, s.background]")
    ink, paper = (np.mean(list(map(int, re.findall(r"\d+", text)[:3]))) for text in style)
    assert ink > 200 and paper < 50


def test_on_paper_or_without_scripts_only_the_slider_is_missing(open_report, complete):
    (tn, fp), (fn, tp) = complete.results["selected"]["confusion"]
    sections = "answer validation methods trade-off gains subgroups calibration importance data run"
    for edit in (
        lambda html: html.replace("@media screen", "@media speech").replace(
            "@media print", "@media"
        ),
        lambda html: re.sub("<script>.*</script>", "", html, flags=re.DOTALL),
    ):
        page = open_report(complete.results, edit)
        assert not page.one("#threshold").is_displayed() and matrix(page) == [tp, fn, fp, tn]
        assert all(page.box(f"#{name}")["height"] for name in sections.split())
        assert "skewsvm predict" in page.text("#model")


def test_the_first_screen_has_the_answer_the_warnings_and_the_contents(open_report, timed):
    page = open_report(timed.results)
    assert page.box("nav")["bottom"] < 800 and "over time" in page.text("#warnings")
    links = page.all("nav a")
    assert [link.text for link in links] == page.texts("h2")
    page.one("#warnings a").click()
    assert abs(page.box("#over-time")["top"]) < 2
    assert all(page.all(link.get_dom_attribute("href")) for link in links)


def test_the_slider_starts_at_the_headlines_intervals(open_report, binary, complete, timed):
    for result in (binary, complete, timed):
        selected = result.results["selected"]
        own = selected["thresholds"][selected["curve"]["chosen"]]
        assert own["sensitivity_interval"] == selected["intervals"]["sensitivity"]
        page = open_report(result.results)
        ranges = [f"likely {page.text(f'[data-shows={n}_range]')}" for n in ("found", "alarms")]
        assert page.texts("#answer .key-figures small")[:2] == ranges
    assert len(page.all(".terms")) == 1


def test_charts_of_other_methods_than_the_saved_one_say_so(open_report, binary):
    results = deepcopy(binary.results)
    results["model"]["method"], results["selected"]["fold_methods"] = "dec", ["dec"] * 3
    assert not open_report(results).all(".other-models")
    results["selected"]["fold_methods"] = ["smote", "dec", "smote"]
    page = open_report(results)
    for section in ("calibration", "trade-off", "gains", "importance"):
        note = page.text(f"#{section} .other-models")
        assert "In 2 of 3 folds that was 'smote', not the saved method 'dec'" in note


def test_the_page_of_an_interrupted_run(open_report, interrupted):
    page = open_report(interrupted, **PHONE)
    done = sum(row["status"] == "ok" for row in interrupted["methods"].values())
    assert f"{done} of 3 methods finished" in page.text("#answer .notice")
    assert "Skipped" in page.text("#methods") and "No model has been saved" in page.text("#model")
    assert not page.all("#threshold, #command, script, .saved") and not page.run(SCROLLS_SIDEWAYS)


def test_the_page_of_a_missed_goal(open_report, quick_compare):
    result = quick_compare(*blobs(270, 30, shift=0.8), ["dec"], goal="precision>=0.99")
    flagged = result.held_out.query("label == 1")
    page = open_report(result.results)
    assert page.text("#goal").startswith("The goal was not met") and not page.all(".good")
    assert f"{flagged['actual'].sum()} of {len(flagged)} flag" in page.text(".key-figures")
    assert page.text(".procedure .missed") == "misses the limit" and not page.all("#warnings")


def test_the_page_of_no_signal(open_report, noise):
    page = open_report(noise.results)
    assert page.text("h1").startswith("No signal") and "Do not act" in page.text("#answer")
    colour = page.run("return getComputedStyle(document.querySelector('#answer strong')).color")
    assert np.ptp(list(map(int, re.findall(r"\d+", colour)))) < 30  # grey


def test_the_page_of_weighted_rows(open_report, quick_compare):
    X, y = blobs(270, 30, shift=1.5)
    weight = np.random.default_rng(0).uniform(0.5, 20, 300)
    result = quick_compare(X, y, ["dec"], sample_weight=weight)
    rare = result.held_out.query("actual == 1")
    found = weight[rare.query("label == 1")["row"]].sum()
    page = open_report(result.results)
    assert page.text("h1").startswith("By weight") and "Sums of weights" in page.text("#matrix")
    assert page.text("#answer strong") == f"{found / weight[rare['row']].sum():.0%}"
    assert float(page.text("[data-shows=tp]")) == pytest.approx(found, abs=0.5)


@pytest.mark.parametrize("width", [360, 900])
def test_long_labels_stay_within_their_chart_and_off_its_bars(open_report, binary, width):
    results, names = deepcopy(binary.results), ["W" * 32, "many words " * 8, "a_b" * 30, "x"]
    points = [{"value": name, "log_odds": k - 2.0} for k, name in enumerate(names)]
    results["effects"][0].update(column="W" * 32, shape="levels", points=points)
    page = open_report(results, width=width)
    chart, label, bar = map(page.box, ("#effects figure", "#effects th", "#effects .bar"))
    for part in ("h3 bdi", *(f"tr:nth-child({k}) bdi" for k in (1, 2, 3))):
        assert page.box(f"#effects {part}")["right"] <= chart["right"] + 1
    assert label["bottom"] <= bar["top"] + 1 and label["height"] < 45


def test_a_study_page_in_the_dark_and_on_paper(browser, tmp_path):
    sets = {f"set {k}": blobs(40, 10, seed=k) for k in range(2)}
    methods = {name: GaussianNB() for name in "abc"}
    study(sets, methods, folds=2, inner_folds=2, progress=False, out=tmp_path)
    page = browser.open(tmp_path / "study.html", **PHONE)
    assert "not significant (Friedman" in page.text("header") and "table.tex" in page.text("#table")
    fills = page.run(
        "return [...document.querySelectorAll('#diagram :is(text, path:not(defs *))')]"
        ".map(e => getComputedStyle(e).fill)"
    )
    assert set(fills) == {"none", page.run("return getComputedStyle(document.body).color")}
    # On paper, the summary is all that shows of a closed part.
    assert all("best mean rank" in summary for summary in page.texts("summary"))
    assert not page.run(SCROLLS_SIDEWAYS)


@given(st.lists(st.floats(-1e6, 1), min_size=1, max_size=4))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= axis.at(value) <= 100 for value in values)
