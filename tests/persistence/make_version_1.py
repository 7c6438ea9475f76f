"""Add a permanent model file, with its scores, for each fitted form that has none yet.

Run as `python -m tests.persistence.make_version_1`. A released file is never made again: if one
stops loading, or scores differently, mend the reader.
"""

import inspect
import json
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

import skewsvm
from skewsvm.core.forms import Form
from skewsvm.persistence.classes import STORED_CLASSES, find_class
from skewsvm.persistence.container import read_container
from tests.data import blobs
from tests.table_model.trained import customers, train

FOLDER = Path(__file__).with_name("version_1")
# Settings that lead to a form which no method's defaults give, as (method, parameters).
OTHER_SETTINGS = []


def form_names():
    forms = [cls for cls in map(find_class, STORED_CLASSES) if issubclass(cls, Form)]
    return {cls.__name__ for cls in forms if not inspect.isabstract(cls)}


def classes_in(path):
    def walk(node):
        if isinstance(node, dict):
            yield from [node["class"]] if node.get("type") in ("record", "estimator") else []
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            yield from walk(child)

    return set(walk(read_container(path)[0]))


def candidates():
    """(file name, a function that fits the model, rows to score), simplest first."""
    X, y = blobs(24, 12, shift=1.5)
    rows = X[::4].round(3).tolist()
    wide = sparse.random(36, 60, 0.08, format="csr", random_state=0)
    frame = customers()[::3]
    yield "table", lambda: train(frame), frame[::5, :-1].rows()
    yield "sparse", lambda: skewsvm.SVC(C=10).fit(wide, y), wide[:4].toarray().tolist()
    yield "multiclass", lambda: skewsvm.SVC().fit(X, np.arange(36) // 12), rows
    kinds = frame.with_columns(outcome=np.array(["a", "b", "c"])[np.arange(len(frame)) // 14])
    yield "table-classes", lambda: train(kinds), kinds[::5, :-1].rows()
    sites, codes = [[x, f"S{k % 12}"] for k, x in enumerate(X[:, 0].round(3))], np.arange(36) % 3
    auto = skewsvm.AutoSVC(random_state=0, n_folds=2)
    yield "auto-classes", lambda: auto.fit(sites * 2, np.tile(codes, 2)), sites[::5]
    search = skewsvm.KernelSearchCV(skewsvm.SVC(), {"C": [1, 10]}, cv=2)
    yield "search", lambda: search.fit(X, y), rows
    for name, params in [*((name, {}) for name in skewsvm.METHODS), *OTHER_SETTINGS]:
        model = skewsvm.make(name)
        small = {"random_state": 0, "n_estimators": 3} | params
        model.set_params(**{key: small[key] for key in small.keys() & model.get_params().keys()})
        label = "-".join([name, *(f"{key}-{value}" for key, value in params.items())])
        yield label, lambda model=model: model.fit(X, y), rows


def main():
    FOLDER.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    covered = {name for path in FOLDER.glob("*.skew") for name in classes_in(path)}
    for name, fit, rows in candidates():
        path = FOLDER / f"{name}.skew"
        if path.exists():
            continue
        model = fit()
        skewsvm.save(model, path)
        new = classes_in(path) - covered
        # A method whose own class is all that is new has the form of an earlier one.
        if name in skewsvm.METHODS and name != "auto" and new <= {type(model).__name__}:
            path.unlink()
            continue
        covered |= new
        scores, labels = model.decision_function(rows).tolist(), model.predict(rows).tolist()
        expected = {"rows": rows, "scores": scores, "labels": labels}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
        print(f"{path.name}: {path.stat().st_size:,} bytes; new: {', '.join(sorted(new))}")
    if missing := form_names() - covered:
        raise SystemExit(f"No file holds {sorted(missing)}; add to OTHER_SETTINGS.")


if __name__ == "__main__":
    main()
