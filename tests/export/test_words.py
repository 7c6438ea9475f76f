"""Free text in a graph, against the model's own reading of it."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import skewsvm
from skewsvm import TableModel, onnx_inputs
from skewsvm.export.conversion import convert
from skewsvm.export.levels import without_gaps
from skewsvm.export.words import term_sums
from skewsvm.tables.encodings import Words
from skewsvm.tables.words import terms_of
from tests.export.running import as_function, assert_agrees, session_of

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

RELEASE = Path(__file__).parents[1] / "releases" / "0.2.0"
STOPPED = Fail, InvalidArgument
TEXTS = [
    *("", " - ", "x", "absent", "Late, LATE fee!", "a a a a", "it's well_known: 3.5%\tor\nso"),
    *("one two three four five six seven eight", "one two three four five six seven eight nine"),
    *("w" * 95, "\u00e9" * 41, "nul\0inside", "STRA\u1e9eE Stra\u00dfe \u039f\u0394\u039f\u03a3"),
    *("Caf\u00e9 CAFE\u0301 \ufb01ne \u2460 \uff21\uff22 m\u00b2 \u0130zmir", "\u2026\u2122"),
    *("\u8fd4\u91d1\u3057\u3066ok\u0e14\u0e35\u0e48", "\u0928\u092e\u0938\u094d\u0924\u0947"),
    *("\ud55c\uad6d\uc5b4 \u0645\u064e\u0631\u0652\u062d\u064e\u0628\u064b\u0627", "\u0ba4\u0bbe"),
    *("ok\U0001f44d\U0001f3fd\U0001f44d \u2764\ufe0f", "1\ufe0f\u20e3 11\u20e3 #\u20e3"),
    "\U0001f468\u200d\U0001f469\u200d\U0001f467\U0001f1f3\U0001f1f4\U0001f1f5\U0001f1ea\U0001f1f5",
    "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f\u200d",
]


def random_texts(count):
    """Letters, marks and symbols of many scripts, in any order."""
    rng = np.random.default_rng(0)
    blocks = [0, 0x40, 0xC0, 0x300, 0x380, 0x640, 0x900, 0x980, 0xB80, 0xCC0, 0xE00, 0xF40, 0x1100]
    blocks += [0x1160, 0x1E80, 0x1F00, 0x2000, 0x2740, 0x3040, 0x3130, 0xAC00, 0xFE00, 0xFF60]
    blocks += [0x1F100, 0x1F1C0, 0x1F3C0]
    starts = (rng.choice(rng.choice(blocks, 2), 8) for _ in range(count))
    return ["".join(map(chr, own + rng.integers(0, 96, 8))) for own in starts]


def both_ways(texts, emoji):
    """The sums by the graph and by the model, with a weight of its own for every term."""
    terms = tuple(dict.fromkeys(term for text in texts for term in terms_of(text, emoji)))[::2]
    weights = np.random.default_rng(0).normal(size=(len(terms), 2))
    words = Words("note", ("a", "b"), terms, weights, np.zeros(2), emoji)
    return as_function(lambda cells: term_sums(words, cells), str, float, gives_shape=(2,)), words


@pytest.mark.parametrize("emoji", [True, False])
def test_the_graph_finds_the_models_terms(emoji, capfd):
    texts = [*TEXTS, *(unicodedata.normalize("NFKC", text) for text in random_texts(500))]
    graph, words = both_ways(texts, emoji)
    assert_allclose(graph(texts), [words._sum(text) for text in texts], atol=1e-12)
    assert graph([]).shape == (0, 2)
    assert not capfd.readouterr().err


def test_text_that_is_not_normalised_is_read_rightly_or_stops_the_run():
    apart = [unicodedata.normalize("NFD", text) for text in ("\ud55c", "\u1ec7", "\u304c")]
    texts, stopped = [*apart, *random_texts(500)], []
    graph, words = both_ways(texts, True)
    for text in texts:
        try:
            assert_allclose(graph([text])[0], words._sum(text), atol=1e-12)
        except STOPPED as error:
            assert "'note'" in str(error) and "NFKC" in str(error)
            stopped.append(text)
    assert stopped[:3] == apart and len(stopped) < len(texts) / 4


def test_markers_are_gaps():
    texts = ["NA", " 'n/a' ", "-999", "-999.0", "unknown", "Unknown", "-999 due", "12", "\u8fd4"]
    graph = as_function(lambda cells: without_gaps(cells, ["-999", "unknown"]), str, str)
    assert graph(texts).tolist() == [""] * 5 + texts[5:]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_model_with_free_text_gives_the_same_probabilities(classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 300, p=[0.8, 0.2] if classes == 2 else [0.6, 0.2, 0.2])
    common, telling = ["Sent", "the", "form,", "today!", "caf\u00e9"], ["ok", "\U0001f621", "late"]
    notes = [" ".join([*rng.choice(common, 4), telling[k]]) for k in y]
    X = pd.DataFrame({"note": notes, "amount": rng.normal(size=len(y))})
    model = TableModel("logistic").fit(X, y)
    later = pd.DataFrame({"note": [*notes[:20], *TEXTS, None, "N/A"], "amount": 0.5})
    assert_agrees(model, later, 1e-9)
    session = session_of(model)
    apart = later[:2].assign(note=[unicodedata.normalize("NFD", "\ud55c late"), "\uff2e\uff21"])
    expected = model.predict_proba(apart)
    found = session.run(None, onnx_inputs(apart, session))[1]
    assert_allclose(found, expected[:, 1] if classes == 2 else expected, atol=1e-9)


def test_a_graph_without_free_text_has_only_onnxs_own_operators():
    model = TableModel("logistic").fit(np.arange(20.0)[:, None], np.arange(20) > 14)
    assert {opset.domain for opset in convert(model)[0].opset_import} == {"", "ai.onnx.ml"}


@pytest.mark.parametrize("stem", ["AutoSVC-2", "TableModel-2", "TableModel-3"])
def test_a_model_of_release_0_2_0_ignores_emoji_in_python_and_in_a_graph(stem):
    model = skewsvm.load(RELEASE / "models" / f"kinds-{stem}.skew")
    rows = pd.read_csv(RELEASE / "kinds.csv")
    (name,) = (name for name, kind in model.encoder_.kinds_.items() if kind == "free text")
    adorned = rows.assign(**{name: "\U0001f621" + rows[name] + " \u2764\ufe0f"})
    expected = model.predict_proba(rows)
    assert (model.predict_proba(adorned) == expected).all()
    assert_allclose(model.predict_proba(adorned[:1]), expected[:1], atol=1e-5)
    session = session_of(model)
    found = session.run(None, onnx_inputs(adorned, session))[1]
    if found.ndim == 1:
        expected = expected[:, model.classes_.tolist().index(model.pos_label_)]
    assert_allclose(found, expected, atol=1e-3)
