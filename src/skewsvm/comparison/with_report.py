"""A comparison with its progress shown and its page written, from the command line or Python."""

from contextlib import nullcontext
from typing import Any

from skewsvm.comparison.engine import Comparison, run_comparison
from skewsvm.comparison.running.progress_display import show_progress
from skewsvm.comparison.settings import Settings
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.report.page import write_page


def run_with_report(
    dataset: Dataset, settings: Settings, *, progress: bool = True, **options: Any
) -> Comparison:
    """`run_comparison` with these options; ``report.html`` goes wherever ``results.json`` does."""
    with show_progress() if progress else nullcontext() as listener:
        return run_comparison(dataset, settings, reporter=write_page, listener=listener, **options)
