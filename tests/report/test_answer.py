import re
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm import METHODS
from skewsvm.report import tables
from skewsvm.report.answer import make_answer
from skewsvm.report.concerns import merged
from skewsvm.report.method_names import explanation, full_name
from skewsvm.report.words import duration, joined, percent
from tests.data import blobs


@pytest.fixture
def results(binary):
    return deepcopy(binary.results)


def test_a_worked_example(results):
    results["selected"].update(confusion=[[1862, 98], [10, 30]], rows=2000, positives=40)
    results["selected"]["intervals"].update(sensitivity=[0.6, 0.87], specificity=[0.94, 0.96])
    answer = make_answer(results)
    assert answer.headline == (
        "The model finds 30 of the 40 rare cases, with 98 false alarms among the 1,960 other rows."
    )
    assert [(figure.value, figure.basis) for figure in answer.key_figures] == [
        ("75%", "30 of 40 rare cases"),
        ("5%", "98 false alarms in 1,960 other rows"),
        ("23%", "30 of 128 flags"),
    ]
    assert answer.points["What it means"] == (
        "Of every 1,000 rows like these, expect it to flag about 64: 15 rare cases and 49 false "
        "alarms. It would miss about 5 rare cases."
    )
    assert "find 60% to 87%" in answer.points["How sure"]
    assert "flag 4% to 6%" in answer.points["How sure"]


def test_a_model_that_flags_nothing_has_no_share_of_right_flags(results):
    results["selected"]["confusion"] = [[270, 0], [30, 0]]
    assert [figure.value for figure in make_answer(results).key_figures] == ["0%", "0%"]


def test_a_narrow_miss_is_not_rounded_onto_the_limit(results):
    results["goal"].update(name="recall>=0.9", limit=0.9)
    results["selected"].update(goal_limited=0.8996, goal_met=False)
    results["selected"]["intervals"]["goal_limited"] = [0.8, 0.95]
    assert "not met: 89.96% of" in make_answer(results).points["The goal"]


def test_noise_is_called_no_signal(noise):
    answer = make_answer(noise.results)
    assert answer.headline.startswith("No signal")
    assert "Do not act" in answer.points["What it means"]


def test_it_says_whether_anything_beats_the_references(results):
    for beats, words in ((False, "No method is significantly"), (True, "beaten by 'smote'")):
        results["methods"]["smote"]["beats_references"] = beats
        results["verdicts"]["nothing_beats_references"] = not beats
        assert words in make_answer(results).points["Other methods"]


def test_many_classes_describe_the_hardest_and_not_the_rarest(multiclass):
    results = deepcopy(multiclass.results)
    selected = results["selected"]
    selected["confusion"] = [[130, 3, 17], [24, 30, 6], [4, 0, 20]]
    for one, recall in zip(selected["classes"], (130 / 150, 0.5, 20 / 24), strict=True):
        one["recall"] = recall
    answer = make_answer(results)
    assert answer.headline.endswith("The hardest is '<b>middle</b>'.")
    assert answer.points["What it means"] == (
        "Of the rows of the hardest class, '<b>middle</b>', it finds 50%. It most often takes them "
        "for 'common' (40% of them). When it answers '<b>middle</b>', it is right 91% of the time."
    )


@pytest.mark.parametrize(
    ("met", "shown", "low", "words"),
    [
        (True, True, 0.991, "It was met: "),
        (
            True,
            False,
            0.88,
            "will hold on new ones. That would take at least 300 rare cases",
        ),
        (False, False, 0.88, "so the miss may be chance"),
    ],
)
def test_a_goal_is_not_called_sure_when_the_rows_cannot_show_it(results, met, shown, low, words):
    results["goal"].update(name="recall>=0.99", limit=0.99)
    results["selected"].update(goal_limited=1.0 if met else 0.97, goal_met=met, goal_shown=shown)
    results["selected"]["intervals"]["goal_limited"] = [low, 1.0]
    assert words in make_answer(results).points["The goal"]


@pytest.mark.parametrize(
    ("others", "words"),
    [(0.5, "it was best in cross-validation"), (0.801, "simplest of the methods")],
)
def test_it_says_why_the_method_was_saved(results, others, words):
    for name, row in results["methods"].items():
        row["inner_value"] = 0.8 if name == results["model"]["method"] else others
    assert words in make_answer(results).points["The model"]


