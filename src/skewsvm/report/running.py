"""A comparison with its progress shown and its page written, from the command line or Python."""

from contextlib import nullcontext
from pathlib import Path

from skewsvm.comparison.engine import Comparison, Interrupted, run_comparison
from skewsvm.comparison.settings import Settings
from skewsvm.report.page import write_page
from skewsvm.report.progress_display import show_progress
from skewsvm.tables.dataset import Dataset


def run_with_report(
    dataset: Dataset,
    settings: Settings,
    *,
    out: Path | None,
    overwrite: bool,
    command: str,
    started: float,
    progress: bool = True,
) -> Comparison:
    """As `run_comparison`, and ``report.html`` is written wherever ``results.json`` is."""
    try:
        with show_progress() if progress else nullcontext() as listener:
            comparison = run_comparison(
                dataset,
                settings,
                out=out,
                overwrite=overwrite,
                listener=listener,
                command=command,
                started=started,
            )
    except Interrupted as interruption:
        if out is not None and interruption.written:
            write_page(interruption.results, out)
        raise
    if out is not None:
        write_page(comparison.results, out)
    return comparison
