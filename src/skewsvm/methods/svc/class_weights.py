"""scikit-learn's `class_weight` parameter."""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.store import KernelStore
from skewsvm.errors import InputError
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import estimator, instance_of, one_of, setting
from skewsvm.methods.base.task import FitState, Task
from skewsvm.methods.base.validation import TrainingData

CLASS_WEIGHT = one_of(None, "balanced") | instance_of(dict, "a dict")


def class_weights(class_weight: Any, labels: list[Any], totals: Floats) -> Floats:
    """A factor for each class, from the parameter's value and each class's total weight."""
    if class_weight == "balanced":
        return np.asarray(totals.sum() / (len(totals) * totals))
    given = class_weight or {}
    if not set(given) <= set(labels) and not set(labels) <= set(given):
        raise InputError(f"class_weight names {list(given)}, but the classes are {labels}.")
    weights = np.array([given.get(label, 1.0) for label in labels], float)
    if not ((weights > 0) & np.isfinite(weights)).all():
        raise InputError(f"Every class weight must be a number above 0; got {given}.")
    return weights


@estimator
class ClassWeighted(SVMMethod):
    """An SVM whose C is multiplied by a weight per class, set over all classes at once."""

    class_weight: Any = setting(
        None,
        CLASS_WEIGHT,
        "dict, 'balanced' or None\nMultiplies C for each class. 'balanced' gives every class the "
        "same total cost.",
    )

    def _fit_rows(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> list[FitState]:
        kept = {} if memory is None else memory  # a search's path has the same rows throughout
        if "class weights" not in kept:
            totals = np.bincount(data.codes[rows], data.weight[rows], len(data.classes))
            labels = data.classes[totals > 0].tolist()
            kept["class weights"] = class_weights(self.class_weight, labels, totals[totals > 0])
        self.class_weight_ = kept["class weights"]
        return super()._fit_rows(store, data, rows, memory)

    def _class_costs(self, task: Task) -> Floats:
        weights = dict(zip(self.classes_.tolist(), self.class_weight_, strict=True))
        return task.by_class(*(weights[label] for label in task.labels))
