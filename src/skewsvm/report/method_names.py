"""What the methods' short names stand for."""

from skewsvm.methods.registry import METHODS
from skewsvm.results.comparison import Results

FULL_NAMES = {
    "logistic": "logistic regression",
    "plain": "plain SVM",
    "dec": "cost-balanced SVM",
    "z": "z-SVM",
    "margin": "margin-calibrated SVM",
    "fuzzy": "fuzzy SVM",
    "fuzzy-cil": "fuzzy SVM for class imbalance learning",
    "undersample": "SVM with random undersampling",
    "oversample": "SVM with random oversampling",
    "smote": "SVM with synthetic minority oversampling",
    "rwo": "SVM with random-walk oversampling",
    "focused": "SVM with focused resampling",
    "support-cluster": "support cluster machine",
    "active": "SVM with active learning",
    "genetic": "SVM with oversampling by a genetic algorithm",
    "ensemble": "SVM ensemble with undersampling",
    "smote-ensemble": "SVM ensemble with synthetic oversampling",
    "under-boost": "boosted SVM with undersampling",
    "cost-boost": "boosted cost-sensitive SVM",
    "adacost": "SVM boosted by AdaCost",
    "rareboost": "SVM boosted by RareBoost",
    "smoteboost": "boosted SVM with synthetic oversampling",
    "one-class": "one-class SVM",
    "extreme": "SVM with extreme rebalancing",
    "cba": "SVM with class-boundary alignment",
    "kba": "SVM with kernel-boundary alignment",
    "alignment": "SVM with kernel-target alignment",
    "sdc": "SVM with synthetic oversampling and different costs",
    "hkme": "hybrid kernel machine ensemble",
    "ofs": "kernel model by orthogonal forward selection",
    "neural-gas": "kernel neural gas",
    "density-knn": "density-weighted nearest neighbours",
    "boosted-rvm": "boosted relevance vector machine",
    "auto": "automatic blend of kernel models",
}


def full_name(label: str, summary: str, title: str | None = None) -> str | None:
    """Looked up by the method's summary, since a user may give any label to any method."""
    ours = (FULL_NAMES[name] for name, method in METHODS.items() if method.summary == summary)
    return next(ours, None if title == label else title)


def explanation(label: str, summary: str, title: str | None = None) -> str:
    """For a table: the full name, and what the method does."""
    name = full_name(label, summary, title)
    return f"{name[0].upper()}{name[1:]}. {summary}" if name else summary


class Introductions:
    """Gives a method's label with its full name the first time, and alone after that."""

    def __init__(self, results: Results) -> None:
        self._unmet, self._knows_svm = dict(results["methods"]), False

    def __call__(self, label: str) -> str:
        if (row := self._unmet.pop(label, None)) is None:
            return repr(label)
        summary = row["summary"]
        name = full_name(label, summary, row["title"]) or summary[:1].lower() + summary[1:]
        if "SVM" in name and not self._knows_svm:
            name, self._knows_svm = name.replace("SVM", "support vector machine"), True
        return f"{label!r} ({name})"
