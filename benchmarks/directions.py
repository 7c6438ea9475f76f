"""What declared directions cost, and whether they hold, beside CatBoost with the same constraints.

Each split seed halves each table, and each half trains once. Every test row is then swept through
each directed column, from far below the training range to far above it.
"""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from benchmarks.tables import OURS, PEER, compile_first, new_model, read, with_categories

#: By table, the columns declared increasing, and those declared decreasing.
DIRECTIONS = {
    "HMDA": ("pirat hirat lvrat chist mhist", ""),
    "lending_club": ("int_rate inq_last_6mths revol_util delinq_2yrs", "annual_inc"),
    "attrition": (
        "OverTime DistanceFromHome NumCompaniesWorked YearsSinceLastPromotion",
        "MonthlyIncome",
    ),
    "email": ("winner", "to_multiple cc num_char re_subj"),
    "mlc_churn": (
        "number_customer_service_calls total_day_minutes total_day_charge total_intl_minutes "
        "international_plan",
        "",
    ),
}
#: Each model's title, library, and whether it is given the directions.
MODELS = (("With directions", OURS, True), ("Without", OURS, False), (PEER, PEER, True))
_QUANTILES = np.linspace(0, 1, 9)


def reverses(model: Any, train: pd.DataFrame, test: pd.DataFrame, signs: dict[str, int]) -> Any:
    """For each test row, whether any step in any column moves its probability the wrong way."""
    found = np.zeros(len(test), bool)
    for name, sign in signs.items():
        far = 100 * np.ptp(train[name])
        values = np.unique([*train[name].quantile(_QUANTILES), -far, far])
        swept = [model.predict_proba(test.assign(**{name: value}))[:, 1] for value in values]
        found |= (sign * np.diff(swept, axis=0) < 0).any(axis=0)
    return found


def measure(library: str, is_bound: bool, signs: dict[str, int], *rows: Any) -> list[float]:
    """Average precision, ROC AUC, the fit's CPU seconds, and the share of rows that reverse."""
    X, y, train, test = rows
    X = X if library == OURS else with_categories(X)
    model = new_model(library, X, jobs=1)
    if is_bound:
        model.set_params(**{"monotonic_cst" if library == OURS else "monotone_constraints": signs})
    started = time.process_time()
    model.fit(X.iloc[train], y[train])
    seconds, scores = time.process_time() - started, model.predict_proba(X.iloc[test])[:, 1]
    ranking = average_precision_score(y[test], scores), roc_auc_score(y[test], scores)
    return [*ranking, seconds, reverses(model, X.iloc[train], X.iloc[test], signs).mean()]


def table_rows(folder: Path, name: str, seeds: list[int]) -> Any:
    X, y = read(folder / f"tables/{name}.csv.gz")
    rising, falling = map(str.split, DIRECTIONS[name])
    signs = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
    for flag in X[list(signs)].select_dtypes(exclude="number"):  # CatBoost binds only numbers
        X[flag] = 1 * (X[flag].str.lower() == "yes")
    halves = [
        h for s in seeds for h in StratifiedKFold(2, shuffle=True, random_state=s).split(X, y)
    ]
    for title, *model in MODELS:
        runs = [measure(*model, signs, X, y, *half) for half in halves]
        precision, auc, seconds, share = np.mean(runs, axis=0).tolist()
        yield name, title, precision, auc, f"{share:.2%}" if share else "None", f"{seconds:.1f}"


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=DIRECTIONS, default=list(DIRECTIONS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1], help="split seeds")
    options = parser.parse_args()
    warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)  # of the swept values
    compile_first()
    print_table(
        ["Table", "Model", "Average precision", "ROC AUC", "Rows that reverse", "CPU seconds"],
        (row for name in options.only for row in table_rows(options.folder, name, options.seeds)),
    )


if __name__ == "__main__":
    main()
