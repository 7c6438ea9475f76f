"""A reason for free text names the words that counted."""

import io

import numpy as np
import pandas as pd
import pytest

from skewsvm import TableModel, save
from skewsvm.cli import main

FILLER = ["called", "customer", "sent", "form", "today", "branch"]
ANGRY = "\U0001f621"


def reasons(tmp_path, capsys, labels, notes):
    """`labels` gives each class's telling word, the commonest class first."""
    rng = np.random.default_rng(0)
    y = rng.choice([*labels, *[next(iter(labels))] * 3], 600)
    texts = [" ".join([*rng.choice(FILLER, 5), labels[k], rng.choice(FILLER)]) for k in y]
    save(TableModel("dec", space={"C": [1]}).fit({"note": texts}, y), tmp_path / "model.skew")
    pd.DataFrame({"id": 1, "note": notes}).to_csv(tmp_path / "new.csv", index=False)
    files = [str(tmp_path / name) for name in ("model.skew", "new.csv")]
    assert main(["predict", *files, "--reasons", "1"]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))["reason_1"].tolist()


@pytest.mark.parametrize("copies", [1, 200])
def test_two_classes(tmp_path, capsys, copies):
    notes = ["Called about ARREARS, sent form", "sent form, repaid today", None]
    notes.append("x" * 80 + " called arrears today")
    found = reasons(tmp_path, capsys, {"ok": "repaid", "bad": "arrears"}, notes * copies)
    assert found[0].startswith("note = Called about ARREARS, sent form [words: arrears] (raises, +")
    assert found[1].startswith("note = sent form, repaid today [words: repaid] (lowers, -")
    assert found[2].startswith("note is missing (")
    assert "x... [words: arrears] (raises" in found[3]


def test_many_classes_name_the_words_for_the_label(tmp_path, capsys):
    labels = {"ok": "thanks", "angry": ANGRY, "lost": "parcel"}
    found = reasons(
        tmp_path, capsys, labels, [f"sent form {word} today" for word in labels.values()]
    )
    for word, reason in zip(labels.values(), found, strict=True):
        assert f"[words: {word}] (raises" in reason
