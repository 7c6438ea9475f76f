"""Which way each leading column acts, on planted signals of every kind."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import skewsvm
from skewsvm.report.effects import effect_chart, gridlines, odds_text
from skewsvm.report.page import render_page
from tests.releases.surface import event_rows

TOWNS = [f"Town {letter}" for letter in "ABCDEFGHIJ"]
WORDS = ["late", "parcel", "thanks", "order", "please", "help", "again", "today", "box", "item"]


@pytest.fixture(scope="module")
def planted(quick_compare):
    rng, rows = np.random.default_rng(0), 2000
    notes = [" ".join(rng.choice(WORDS, 5)) for _ in range(rows)]
    X = pd.DataFrame(
        {
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 1, rows)),
            "town": rng.choice([*TOWNS, "<i>Port</i>"], rows),
            "opened": pd.Timestamp("2022-01-01")
            + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "note": np.where(rng.random(rows) < 0.15, [f"{n} refund" for n in notes], notes),
        }
    )
    odds = -3.5 - 1.2 * (np.log(X["income"]) - 10).fillna(-2) + 3 * (X["town"] == "<i>Port</i>")
    odds += 2.5 * (X["opened"].dt.day_of_week == 6) + 2.5 * X["note"].str.contains("refund")
    result = quick_compare(X, rng.random(rows) < expit(odds), ["dec"], free_text=["note"], folds=2)
    return result, X, {effect["column"]: effect for effect in result.results["effects"]}


def highest(effect):
    return max(effect["points"], key=lambda point: point["log_odds"])["value"]


def test_each_kind_of_column_shows_its_planted_signal(planted):
    effects = planted[2]
    assert effect_chart(effects["income"]).caption.startswith("Falls from")
    assert effects["income"]["missing"] > 0.5 and effects["town"]["missing"] is None
    assert highest(effects["town"]) == "<i>Port</i>" and effects["town"]["more"] == 3
    assert (effects["opened"]["part"], highest(effects["opened"])) == ("weekday", "Sun")
    assert highest(effects["note"]) == "refund"


def test_a_point_is_the_change_in_the_backgrounds_mean_log_odds(planted):
    result, X, effects = planted
    background = X.iloc[result.model.background_.sample_indices]

    def mean_log_odds(rows):
        return logit(result.model.predict_proba(rows)[:, 1]).mean()

    for column in ("income", "town"):
        point = effects[column]["points"][1]
        with pytest.warns():  # that one column is all alike
            changed = mean_log_odds(background.assign(**{column: point["value"]}))
        assert point["log_odds"] == pytest.approx(changed - mean_log_odds(background))


def test_the_page_draws_them_with_levels_as_text(planted):
    page = render_page(planted[0].results)
    section = page[page.index('id="effects"') : page.index('id="data"')]
    assert section.count("<polyline") == section.count("<table") == 2
    assert "&lt;i&gt;Port" in section and "<i>" not in section


@pytest.mark.parametrize("values", [[0.0], [-0.02, 0.3], [-4.0, 1.0], [2.0, 900.0]])
def test_the_scale_holds_every_point_and_the_typical_row(values):
    lines = gridlines([{"points": [{"log_odds": value} for value in values]}])
    assert (
        2 <= len(lines) <= 5 and 0 in lines and lines[0] <= min(values) <= max(values) <= lines[-1]
    )


def test_odds_are_written_briefly():
    texts = [odds_text(np.log(odds))[1:] for odds in (0.0123, 0.5, 1, 2.345, 123.4)]
    assert texts == ["0.012", "0.5", "1", "2.3", "123"]


def test_history_columns_are_charted_in_their_units():
    X, y = event_rows()
    history = {"times": "ts", "entities": ["terminal"], "label_delay": "1d"}
    result = skewsvm.compare(
        X, y, methods=["dec"], references=False, folds=2, progress=False, **history
    )
    effects = [effect for effect in result.results["effects"] if "rate in" in effect["column"]]
    assert effects and all(name.endswith("%") for e in effects for name in effect_chart(e).names)
    points = [{"value": value, "log_odds": 0.0} for value in (90, 7200, 129_600)]
    waits = {**effects[0], "unit": "seconds", "points": points}
    assert effect_chart(waits).names == ["1.5m", "2h", "1.5d"]