def test_terms_are_explained_before_they_are_used(results):
    text = " ".join(make_answer(results).points.values())
    assert text.index("fold") == text.index("fold cross-validation: each part of the rows, called")
    assert text.index("held") == text.index("held out to test a model")
    for name in {*re.findall(r"'(plain|dec|smote)'", text)}:
        assert text.index(f"'{name}'") == text.index(f"'{name}' (")
    assert "support vector machine" in text.partition("SVM")[0]


def test_every_method_has_a_full_name_that_no_namesake_borrows():
    names = {full_name(name, method.summary) for name, method in METHODS.items()}
    assert len(names - {None}) == len(METHODS)
    assert explanation("smote", "Your own Pipeline", "smote") == "Your own Pipeline"


def test_like_notes_are_merged_and_others_are_not():
    notes = [
        "Column 'a' has 1 cell that is not a number, such as 'x' on line 4.",
        "Column 'b' was left out: it is empty.",
        """Column "it's" has 20 cells that are not a number, such as '?' on line 9.""",
        "Left out 3 rows of weight 0.",
        "Left out 4 rows of weight 0.",
        "Column 'c' was left out: it has one value.",
    ]
    assert merged(notes) == [f"""{notes[0]} Likewise for "it's".""", notes[1], *notes[3:]]


def test_a_run_cut_short_by_its_budget_says_so_in_every_sentence(quick_compare):
    options = {"time_budget": 1e-6, "references": True}
    result = quick_compare(*blobs(900, 100, 1.5), ["dec", "smote"], **options)
    results, answer = result.results, make_answer(result.results)
    rows, done = results["model"]["rows"], sum(bool(m["rank"]) for m in results["methods"].values())
    assert rows < 1000 and f"fitted on only {rows} of 1,000 rows" in answer.notice
    assert f"{6 - done} of 6 methods did not run" in answer.notice
    assert f"a sample of {rows} of the 1,000 rows" in answer.points["The model"]
    page = result.to_html()
    assert page.index("</h1>") < page.index(answer.notice) < page.index('class="subject"')
    assert "None. The checks" not in page and "time budget" in repr(result)


def test_references_that_did_not_run_are_not_said_to_be_unbeaten(results):
    results["methods"]["plain"].update(status="skipped", rank=None)
    results["verdicts"].update(best_method="dec", nothing_beats_references=True)
    results["methods"]["smote"]["beats_references"] = False
    assert (
        make_answer(results)
        .points["Other methods"]
        .endswith("that finished (cost-balanced SVM). There is no result for plain SVM.")
    )


def test_a_grouped_comparison_names_the_column(quick_compare, loans):
    X, y = loans(300, 0)
    result = quick_compare(X.assign(branch=X.index // 10), y, ["dec"], groups="branch")
    assert "grouped by 'branch'" in make_answer(result.results).points["How it was tested"]


def test_a_streamed_sample_is_not_said_to_be_weighted(results):
    results["data"].update(rows=30_000, kept_rows=300)
    results["selected"].update(weighted=True, confusion=[[27_000, 2_970], [6, 24]])
    answer = make_answer(results)
    assert answer.headline.startswith("The model finds 80% of the rare cases and flags 9.9%")
    assert "estimated from a sample of 300 rows" in answer.subject


def test_a_share_agrees_with_the_counts_beside_it(results):
    selected = results["selected"]
    selected.update(confusion=[[1400, 33], [40.5, 10.5]], rows=1484, positives=51)
    selected["gains"] = [selected["gains"][0] | {"flagged": 14.84, "found": 10.6}]
    assert make_answer(results).key_figures[0][1:3] == ("21%", "10.5 of 51 rare cases")
    assert tables.gains(selected).rows[0][1:] == ["15", "11", "22%", "73%", "21.3"]


@given(st.floats(1e-9, 1 - 1e-9))
def test_only_all_is_100_percent_and_only_none_0(share):
    written = float(percent(share).removesuffix("%"))
    assert 0 < written < 100
    assert written == pytest.approx(100 * share, rel=0.05)


def test_lists_and_durations():
    assert [joined(list("abcdefg")[:n]) for n in (1, 2, 7)] == [
        "a",
        "a and b",
        "a, b, c, d and 3 more",
    ]
    assert [duration(s) for s in (0.1, 45, 600, 7500)] == ["1 s", "45 s", "10 min", "2 h 5 min"]
