"""Does evolution add anything on test rows? Each genetic search beside its first population.

Every arm has C = 4, gamma = "scale" and its own boundary, so only the search differs.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from skewsvm.studies.statistics import wilcoxon

LONG_SEARCH = {
    "n_moves": None,
    "min_step": 0.1,
    "max_step": 0.5,
    "rebalance": True,
    "selection": "tournament",
    "mutation_probability": 0.002,
    "validation": 0.5,
    "patience": 10,
    "max_generations": 40,
}
SEARCHES = {
    "default": {},
    "long": LONG_SEARCH,
    "long, support": LONG_SEARCH | {"final_fit": "support"},
}
LARGE_ROWS, LARGE_RARE_ROWS = 6_000, 300


def arms() -> dict[str, Any]:
    found = {"dec": skewsvm.make("dec", C=4)}
    for name, settings in SEARCHES.items():
        found[name] = skewsvm.make("genetic", C=4, **settings)
        found[f"{name}, unevolved"] = skewsvm.make(
            "genetic", C=4, **settings | {"max_generations": 0}
        )
    return found


def sample(path: Path) -> tuple[Any, Any]:
    X, y = skewsvm.read_table(path)
    rng, rare = np.random.default_rng(0), np.asarray(y) == "positive"
    rows = [
        *rng.permutation(np.flatnonzero(rare))[:LARGE_RARE_ROWS],
        *rng.permutation(np.flatnonzero(~rare))[: LARGE_ROWS - LARGE_RARE_ROWS],
    ]
    return X.iloc[rows], y.iloc[rows]


def gain(table: Any, arm: str, baseline: str) -> str:
    """The mean difference over the sets, its standard error, and Wilcoxon's p-value."""
    differences = (table[arm] - table[baseline]).round(10)
    p_value = wilcoxon(differences.to_numpy())[1]
    return f"{differences.mean():+.3f} ± {differences.sem():.3f} (p = {p_value:.3f})"


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--large", action="store_true", help="samples of speed/, not suite/")
    parser.add_argument("--out", type=Path, help="a folder for the study, to resume from")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*kept no artificial row")
    sets: Any = options.folder / "suite"
    if options.large:
        sets = {path.stem: sample(path) for path in sorted((options.folder / "speed").iterdir())}
    result = skewsvm.study(sets, arms(), threshold="native", inner_folds=2, out=options.out)
    for metric in ("gmean", "average_precision"):
        table = result.to_frame(metric)
        rows = [
            [
                name,
                table[name].mean(),
                gain(table, name, f"{name}, unevolved"),
                gain(table, name, "dec"),
            ]
            for name in SEARCHES
        ]
        headings = ["Search", metric, "Minus its first population", "Minus dec"]
        print_table(headings, [*rows, ["dec", table["dec"].mean(), "", ""]])


if __name__ == "__main__":
    main()
