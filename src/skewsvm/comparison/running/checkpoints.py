"""Finished jobs on disk, one small file each, so that an interrupted comparison can resume."""

import contextlib
import hashlib
import io
import json
import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from skewsvm.comparison.outcomes import FoldResult, Job
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.rule import Decision
from skewsvm.model_selection.tuner import Tuned
from skewsvm.persistence.atomic import write_atomically

_PLAIN_FIELDS = ("params", "inner_value", "inner_confusion", "rows", "notes")
_DIGEST_BYTES = 32


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


class Checkpoints:
    """The folder is named for the run's fingerprint, so another run never reads it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, job: Job) -> Path:
        return (
            self.folder
            / f"{_digest(job.method.encode(errors='replace')).hex()[:12]}-{job.fold}.job"
        )

    def write(self, job: Job, result: FoldResult) -> None:
        decision = result.tuned.decision
        parts = {field.name: getattr(decision, field.name) for field in fields(decision)}
        arrays: Any = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        facts = {
            "tuned": {name: getattr(result.tuned, name) for name in _PLAIN_FIELDS},
            "decision": parts | dict.fromkeys(arrays),
            "seconds": result.seconds,
        }
        content = io.BytesIO()
        np.savez(
            content,
            facts=np.frombuffer(json.dumps(facts).encode(), dtype=np.uint8),
            scores=result.scores,
            native=result.native,
            **arrays,
        )
        write_atomically(self._path(job), _digest(content.getvalue()) + content.getvalue())

    def read(self, job: Job) -> FoldResult | None:
        """None if the job has not been done, or its file is damaged: it is then done again."""
        try:
            content = self._path(job).read_bytes()
        except OSError:
            return None
        if content[:_DIGEST_BYTES] != _digest(content[_DIGEST_BYTES:]):
            return None
        with np.load(io.BytesIO(content[_DIGEST_BYTES:]), allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].tobytes())
            kind = Decision if stored["scores"].ndim == 1 else ClassDecision
            decision = kind(**{k: stored.get(k, part) for k, part in facts["decision"].items()})
            tuned = Tuned(**facts["tuned"], decision=decision)
            tuned = replace(tuned, notes=tuple(tuned.notes))
            return FoldResult(tuned, stored["scores"], stored["native"], facts["seconds"])

    def mark_the_end(self) -> None:
        """Record that the run has begun to put its files in place, which are then its own."""
        (self.folder / "end").touch()

    @property
    def reached_the_end(self) -> bool:
        return (self.folder / "end").exists()

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with contextlib.suppress(OSError):  # it may hold another run's work
            self.folder.parent.rmdir()
