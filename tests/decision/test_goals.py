import pytest

from skewsvm.decision.goals import parse_goal
from skewsvm.errors import InputError
from skewsvm.metrics.counts import Confusion

COUNTS = Confusion(tp=18, fp=30, fn=2, tn=950)


@pytest.mark.parametrize(
    ("text", "written", "value", "met"),
    [
        ("G-mean", "gmean", (0.9 * 950 / 980) ** 0.5, None),
        ("F1", "f1", 36 / 68, None),
        ("fbeta=2", "f2", 90 / 128, None),
        ("sensitivity >= 90%", "recall>=0.9", 950 / 980, True),
        ("precision>=.5", "precision>=0.5", 0.9, False),
        ("fpr<=1e-2", "fpr<=0.01", 0.9, False),
        ("top=0.05", "top=5%", 0.9, True),
        ("top=2%", "top=2%", 0.9, False),
        ("cost=20", "cost=20", 1 - 70 / 400, None),
    ],
)
def test_goals_on_a_worked_example(text, written, value, met):
    goal = parse_goal(text)
    assert str(goal) == written
    assert parse_goal(written) == goal
    assert goal.value(COUNTS) == pytest.approx(value)
    assert goal.met(COUNTS) is met
    assert (goal.shortfall(COUNTS) > 0) == (met is False)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("recall", "flagging every row"),
        ("roc_auc", "same at every threshold"),
        ("average_precision", "same at every threshold"),
        ("accuracy", "flagging nothing"),
        ("recall<=0.9", "recall>=0.9"),
        ("recall>=90", "between 0 and 1"),
        ("cost=-1", "above 0"),
        ("best", "Unknown goal"),
    ],
)
def test_refusals_give_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        parse_goal(text)


def test_the_shares_of_many_classes_cannot_pass_the_whole():
    parse_goal("top=24%").check_classes(5)
    with pytest.raises(InputError, match="under 25%"):
        parse_goal("top=25%").check_classes(5)
