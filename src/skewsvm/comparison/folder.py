"""The output folder: what may be written there, and what must not be overwritten."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skewsvm.comparison.running.checkpoints import Checkpoints
from skewsvm.errors import InputError
from skewsvm.persistence.atomic import prepare_file, prepare_folder, write_atomically
from skewsvm.persistence.model_file import save
from skewsvm.results import MODEL, REPORT, RESULTS, Results, to_json

Reporter = Callable[[Results, Path], None]


class OutputFolder:
    """Refuses, when made, a folder that cannot be written or holds another run's results.

    ``reporter`` writes the page into the folder whenever results are written.
    """

    def __init__(
        self, path: str | Path, fingerprint: str, overwrite: bool, reporter: Reporter | None = None
    ) -> None:
        self.path, self._reporter = Path(path), reporter
        self.checkpoints = Checkpoints(self.path / ".checkpoints" / fingerprint)
        for name in (RESULTS, MODEL, REPORT):
            prepare_file(self.path / name)
        owner, partial = self._earlier_run()
        # A partial report is not worth keeping, but a model beside it would be.
        names = (MODEL,) if partial else (RESULTS, MODEL, REPORT)
        self._finished_files = [name for name in names if (self.path / name).exists()]
        # A run that was killed between writing its model and its results left its checkpoints.
        ours = owner == fingerprint or (
            (partial or RESULTS not in self._finished_files) and self.checkpoints.reached_the_end
        )
        if self._finished_files and not (overwrite or ours):
            raise InputError(
                f"{self.path} holds another run's {', '.join(self._finished_files)}. Choose "
                "another folder with --out, or give --overwrite."
            )
        prepare_folder(self.checkpoints.folder)

    def _earlier_run(self) -> tuple[str | None, bool]:
        try:
            earlier = json.loads((self.path / RESULTS).read_bytes())
            return earlier["run"]["fingerprint"], earlier["partial"] is True
        except (OSError, ValueError, KeyError, TypeError):
            return None, False

    def write(self, results: Results, model: Any) -> None:
        self.checkpoints.mark_the_end()
        save(model, self.path / MODEL)
        self._write_results(results)
        self.checkpoints.clear()

    def write_partial(self, results: Results) -> bool:
        """Write an interrupted run's results, unless they would replace a finished run's."""
        if not self._finished_files:
            self._write_results(results)
        return not self._finished_files

    def _write_results(self, results: Results) -> None:
        write_atomically(self.path / RESULTS, to_json(results))
        if self._reporter:
            self._reporter(results, self.path)
