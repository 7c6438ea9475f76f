"""A study's output folder: its three files, and the finished jobs that a later run may reuse."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from skewsvm.comparison.outcomes import FoldResult, Job
from skewsvm.comparison.running.checkpoints import Checkpoints
from skewsvm.errors import InputError, option
from skewsvm.persistence.atomic import prepare_file, prepare_folder, write_atomically
from skewsvm.report.study.latex import to_latex
from skewsvm.report.study.page import render_page
from skewsvm.results.study import JSON, LATEX, PAGE, StudyResults

_FILES = (JSON, PAGE, LATEX)


class CheckpointsByMethod(Checkpoints):
    """Keeps each method's jobs under its own fingerprint, so that adding a method redoes none."""

    def __init__(self, out: Path, fingerprints: Mapping[str, str]) -> None:
        super().__init__(out / ".checkpoints")
        self.of = {label: Checkpoints(self.folder / key) for label, key in fingerprints.items()}

    def write(self, job: Job, result: FoldResult) -> None:
        prepare_folder(self.of[job.method].folder)
        self.of[job.method].write(job, result)

    def read(self, job: Job) -> FoldResult | None:
        return self.of[job.method].read(job)


def check_folder(out: Path, fingerprints: Iterable[str], overwrite: bool) -> None:
    """Refuse to replace a study, unless this one measures all that it did."""
    for name in _FILES:
        prepare_file(out / name)
    present = [name for name in _FILES if (out / name).exists()]
    if present and not overwrite and not _earlier_fingerprints(out) <= set(fingerprints):
        raise InputError(
            f"{out} holds another study's {', '.join(present)}. Choose another folder with "
            f"{option('out')}, or give {option('overwrite')}."
        )


def _earlier_fingerprints(out: Path) -> set[str]:
    try:
        sets = json.loads((out / JSON).read_bytes())["sets"].values()
        cells = [cell for facts in sets for cell in facts["methods"].values()]
        return {cell["fingerprint"] for cell in cells if not cell["reason"]}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {"unknown"}


def write_study(out: Path, results: StudyResults) -> None:
    texts = {
        JSON: json.dumps(results, indent=1, allow_nan=False) + "\n",
        PAGE: render_page(results),
        LATEX: to_latex(results, results["metric"]),
    }
    for name, text in texts.items():
        # A file name can hold bytes that are not text.
        write_atomically(out / name, text.encode(errors="replace"))
