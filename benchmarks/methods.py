"""Every single method on every suite set: mean rank, G-mean, average precision and ROC AUC.

Each method keeps its own boundary, since a tuned threshold would hide what the remedy does by
itself.
"""

import sys
from pathlib import Path

import skewsvm
from benchmarks.common import data_folder_parser, print_table

NAMES = [name for name in skewsvm.METHODS if name not in ("auto", "logistic")]
METRICS = {"gmean": "G-mean", "average_precision": "Average precision", "roc_auc": "ROC AUC"}


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--folds", type=int, default=3, help="outer and inner")
    parser.add_argument("--out", type=Path, help="a folder for the study, to resume from")
    parser.add_argument("--plot", type=Path, help="where to draw the critical-difference diagram")
    parser.add_argument("--most-rows", type=int, default=sys.maxsize, help="skip larger sets")
    options = parser.parse_args()
    paths = sorted((options.folder / "suite").iterdir())
    result = skewsvm.study(
        {p.stem: p for p in paths if len(skewsvm.read_table(p)[1]) <= options.most_rows},
        NAMES,
        control="dec",
        threshold="native",
        folds=options.folds,
        inner_folds=options.folds,
        out=options.out,
    )
    means = [result.ranking(metric)["mean"] for metric in METRICS]
    rows = [
        [f"`{name}`", f"{rank:.1f}", *(mean[name] for mean in means)]
        for name, rank in result.ranking()["mean_rank"].items()
    ]
    print_table(["Method", "Mean rank", *METRICS.values()], rows)
    print(result)
    if options.plot:
        result.plot_critical_difference().figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
