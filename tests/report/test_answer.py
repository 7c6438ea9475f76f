from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm.report.answer import make_answer
from skewsvm.report.words import duration, joined, percent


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
    for beats, words in ((False, "Nothing clearly beats"), (True, "clearly beaten by 'smote'")):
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
    ("others", "words"), [(0.5, "served the goal best"), (0.801, "simplest of the methods")]
)
def test_it_says_why_the_method_was_saved(results, others, words):
    for name, row in results["methods"].items():
        row["inner_value"] = 0.8 if name == results["model"]["method"] else others
    assert words in make_answer(results).points["The model"]


def test_terms_are_explained_before_they_are_used(results):
    text = " ".join(make_answer(results).points.values())
    assert text.index("fold") == text.index("folds, were each held out: kept from a model")
    assert text.index("held") == text.index("held out: kept")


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
