"""The model to use when you only want the best one."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import Kernel, dense_if_cheap
from skewsvm.core.store import KernelStore
from skewsvm.errors import TooFewRows
from skewsvm.methods.auto.blend import Blend
from skewsvm.methods.auto.members import fit_parts
from skewsvm.methods.auto.recipe import Recipe, default_recipe
from skewsvm.methods.auto.sizing import Sizer
from skewsvm.methods.base import Method
from skewsvm.methods.fit_state import FitState
from skewsvm.methods.settings import (
    NONE,
    POSITIVE,
    estimator,
    instance_of,
    integer,
    seed_setting,
    setting,
)
from skewsvm.methods.task import Task
from skewsvm.methods.validation import TrainingData
from skewsvm.scoring.decision import Decision
from skewsvm.scoring.goals import parse_goal


@estimator
class AutoSVC(Method):
    """Tunes and blends cost-balanced SVMs, places the threshold and calibrates.

    Several families of SVM, each on its own view of the columns, are searched on inner folds.
    The best few of each are averaged by merit. The threshold and the probabilities come from the
    blend's out-of-fold scores. It scales the columns itself. The design is this project's own.

    Parameters
    ----------
    goal : str, default='gmean'
        What the members and the threshold are chosen for: 'gmean', 'mcc', 'f1' or any F-beta
        such as 'f2', 'recall>=0.9', 'precision>=0.5', 'fpr<=0.01', 'top=2%', or 'cost=20' (a miss
        costs 20 false alarms). With more than two classes, one of the first three kinds.
    time_budget : float or None, default=None
        Seconds for `fit`. To keep to it, the grids are dropped, rows are sampled or the SVMs are
        approximated, and ``notes_`` says which. The model then depends on the machine's speed.
    n_folds : int, default=5
        Inner folds; fewer if the rarer class cannot reach them all.
    {shared}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pos_label_ : label
    threshold_ : float or None
        A row gets ``pos_label_`` when its probability of that class is above this. On the scale
        of `decision_function` the same threshold is 0. None with more than two classes.
    oof_scores_ : ndarray of shape (n_samples,) or (n_samples, n_classes)
        `decision_function` of each training row, from members that were fitted without it; NaN
        for rows that no fold tested. They chose the members, so they flatter the model a little.
    members_ : list of dict
        The family, kernel, width, C (a minority row's) and share of each SVM. With more than two
        classes, one such list for each pair.
    notes_ : list of str
        Where size, time or too few rows made the fit depart from the full procedure.
    decision_ : Decision
        The goal and the calibration.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from skewsvm import AutoSVC
    >>> X, y = make_classification(300, 6, weights=[0.9], random_state=0)
    >>> model = AutoSVC(goal="recall>=0.8", random_state=0).fit(X, y)
    >>> flagged = model.predict_proba(X)[:, 1] > model.threshold_
    >>> bool((flagged == model.predict(X)).all())
    True
    """

    goal: str = setting("gmean", instance_of(str, "text such as 'f1'"))
    time_budget: float | None = setting(None, NONE | POSITIVE)
    n_folds: int = setting(5, integer(2))
    random_state: Any = seed_setting()

    def predict_proba(self, X: Any) -> Floats:
        """A probability for each of ``classes_``, at the training data's weighted prevalence."""
        check_is_fitted(self, "decision_")
        probabilities = self.decision_.probabilities(self._rising(self.decision_function(X)))
        if len(self.classes_) > 2:
            return probabilities
        both = np.column_stack([1 - probabilities, probabilities])
        return both if self.pos_label_ == self.classes_[1] else both[:, ::-1]

    def _open_store(self, X: Any, kernel: Kernel) -> KernelStore:
        return KernelStore(dense_if_cheap(X), kernel)

    def _fit_rows(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> list[FitState]:
        codes = np.unique(data.codes[rows], return_inverse=True)[1]
        parse_goal(self.goal).check_classes(codes.max() + 1)
        fit_states = super()._fit_rows(store, data, rows, memory)
        outcomes = self.__dict__.pop("_outcome")
        outcomes = outcomes if len(fit_states) > 1 else [outcomes]
        self.notes_ = list(dict.fromkeys(note for _, notes in outcomes for note in notes))
        self.oof_scores_ = self._out_of_fold(store.X, rows, codes, [held for held, _ in outcomes])
        self._calibrate(codes, data.weight[rows])
        return fit_states

    def _fit_binary(self, task: Task) -> Form:
        sizer = Sizer(task, parse_goal(self.goal), self.n_folds)
        try:
            task.require(minority=2, majority=2)
            if self.time_budget is None:
                attempt = sizer.without_limit()
            else:
                attempt = sizer.within(self.time_budget * self._share_of_work(task))
        except TooFewRows:
            return self._fit_without_folds(task)
        held_out = np.full(len(task), np.nan)
        held_out[attempt.rows] = attempt.held_out
        where = "For some pairs of classes: " if len(self.classes_) > 2 else ""
        notes = [where + note for note in attempt.notes(len(task))]
        self._report(task, attempt.recipe, held_out, notes)
        return attempt.form

    def _share_of_work(self, task: Task) -> float:
        """Each row is in one pair for every other class."""
        return len(task) / (task.store.X.shape[0] * (len(self.classes_) - 1))

    def _fit_without_folds(self, task: Task) -> Form:
        """One class too small to split must not stop the others."""
        if len(self.classes_) == 2:
            task.require(minority=2, majority=2)
            raise TooFewRows(
                f"AutoSVC needs rows of both classes, {task.labels[0]!r} and {task.labels[1]!r}, "
                "on both sides of a split, but the groups or times allow no such split."
            )
        recipe = default_recipe(task)
        form = Blend(fit_parts(task, recipe.members, recipe.factors), 0.0)
        note = f"Not tuned for class {task.labels[0]!r}: its rows cannot be split into folds."
        task.note(note)
        self._report(task, recipe, np.where(task.y > 0, np.nan, form.score(task.X)), [note])
        return form

    def _report(self, task: Task, recipe: Recipe, held_out: Floats, notes: list[str]) -> None:
        members = [
            {
                "family": member.family.name,
                "kernel": member.family.kernel,
                "width": member.width,
                "C": member.cost,
                "share": float(share),
            }
            for member, share in zip(recipe.members, recipe.shares, strict=True)
        ]
        task.report(members_=members, _outcome=(held_out, notes))

    def _out_of_fold(self, X: Any, rows: Indices, codes: Indices, held: list[Floats]) -> Floats:
        """A pair's machine never saw the rows of other classes, so it scores those itself."""
        scores = np.zeros((len(rows), len(held)))
        insides = [np.isin(codes, (m.minority, m.majority)) for m in self._machines]
        for k, (machine, inside) in enumerate(zip(self._machines, insides, strict=True)):
            scores[inside, k] = held[k] if machine.minority > machine.majority else -held[k]
        tested = np.isfinite(scores).all(axis=1)
        for k, (machine, inside) in enumerate(zip(self._machines, insides, strict=True)):
            if (others := tested & ~inside).any():
                scores[others, k] = machine.towards_later_class(X[rows[others]])
        scores[~tested] = np.nan
        return self._decide(scores)

    def _calibrate(self, codes: Indices, weight: Floats) -> None:
        tested = np.isfinite(self.oof_scores_.reshape(len(codes), -1)).all(axis=1)
        totals = np.bincount(codes, weight)
        codes, weight = codes[tested], weight[tested]
        weight = weight * totals[codes] / np.bincount(codes, weight)[codes]
        actual = self.classes_[codes] == self.pos_label_ if len(totals) == 2 else codes
        scores = self._rising(self.oof_scores_[tested])
        self.decision_ = Decision.fit(self.goal, actual, scores, weight, threshold=0.0)
        self.threshold_ = self.decision_.probability_threshold

    def _rising(self, scores: Floats) -> Floats:
        """Binary scores turned so that they rise with the positive class."""
        return -scores if scores.ndim == 1 and self.pos_label_ == self.classes_[0] else scores

    def _describe(self, data: TrainingData, fit_states: list[FitState]) -> None:
        scores = np.full((len(data.weight), *self.oof_scores_.shape[1:]), np.nan)
        scores[data.weight > 0] = self.oof_scores_
        self.oof_scores_ = scores
