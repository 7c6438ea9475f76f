"""How often the 95% intervals of `compare` hold what the saved model does on new rows.

Each run compares on a small random part of a table, and scores the saved model on the rest.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics

import skewsvm
from benchmarks.common import data_folder_parser, load_dataset, print_table

FIGURES = {
    "sensitivity": "Recall",
    "specificity": "Specificity",
    "precision": "Precision",
    "gmean": "G-mean",
    "average_precision": "AP",
    "roc_auc": "ROC AUC",
    "slider recall": "Slider: recall",
    "slider alarms": "Slider: false alarms",
}
_MOST_NEW_ROWS = 10_000
_SLIDER_RECALLS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Setting:
    """With `noise`, the labels are shuffled, so that there is nothing to find."""

    table: str
    rows: int
    method: str = "dec"
    goal: str = "gmean"
    noise: bool = False

    def __str__(self) -> str:
        table = "noise" if self.noise else self.table
        return f"{table}, {self.rows:,} rows, {self.method}, {self.goal}"


SETTINGS = (
    Setting("mammography", 900),
    Setting("mammography", 900, "auto"),
    Setting("mammography", 900, goal="recall>=0.9"),
    Setting("mammography", 900, goal="f1"),
    Setting("letter", 450),
    Setting("letter", 450, noise=True),
    Setting("lending_club", 1000),
    Setting("mlc_churn", 700, goal="fpr<=0.05"),
    Setting("magic", 600),
)


def one_run(X: Any, y: np.ndarray, setting: Setting, seed: int) -> Iterator[tuple[str, float, Any]]:
    """Each figure's name, its value on new rows, and the interval that the results give it."""
    rng = np.random.default_rng(seed)
    order, y = rng.permutation(len(y)), rng.permutation(y) if setting.noise else y
    seen, new = order[: setting.rows], order[setting.rows :][:_MOST_NEW_ROWS]
    space = {"C": [0.3, 3, 30], "gamma": [0.15 / X.width, 1.2 / X.width]}
    result = skewsvm.compare(
        X[seen],
        y[seen],
        methods=[setting.method],
        spaces={"dec": space} if setting.method == "dec" else None,
        goal=setting.goal,
        pos_label=1,
        references=False,
        random_state=seed,
        n_jobs=1,
        progress=False,
    )
    selected: Any = result.results["selected"]
    actual, probabilities = y[new] == 1, result.model.predict_proba(X[new])[:, 1]
    flagged = probabilities > result.model.probability_threshold_
    recall, specificity = flagged[actual].mean(), 1 - flagged[~actual].mean()
    truth = {
        "sensitivity": recall,
        "specificity": specificity,
        "precision": metrics.precision_score(actual, flagged, zero_division=0),
        "gmean": np.sqrt(recall * specificity),
        "average_precision": metrics.average_precision_score(actual, probabilities),
        "roc_auc": metrics.roc_auc_score(actual, probabilities),
    }
    yield from ((name, value, selected["intervals"][name]) for name, value in truth.items())
    found = np.array(selected["curve"]["true_positives"]) / selected["positives"]
    for wanted in _SLIDER_RECALLS:
        point = selected["thresholds"][abs(found - wanted).argmin()]
        flagged = probabilities > point["probability"]
        yield "slider recall", flagged[actual].mean(), point["sensitivity_interval"]
        yield "slider alarms", flagged[~actual].mean(), point["false_positive_rate_interval"]


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each setting")
    parser.add_argument("--only", type=int, nargs="+", help="settings, by their position from 1")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    coverage, widths = [], []
    for setting in [SETTINGS[k - 1] for k in arguments.only or ()] or SETTINGS:
        dataset = load_dataset(arguments.folder, setting.table)
        y = (dataset.labels == dataset.positive_label).astype(int)
        found: dict[str, list[tuple[bool, float]]] = {name: [] for name in FIGURES}
        for seed in range(arguments.runs):
            for name, value, (low, high) in one_run(dataset.features, y, setting, seed):
                found[name].append((low <= value <= high, high - low))
        means = [np.mean(found[name], axis=0) for name in FIGURES]
        coverage.append([setting, round(setting.rows * y.mean()), *(f"{m[0]:.0%}" for m in means)])
        widths.append([setting, *(f"{m[1]:.2f}" for m in means)])
    print_table(["Coverage", "Rare rows", *FIGURES.values()], coverage)
    print_table(["Mean width", *FIGURES.values()], widths)


if __name__ == "__main__":
    main()
