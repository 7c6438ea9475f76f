"""Record the installed release: `python -m tests.releases.freeze`. Run it once, on the release."""

import inspect
import json
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import skewsvm
from tests.releases import surface

COMMANDS = (
    "compare",
    "fit",
    "predict",
    "evaluate",
    "inspect",
    "methods",
    "check",
    "export",
    "study",
)
SCORES = ("predict", "decision_function", "predict_proba", "score_samples", "transform")
TABLE_MODELS = {"dec": 2, "auto": 2, "smote": 2, "ensemble": 3, "plain": 3}


def public_members(thing):
    """Without those that scikit-learn's base classes add, which depend on its version."""
    own = {n for c in thing.__mro__ if c.__module__.startswith("skewsvm") for n in vars(c)}
    methods = (n for n in own if n[0] != "_" and not n.startswith("set_"))
    return {
        name: surface.parameters(getattr(thing, name))
        for name in sorted(methods)
        if inspect.isfunction(getattr(thing, name))
    }


def save_with_scores(model, path, rows):
    skewsvm.save(model, path)
    scores = {name: getattr(model, name)(rows).tolist() for name in SCORES if hasattr(model, name)}
    path.with_suffix(".json").write_text(json.dumps(scores) + "\n")


def save_predictions(path):
    """What `skewsvm predict` writes for this model file."""
    path.with_suffix(".csv").write_text(surface.run("predict", path, surface.rows_file(path))[1])


def freeze_every_kind(folder):
    """Each estimator that takes a raw table, on columns of every kind."""
    later = surface.rows_of_every_kind(30, seed=1)[0]
    later.loc[2, ["shop", "note", "opened", "amount"]] = ["never seen", None, None, None]
    later.to_csv(folder / "kinds.csv", index=False)
    later = pd.read_csv(folder / "kinds.csv")
    for classes in (2, 3):
        X, y = surface.rows_of_every_kind(classes=classes)
        for name in ("TableModel", "AutoSVC", "TableEncoder"):
            model = getattr(skewsvm, name)(random_state=0).fit(X, y)
            path = folder / "models" / f"kinds-{name}-{classes}.skew"
            save_with_scores(model, path, later)
            if name != "TableEncoder":
                save_predictions(path)


def freeze_events(folder):
    """Models with history, with a direction, and from a weighted sample."""
    X, y = surface.event_rows()
    X[-30:].to_csv(folder / "events.csv", index=False)
    later = pd.read_csv(folder / "events.csv")
    history = {"time": "ts", "entities": ["terminal"], "label_delay": "1d"}
    models = {
        "HistoryEncoder": skewsvm.HistoryEncoder(**history),
        "history": skewsvm.TableModel(**history),
        "direction": skewsvm.TableModel(monotonic_cst={"amount": 1}),
        "sampled": skewsvm.TableModel(max_rows=1000),
    }
    for name, model in models.items():
        path = folder / "models" / f"events-{name}.skew"
        save_with_scores(model.fit(X[:-30], y[:-30]), path, later)
        if isinstance(model, skewsvm.TableModel):
            save_predictions(path)


def freeze(folder):
    models = folder / "models"
    models.mkdir(parents=True)
    record = {"names": sorted(skewsvm.__all__), "parameters": {}, "members": {}, "fitted": {}}
    numeric, mixed = surface.numeric_rows(12, seed=1)[0], surface.mixed_rows(24, seed=1)[0]
    mixed.loc[3, "plan"] = "never seen"
    numeric.to_csv(folder / "numeric.csv", index=False)
    mixed.to_csv(folder / "mixed.csv", index=False)
    for name in record["names"]:
        thing = getattr(skewsvm, name)
        if inspect.isfunction(thing) or surface.is_estimator(name):
            record["parameters"][name] = surface.parameters(thing)
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            record["members"][name] = public_members(thing)
        if surface.is_estimator(name):
            model = surface.fitted(name)
            record["fitted"][name] = surface.fitted_attributes(model)
            save_with_scores(model, models / f"{name}.skew", numeric)
    record["members"]["TableModel"].pop("from_dataset", None)  # it took private types only
    for method, classes in (*TABLE_MODELS.items(), ("auto", 3)):
        X, y = surface.mixed_rows(classes=classes)
        result = skewsvm.compare(X, y, methods=[method], references=False, folds=2, progress=False)
        path = models / f"table-{method}-{classes}.skew"
        save_with_scores(result.model, path, mixed)
        save_predictions(path)
    freeze_every_kind(folder)
    freeze_events(folder)
    record["frame_columns"] = list(result.to_frame().columns)
    record["methods"] = {name: entry.estimator.__name__ for name, entry in skewsvm.METHODS.items()}
    record["flags"] = {command: surface.flags(command) for command in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        record["results_keys"], record["evaluate_keys"] = surface.written_keys(Path(scratch))
    (folder / "surface.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    freeze(Path(__file__).with_name(skewsvm.__version__))
