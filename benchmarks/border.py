"""`active` and `support-cluster` on many rows, beside `dec`: CPU time on one core, and quality."""

import argparse
import time

from imblearn.metrics import geometric_mean_score
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from benchmarks.common import print_table
from skewsvm import ActiveSVC, CostSensitiveSVC, SupportClusterSVC

TEST_ROWS = 30_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="training rows")
    parser.add_argument("--seed", type=int, default=0, help="of the data and of the methods")
    parser.add_argument("--C", type=float, default=1.0)
    arguments = parser.parse_args()
    count, seed = arguments.rows, arguments.seed
    X, y = make_classification(
        count + TEST_ROWS, 30, n_informative=10, weights=[0.99], flip_y=0.002, random_state=seed
    )
    X = StandardScaler().fit(X[:count]).transform(X)
    models = {
        "`dec`": CostSensitiveSVC(),
        "`active`": ActiveSVC(random_state=seed),
        "`support-cluster`": SupportClusterSVC(random_state=seed),
        "`support-cluster`, `max_majority=None`": SupportClusterSVC(
            max_majority=None, random_state=seed
        ),
    }
    rows, seconds = [], []
    for name, model in models.items():
        model.set_params(C=arguments.C, n_jobs=1).fit(X[:6000], y[:6000])  # loads the compiled code
        started = time.process_time()
        model.fit(X[:count], y[:count])
        seconds.append(time.process_time() - started)
        scores = model.decision_function(X[count:])
        rows.append(
            [
                name,
                f"{seconds[-1]:.1f}",
                f"{seconds[-1] / seconds[0]:.2f}",
                f"{len(getattr(model, 'sample_indices_', y[:count])):,}",
                float(geometric_mean_score(y[count:], scores > 0)),
                float(average_precision_score(y[count:], scores)),
            ]
        )
    headers = ["Method", "CPU s", "Share of `dec`", "Rows in the last SVM", "G-mean"]
    print_table([*headers, "Average precision"], rows)


if __name__ == "__main__":
    main()
