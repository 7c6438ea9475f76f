"""Every method on every suite set: mean rank, G-mean, average precision and time.

Nested 5 x 5 cross-validation as `skewsvm compare` runs it. Each method keeps its own boundary,
since a tuned threshold would hide what the remedy does by itself.
"""

import json
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.common import data_folder_parser, load_dataset, print_table, suite_names
from skewsvm import METHODS
from skewsvm.comparison.engine import run_comparison
from skewsvm.comparison.settings import Settings

FIGURES = ("gmean", "average_precision", "roc_auc", "seconds")
NAMES = [name for name in METHODS if name != "auto"]


def measure(folder: Path, name: str, methods: list[str]) -> dict:
    dataset = load_dataset(folder, name)
    results = run_comparison(
        dataset, Settings(methods, references=False, threshold="native")
    ).results
    for method, row in results["methods"].items():
        if row["status"] != "ok":
            raise SystemExit(f"{method} did not run on {name}: {row['reason']}")
    figures = {m: {key: row[key] for key in FIGURES} for m, row in results["methods"].items()}
    return {"share": results["data"]["positives"] / results["data"]["rows"], "methods": figures}


def critical_difference(methods: int, sets: int) -> float:
    """Nemenyi's: mean ranks further apart than this differ at the 5% level."""
    quantile = stats.studentized_range.ppf(0.95, methods, np.inf)
    return float(quantile * np.sqrt(methods * (methods + 1) / (12 * sets)))


def draw_diagram(ranks: np.ndarray, difference: float, path: Path) -> None:
    """Mean ranks, with a bar beside each group of methods that the test cannot tell apart."""
    order = np.argsort(ranks)
    ranks, places = ranks[order], np.arange(len(order))
    figure = Figure(figsize=(7.5, 7), layout="constrained")
    axes, groups = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    axes.axvspan(ranks[0], ranks[0] + difference, alpha=0.12, label="Within it of the best")
    axes.plot(ranks, places, "o")
    axes.set_yticks(places, [NAMES[at] for at in order])
    axes.set(xlabel="Mean rank by G-mean (1 is best)", ylim=(len(order) - 0.3, -0.7))
    axes.set_title(f"Critical difference {difference:.1f} (Nemenyi, 5%)", loc="left", fontsize=11)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="upper right")
    ends, firsts = np.unique(np.searchsorted(ranks, ranks + difference) - 1, return_index=True)
    wide = ends > firsts
    groups.vlines(np.arange(wide.sum()), firsts[wide], ends[wide], color="0.25", linewidth=3)
    groups.set_title("Not told apart", fontsize=10)
    groups.axis("off")
    figure.savefig(path, dpi=100)


def summarise(sets: dict[str, dict], plot: Path | None) -> None:
    gmean, precision, area, seconds = (
        np.array([[s["methods"][name][key] for name in NAMES] for s in sets.values()])
        for key in FIGURES
    )
    ranks = stats.rankdata(-gmean.round(6), axis=1).mean(axis=0)
    rare = np.array([s["share"] < 0.1 for s in sets.values()])
    columns = {
        "G-mean": gmean.mean(axis=0),
        f"Under 10% positives ({rare.sum()} sets)": gmean[rare].mean(axis=0),
        f"The other {(~rare).sum()}": gmean[~rare].mean(axis=0),
        "Average precision": precision.mean(axis=0),
        "ROC AUC": area.mean(axis=0),
    }
    rows = [
        [
            f"`{NAMES[at]}`",
            f"{ranks[at]:.1f}",
            *(float(values[at]) for values in columns.values()),
            f"{seconds[:, at].mean():.1f}",
        ]
        for at in np.argsort(ranks)
    ]
    print_table(["Method", "Mean rank", *columns, "Seconds a set"], rows)
    test, difference = stats.friedmanchisquare(*gmean.T), critical_difference(len(NAMES), len(sets))
    print(f"Friedman chi-square {test.statistic:.0f}, p = {test.pvalue:.0e}")
    print(f"Critical difference {difference:.1f}")
    if plot:
        draw_diagram(ranks, difference, plot)


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a JSON file of figures, to resume from")
    parser.add_argument("--plot", type=Path, help="where to draw the critical-difference diagram")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    for name in suite_names(options.folder):
        done = sets.get(name, {}).get("methods", {})
        if missing := [method for method in NAMES if method not in done]:
            sets[name] = measure(options.folder, name, missing)
            sets[name]["methods"].update(done)
            if options.keep:
                options.keep.write_text(json.dumps(sets))
    summarise(sets, options.plot)


if __name__ == "__main__":
    main()
