"""Observing the public surface, through public names only, so that it works on any release."""

import contextlib
import inspect
import io
import json
import re

import numpy as np
import pandas as pd

import skewsvm
from skewsvm.cli import main


def numeric_rows(count=90, seed=0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(count) % 6 == 0, "rare", "usual")
    X = (rng.normal(size=(count, 3)) + 1.5 * (y == "rare")[:, None]).round(3)
    return pd.DataFrame(X, columns=["a", "b", "c"]), y


def mixed_rows(count=150, seed=0, classes=2):
    """Gaps, text with a level for missing, a column of many levels, and a boolean."""
    rng = np.random.default_rng(seed)
    codes = np.maximum(classes - 1 - np.arange(count) % 6, 0)
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(count) < 0.1, np.nan, rng.normal(2 * codes).round(3)),
            "age": rng.integers(20, 70, count) + 5 * codes,
            "plan": np.where(rng.random(count) < 0.3 + 0.3 * codes, "Gold Plus", "basic"),
            "postcode": [f"0{code}" for code in rng.integers(7300, 7370, count)],
            "member": rng.random(count) < 0.3 + 0.2 * codes,
        }
    )
    X.loc[rng.random(count) < 0.1, "plan"] = None
    X["postcode"] = "z" + X["postcode"]
    return X, pd.Series(np.array(["ok", "fraud", "error"])[codes], name="outcome")


def rows_of_every_kind(count=900, seed=0, classes=2):
    """Numbers, prices, dates, categories, free text, an identifier, and a pair that interacts."""
    rng = np.random.default_rng(seed)
    colour, size = rng.integers(0, 4, (2, count))
    codes = np.where(rng.random(count) < 0.04 + 0.5 * (colour == size), 1, 0)
    codes[(rng.random(count) < 0.08) & (classes > 2)] = 2
    hours = rng.integers(0, 400, count) * 24 + np.where(codes == 1, 3, rng.integers(0, 24, count))
    opened = pd.Timestamp("2022-01-01") + pd.to_timedelta(hours, unit="h")
    sentence = "the parcel came late and was torn open refund please thanks fine"
    words = np.array(sentence.split())
    X = pd.DataFrame(
        {
            "case": [f"c-{seed}-{row:05}" for row in range(count)],
            "amount": np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(codes).round(2)),
            "price": [f"${value:,.2f}" for value in rng.lognormal(7, 1, count)],
            "colour": np.array(["Red", "green", "blue", "grey"])[colour],
            "size": np.array(["S", "M", "L", "XL"])[size],
            "shop": [f"shop {n}" for n in rng.integers(0, 60 - 20 * (codes > 0))],
            "opened": opened.strftime("%d/%m/%Y %H:%M"),
            "note": [" ".join(rng.choice(words[: 12 - 3 * (code > 0)], 7)) for code in codes],
            "member": rng.random(count) < 0.3 + 0.2 * codes,
        }
    )
    return X, pd.Series(np.array(["ok", "fraud", "error"])[codes], name="outcome")


def event_rows(count=1200):
    """Payments in time order, in which a few terminals go bad for some days."""
    rng = np.random.default_rng(0)
    terminal, day = rng.integers(0, 30, count), np.arange(count) // 12
    is_bad = (rng.random((30, count)) < 0.12)[terminal, day // 25]
    codes = 1 * (rng.random(count) < 0.03 + 0.8 * is_bad)
    X = pd.DataFrame(
        {
            "ts": pd.date_range("2024-01-01", periods=count, freq="2h").astype(str),
            "terminal": [f"T{number}" for number in terminal],
            "amount": rng.lognormal(0.5 * codes).round(2),
            "plan": rng.choice(["basic", "gold"], count),
        }
    )
    return X, pd.Series(np.array(["ok", "fraud"])[codes], name="outcome")


def rows_file(model_path):
    kind = model_path.stem.partition("-")[0]
    name = {"table": "mixed", "kinds": "kinds", "events": "events"}.get(kind, "numeric")
    return model_path.parents[1] / f"{name}.csv"


def is_estimator(name):
    return hasattr(getattr(skewsvm, name), "get_params") and name != "TableModel"


def fitted(name):
    X, y = numeric_rows()
    if name == "KernelSearchCV":
        return skewsvm.KernelSearchCV(skewsvm.SVC(), {"C": [1, 10]}, cv=3).fit(X, y)
    if name == "HistoryEncoder":
        return skewsvm.HistoryEncoder("a", label_delay=1).fit(X.assign(a=range(-99, -9)), y)
    model = getattr(skewsvm, name)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if hasattr(model, "fit_resample"):
        model.fit_resample(X, y)
        return model
    return model.fit(X, y)


def parameters(function):
    """Each as `name` or `name=default`; those after `*` are keyword-only."""
    found = []
    for p in inspect.signature(function).parameters.values():
        if p.kind == p.KEYWORD_ONLY and "*" not in found:
            found.append("*")
        stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
        found.append(stars + p.name + ("" if p.default is p.empty else f"={p.default!r}"))
    return found


def fitted_attributes(model):
    return sorted(name for name in vars(model) if name.endswith("_") and name[0] != "_")


def run(*arguments):
    """The exit status and standard output of a command."""
    output = io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(output):
        status = main(list(map(str, arguments)))
    return status, output.buffer.getvalue().decode()


def flags(command):
    options = run(command, "--help")[1].partition("Options:")[2]
    declared = re.findall(r"^  (-[-\w, ]*?)(?: [A-Z]|  |$)", options, re.MULTILINE)
    return sorted(flag for line in declared for flag in re.findall(r"--?[a-z-]+", line))


def key_paths(value, path=""):
    """Every key as a dotted path; `[]` stands for a list's items and `*` for a method's name."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if not isinstance(value, dict) or path.endswith(("params", "params[]")):
        return set()
    paths = set()
    for key, item in value.items():
        below = f"{path}.{'*' if path == 'methods' else key}".lstrip(".")
        paths |= {below, *key_paths(item, below)}
    return paths


def written_keys(folder):
    """The keys of `results.json` and of `evaluate --json`, for two classes, three, and events."""
    results, evaluation = set(), set()
    review = ["--by", "plan", "--top", 2, "--per", "week", "--amount", "amount"]
    history = ["--time", "ts", "--entity", "terminal", "--label-delay", "1d"]
    runs = [
        (mixed_rows(), ["--methods", "z", "--goal", "recall>=0.6"], []),
        (mixed_rows(classes=3), ["--methods", "z"], []),
        (event_rows(), ["--methods", "auto", *history, "--increasing", "amount"], review),
    ]
    for number, ((X, y), options, shared) in enumerate(runs):
        data, out = folder / f"{number}.csv", folder / f"out-{number}"
        X.assign(row=range(len(X)), outcome=y).to_csv(data, index=False)
        folds = ["--folds", 2, "--inner-folds", 2]
        assert run("compare", data, *options, *shared, *folds, "--out", out)[0] == 0
        results |= key_paths(json.loads((out / "results.json").read_text("utf-8")))
        written = run("evaluate", out / "model.skew", data, *shared, "--json")[1]
        evaluation |= set(json.loads(written))
    return sorted(results), sorted(evaluation)
